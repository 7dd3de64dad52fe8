"""Importing this registers the games' Gymnasium ID."""

import gymnasium

gymnasium.register("RetroDQN-v0", "retro_dqn:make_env", vector_entry_point="retro_dqn:make_vec_env")
