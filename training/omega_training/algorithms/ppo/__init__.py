"""MaskablePPO against scripted opponents, and against its own past."""
