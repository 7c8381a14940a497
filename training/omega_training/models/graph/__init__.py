"""The network called `graph`, which compiled code trains and plays."""

from omega_env.networks.planes import GRAPH
from omega_training.models.graph.network import GraphNetwork
from omega_training.models.model import register_network

__all__ = ["GraphNetwork"]

register_network(GRAPH, GraphNetwork)
