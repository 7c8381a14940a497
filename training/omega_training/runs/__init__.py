"""A training run: its loop, its folder, its logs, and resuming it."""
