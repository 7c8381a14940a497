"""Finding the run to resume, what it may change, and what it did change."""

import json
import logging
import os
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from omega_env._utils.errors import InputError
from omega_env.networks.stored import read_stored
from omega_training.algorithms.learner import learner_class
from omega_training.config import Config
from omega_training.config.layers import Overrides, Source, parsed_overrides
from omega_training.config.loading import cannot_change, resolve
from omega_training.preset_files import presets
from omega_training.runs.folder import RunFolder

_log = logging.getLogger(__name__)


def run_to_resume(source: Source | None, out: Path | None) -> tuple[RunFolder, Source]:
    """The run, and the config by which it goes on."""
    if not isinstance(source, str | os.PathLike):
        if out is None:
            raise InputError("name the run to resume, with its folder as the config or as out")
        folder = RunFolder(out)
        folder.check_is_run()
        return folder, folder.config if source is None else source
    given = Path(os.path.expanduser(source))
    holder = RunFolder(given.parent)
    if given in (holder.config, holder.latest, holder.best) and holder.summary.is_file():
        given = holder.path
    is_file = given.is_file()
    if given.is_dir() or not (is_file or source in presets()):
        if out is not None and out.resolve() != given.resolve():
            raise InputError(f"a run goes on in its own folder, so leave out --out or {given}")
        folder = RunFolder(given)
    else:
        folder = RunFolder(out) if out else RunFolder.only(given.stem)
    folder.check_is_run()
    # A preset only names the run, which goes on with its own config. A file may have been edited.
    return folder, given if is_file else folder.config


def config_to_resume(folder: RunFolder, source: Source, overrides: Overrides) -> Config:
    """The config that a run goes on with, checked against its latest checkpoint."""
    if not folder.latest.exists():
        return resolve(source, overrides, to_train=True)
    saved = read_stored(folder.latest, notes=True)
    if "structure" not in saved.notes:
        raise InputError("the latest checkpoint holds weights only; start from it with --init")
    init = resolve(folder.config, saved=saved).init  # which may have come from --init
    changes = ({"init": init} if init else {}) | dict(parsed_overrides(overrides))
    config = resolve(source, changes, saved=saved, to_train=True)
    stored = {"init": init, "optimiser": "muon"} | saved.notes["structure"]  # 0.1 noted neither
    remarks = learner_class(config.algorithm).remarks
    for key, value in structure(config).items():
        if conflict := next(_conflicts(key, stored.get(key, value), value, remarks), None):
            raise cannot_change(conflict)
    return config


def structure(config: Config) -> dict[str, Any]:
    """What a run's saved state depends on, besides its network, and so what cannot change."""
    game = config.make_game()
    fixed = {
        "algorithm": config.algorithm,
        "init": config.init,
        "optimiser": config.optimiser,
        "game": {"name": game.name, "version": game.version, **game.options},
    } | learner_class(config.algorithm).fixed(config)
    return dict(json.loads(json.dumps(fixed)))  # as a checkpoint holds it


def _conflicts(key: str, stored: Any, current: Any, remarks: Mapping[str, str]) -> Iterator[str]:
    """Each difference in words. A key that one side lacks is none: a release may add options."""
    if isinstance(stored, dict) and isinstance(current, dict):
        if ("board_map" in stored) != ("board_map" in current):
            yield f"{key}.board_map"
        for name in stored:
            if name in current:
                yield from _conflicts(f"{key}.{name}", stored[name], current[name], remarks)
    elif _are_boards(stored) and _are_boards(current):
        if len(stored) != len(current):
            yield f"the number of {key} from {len(stored)} to {len(current)}"
        for old, new in zip(stored, current, strict=False):
            yield from _conflicts(f"{key}.options", old, new, remarks)
    elif stored != current:
        what = f"{key}, {remarks[key]}," if key in remarks else key
        yield f"{what} from {json.dumps(stored)} to {json.dumps(current)}"


def _are_boards(value: Any) -> bool:
    return isinstance(value, list) and all(isinstance(item, dict) for item in value)


def note_changes(config: Config, folder: RunFolder, notes: dict[str, Any], steps: int) -> None:
    """Add to the checkpoint's notes the old and the new value of each key that differs."""
    # The folder's own config may have been edited.
    old = notes.get("config") or resolve(folder.config).in_use("json")
    new = config.in_use("json")
    for section in (config.algorithm, "evaluation"):
        old, new = _spread(old, section), _spread(new, section)
    changed = {
        key: {"from": old[key], "to": value}
        for key, value in new.items()
        if key not in ("format", "network", "planes") and old.get(key, value) != value
    }
    if changed:
        notes.setdefault("changes", []).append({"at_step": steps, **changed})
        _log.info("Resuming with a new %s.", ", ".join(changed))


def _spread(values: dict[str, Any], section: str) -> dict[str, Any]:
    inner = {f"{section}.{key}": value for key, value in values[section].items()}
    return {key: value for key, value in values.items() if key != section} | inner
