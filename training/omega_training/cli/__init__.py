"""The commands that need the `train` extra. They import it only when they run."""
