"""A training run: its loop, its folder, its logs, and resuming it."""

from omega_training.runs import report as report  # which registers how a run shows itself
