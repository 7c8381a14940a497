"""Training: networks, checkpoints, PPO and AlphaZero. Torch is imported only here."""

from omega_env.old_paths import keep_old_paths

keep_old_paths(
    "omega_training",
    {
        "checkpoint": "models.checkpoint",
        "export": "models.export",
        "network": "models.board",
        "predictor": "models.predictor",
        "run_folder": "runs.folder",
        "trainer": "runs.trainer",
    },
)
