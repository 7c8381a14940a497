"""What a resumed run may change, and what it did change."""

from typing import Any

from omega_env.core.errors import InputError
from omega_training.checkpoint import Checkpoint
from omega_training.config import Config


def structure(config: Config) -> dict[str, Any]:
    """What the saved state of a run depends on, and so what a resumed run cannot change."""
    game = config.make_game()
    fixed: dict[str, Any] = {
        "algorithm": config.algorithm,
        "network": config.network.model_dump(),
        "game": {"name": game.name, **game.options},
    }
    if config.algorithm == "ppo":
        ppo = config.ppo
        fixed |= {"ppo.envs": ppo.envs, "ppo.reward": ppo.reward, "ppo.shaped": ppo.shaped}
        fixed["the opponents in ppo.curriculum"] = ppo.opponent_names
        fixed["ppo.self_play.pool"] = ppo.self_play.pool_size
    else:
        boards = config.alphazero.boards
        fixed["alphazero.boards"] = [config.make_game(**board.options).options for board in boards]
    return fixed


def _agrees(stored: Any, current: Any) -> bool:
    """Equality, but for keys that one side lacks: a later release may add options."""
    if isinstance(stored, dict) and isinstance(current, dict):
        if ("board_map" in stored) != ("board_map" in current):
            return False
        return all(_agrees(stored[key], current[key]) for key in stored.keys() & current.keys())
    if isinstance(stored, list) and isinstance(current, list):
        return len(stored) == len(current) and all(map(_agrees, stored, current))
    return bool(stored == current)


def check_resumable(config: Config, checkpoint: Checkpoint) -> None:
    if "structure" not in checkpoint.notes:
        raise InputError("the latest checkpoint holds weights only; start from it with --init")
    for key, value in structure(config).items():
        if not _agrees(checkpoint.notes["structure"].get(key, value), value):
            raise InputError(
                f"a resumed run cannot change {key}; start a new run from this one with --init"
            )


def changes(old: dict[str, Any], new: dict[str, Any], prefix: str = "") -> dict[str, Any]:
    """The old and the new value of each config key that differs."""
    found: dict[str, Any] = {}
    for key, value in new.items():
        before = old.get(key)
        is_section = key in ("ppo", "alphazero", "evaluation") and not prefix
        if is_section and isinstance(before, dict):
            found |= changes(before, value, f"{key}.")
        elif before != value:
            found[prefix + key] = {"from": before, "to": value}
    return found
