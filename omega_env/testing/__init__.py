"""The contract that every game keeps, as a check that needs no test framework."""

from omega_env.testing.contract import check_game
from omega_env.testing.traces import ContractError

__all__ = ["ContractError", "check_game"]
