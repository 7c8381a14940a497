"""A run that takes a moment."""

TINY = {
    "game": {"size": 3},
    "steps": 192,
    "snapshot_every": 64,
    "precision": "float32",
    "optimiser": "adamw",
    "network": {"channels": 4, "blocks": 1},
    "evaluation": {"every": 64, "games": 4, "opponents": ["random"]},
    "ppo": {
        "envs": 8,
        "rollout_steps": 64,
        "batch_size": 64,
        "curriculum": [{"opponents": {"random": 1}}],
    },
}
