"""The contract that every game keeps, as a check that needs no test framework."""

from omega_env.testing.contract import ContractError, check_game

__all__ = ["ContractError", "check_game"]
