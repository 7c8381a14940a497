"""What a resumed run may change, and what it did change."""

import json
from collections.abc import Iterator
from typing import Any

from omega_env.errors import InputError
from omega_training.config import Config
from omega_training.models.checkpoint import Checkpoint

_POOL, _BOARDS = "ppo.self_play.pool", "alphazero.boards"
_WORDING = {_POOL: f"{_POOL}, which counts as 0 without a share of self-play,"}


def structure(config: Config) -> dict[str, Any]:
    """What the saved state of a run depends on, and so what a resumed run cannot change."""
    game = config.make_game()
    fixed: dict[str, Any] = {
        "algorithm": config.algorithm,
        "init": config.init,
        "network": config.network.model_dump(),
        "game": {"name": game.name, **game.options},
    }
    if config.algorithm == "ppo":
        ppo = config.ppo
        fixed |= {"ppo.envs": ppo.envs, "ppo.reward": ppo.reward, "ppo.shaped": ppo.shaped}
        fixed["the opponents in ppo.curriculum"] = ppo.opponent_names
        fixed[_POOL] = ppo.self_play.pool_size
    else:
        boards = config.alphazero.boards
        fixed[_BOARDS] = [config.make_game(**board.options).options for board in boards]
    return fixed


def _conflicts(key: str, stored: Any, current: Any) -> Iterator[str]:
    """Each difference in words. A key that one side lacks is none: a release may add options."""
    if isinstance(stored, dict) and isinstance(current, dict):
        if ("board_map" in stored) != ("board_map" in current):
            yield f"{key}.board_map"
        for name in stored:
            if name in current:
                yield from _conflicts(f"{key}.{name}", stored[name], current[name])
    elif key == _BOARDS:
        if len(stored) != len(current):
            yield f"the number of {key} from {len(stored)} to {len(current)}"
        for old, new in zip(stored, current, strict=False):
            yield from _conflicts(f"{key}.options", old, new)
    elif stored != current:
        yield f"{_WORDING.get(key, key)} from {json.dumps(stored)} to {json.dumps(current)}"


def check_resumable(config: Config, checkpoint: Checkpoint) -> None:
    if "structure" not in checkpoint.notes:
        raise InputError("the latest checkpoint holds weights only; start from it with --init")
    for key, value in structure(config).items():
        stored = checkpoint.notes["structure"].get(key, value)
        if conflict := next(_conflicts(key, stored, value), None):
            raise InputError(
                f"a resumed run cannot change {conflict}; start a new run from this one with --init"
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
