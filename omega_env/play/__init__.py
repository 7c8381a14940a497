"""Games in progress, under the environments, the arena and the learners."""
