"""The published baselines: learners and built-in agents, rated on the ladders."""
