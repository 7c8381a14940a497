"""Glue for libraries that import torch. Import each module by its own name."""
