"""The schema of a training config, on which each algorithm's own section builds."""
