"""Our keys, by what Stable-Baselines3, CleanRL and RLlib call them. They are only suggested."""

_NAMES_OF_KEY = {
    "steps": ("total_timesteps", "timesteps"),
    "warmup_steps": ("learning_starts",),
    "env.workers": ("n_envs", "num_envs", "num_workers"),
    "env.max_steps": ("max_episode_steps", "horizon"),
    "env.sticky": ("repeat_action_probability", "action_repeat_probability"),
    "env.idle_frames": ("noop_max",),
    "env.frame_stack": ("n_stack",),
    "network.hidden": ("net_arch", "fcnet_hiddens"),
    "agent.learning_rate": ("lr",),
    "agent.discount": ("gamma",),
    "agent.epsilon": ("exploration_fraction", "exploration_final_eps", "start_e", "end_e"),
    "agent.steps_per_update": ("train_freq", "train_frequency"),
    "agent.target_sync_updates": ("target_update_interval", "target_network_frequency", "tau"),
    "replay.capacity_steps": ("buffer_size",),
    "ppo.entropy_bonus": ("ent_coef",),
    "ppo.value_weight": ("vf_coef",),
    "ppo.clip": ("clip_range", "clip_coef"),
    "evaluation.every_steps": ("eval_freq",),
    "evaluation.episodes": ("n_eval_episodes",),
}

KEY_BY_OTHER_NAME = {name: key for key, names in _NAMES_OF_KEY.items() for name in names}
