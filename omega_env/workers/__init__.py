"""Pools of workers, on this machine or on a Ray cluster, which arenas and training share."""

from omega_env.workers.pool import Pool, WorkerLostError, map_tasks, open_pool

__all__ = ["Pool", "WorkerLostError", "map_tasks", "open_pool"]
