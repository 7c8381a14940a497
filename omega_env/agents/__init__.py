"""Agents: one protocol, the built-in players, and names for them."""

from omega_env.agents.names import BUILT_IN, make_agent
from omega_env.agents.network import policy_agent
from omega_env.agents.protocol import Agent, Analysis, BatchAgent, Decisions

__all__ = ["BUILT_IN", "Agent", "Analysis", "BatchAgent", "Decisions", "make_agent", "policy_agent"]
