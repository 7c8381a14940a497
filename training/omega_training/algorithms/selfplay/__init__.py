"""PPO on every seat at once, with one network and a value for each player."""
