"""Workers beside the learner: tasks in the background, and teams that share gradients."""
