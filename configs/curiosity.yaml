# PPO with the intrinsic curiosity module (Pathak et al., 2017). With curiosity.game_reward 0, or a
# scenario without rewards, it learns from the intrinsic reward alone.
version: 2
extends: ppo
env:
  no_progress_steps: null  # it is meant for sparse rewards
curiosity:
  features: learned
  weight: 0.05
  game_reward: 1
