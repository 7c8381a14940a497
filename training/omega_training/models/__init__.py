"""Networks, and what trains, stores, plays and exports them."""

from omega_training.models import board, graph  # noqa: F401 - each network registers as it is imported
