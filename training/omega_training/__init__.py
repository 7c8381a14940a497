"""Training: networks, checkpoints, PPO and AlphaZero. Torch is imported only here."""
