"""Pools of workers, on this machine or on a Ray cluster, which arenas and training share."""

from omega_env.workers.pool import Pool, map_tasks, open_pool
from omega_env.workers.transport import WorkerLostError

__all__ = ["Pool", "WorkerLostError", "map_tasks", "open_pool"]
