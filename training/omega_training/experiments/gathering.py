"""Finding the runs of each setting, and refusing those that must not be averaged."""

import os
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, TypeAlias

from omega_env._utils.errors import InputError
from omega_env._utils.hints import command_hint
from omega_env._utils.seed_folder import SeedFolder
from omega_env.agents.names import refuse_imports
from omega_env.arena.entrants import Entrant, enter
from omega_training.runs.evaluation import agent_of
from omega_training.runs.folder import RunFolder
from omega_training.runs.run import Run, Seeds, read_run

Folder: TypeAlias = str | os.PathLike[str]
#: Folders, each of which is one setting; or by name, a folder or a list of them.
Settings: TypeAlias = Sequence[Folder] | Mapping[str, Folder | Iterable[Folder]]

MAX_SETTINGS = 20

#: Config keys that do not make another setting.
_INCIDENTAL = ("seed", "checkpoint_every", "snapshot_every", "threads", "device", "evaluation")


def gather(settings: Settings, partial: bool, warnings: list[str]) -> dict[str, list[Run]]:
    """Each setting's runs, all of one game. What may mislead is added to `warnings`."""
    if isinstance(settings, str) or not isinstance(settings, Sequence | Mapping):
        raise InputError(f"settings must be a list of folders, or a dict by name, not {settings!r}")
    if not 0 < len(settings) <= MAX_SETTINGS:
        raise InputError(f"compare takes from 1 to {MAX_SETTINGS} settings, not {len(settings):,}")
    if not isinstance(settings, Mapping):
        names = [str(_path_of(folder)) for folder in settings]
        if twice := _repeated(names):
            raise InputError(f"{twice[0]} is named twice")
        settings = dict(zip(names, settings, strict=True))

    gathered = {}
    for name, given in settings.items():
        is_one = isinstance(given, str | os.PathLike) or not isinstance(given, Iterable)
        folders: Any = [given] if is_one else given
        runs = [run for one in folders for run in _runs_in(one, partial, warnings)]
        _check_is_one_setting(str(name), runs)
        warnings += _differing_histories(str(name), runs)
        gathered[str(name)] = runs

    first, *others = (run for runs in gathered.values() for run in runs)
    for other in others:
        if other.game != first.game:
            raise InputError(
                f"{first.path} and {other.path} cannot be compared: one plays {first.game!r}, "
                f"and the other {other.game!r}"
            )
    return gathered


def last_opponent(run: Run, allow_pickle: bool) -> tuple[str, Entrant]:
    """The last that the run was evaluated against, with its name."""
    name = run.config.evaluation.opponents[-1]
    refuse_imports(agent := agent_of(run, name), run.folder.config)
    return name, enter(agent, allow_pickle)


def differences(runs: Sequence[Run]) -> dict[str, list[Any]]:
    """For each dotted config key that bears on learning and is not alike, each run's value."""
    configs = [dict(_flattened(run.config.in_use("json"))) for run in runs]
    keys = [key for config in configs for key in config if key.split(".")[0] not in _INCIDENTAL]
    values = {key: [config.get(key) for config in configs] for key in keys}
    return {key: each for key, each in values.items() if each.count(each[0]) < len(each)}


def _flattened(values: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    for key, value in values.items():
        is_section = isinstance(value, dict) and all(inner.isidentifier() for inner in value)
        if is_section:  # as against a schedule, whose keys are steps
            yield from _flattened(value, f"{prefix}{key}.")
        else:
            yield prefix + key, value


def _path_of(folder: object) -> Path:
    if not isinstance(folder, str | os.PathLike):
        raise InputError(f"a setting is a run or a folder of seeds, not {folder!r}")
    return Path(os.path.expanduser(folder))


def _runs_in(folder: Folder, partial: bool, warnings: list[str]) -> Iterator[Run]:
    seeds = SeedFolder(path := _path_of(folder))
    if isinstance(folder, Seeds):  # a list, which may have gained or lost runs
        places = [*map(Path, folder), *map(seeds.run, folder.missing)]
    else:
        places = [path] if RunFolder(path).config.is_file() else [*map(seeds.run, seeds.seeds())]
    if not places:
        raise InputError(f"{path} is neither a run nor a folder of seeds")
    for place in places:
        run = read_run(place) if RunFolder(place).config.is_file() else None
        if run is None or not run.steps:
            run, problem, effect = None, f"{place} is missing", "is left out"
        elif not run.is_finished:
            problem, effect = f"{place} is unfinished at step {run.steps:,}", "counts as it stands"
        else:
            yield run
            continue
        if not partial:
            raise InputError(
                f"{problem}; finish it with {command_hint('train', path, '--resume')}, "
                "or pass --partial to compare what there is"
            )
        warnings.append(f"{problem}, and {effect}.")
        if run is not None:
            yield run


def _check_is_one_setting(name: str, runs: list[Run]) -> None:
    if not runs:
        raise InputError(f"{name} has no run that has taken a step")
    if twice := _repeated(run.config.seed for run in runs):
        raise InputError(f"{name} has several runs of seed {twice[0]}, which are not independent")
    for key, values in differences(runs).items():
        other = next(at for at, value in enumerate(values) if value != values[0])
        raise InputError(
            f"the runs of {name} are not of one setting: {key} is {values[0]} in {runs[0].path}, "
            f"and {values[other]} in {runs[other].path}"
        )


def _differing_histories(name: str, runs: list[Run]) -> list[str]:
    """A warning if runs with one config have trained differently, since a resume changed it."""
    pasts = [list(_earlier_values(run)) for run in runs]
    if pasts.count(pasts[0]) == len(pasts):
        return []
    run, (step, key, value) = next(
        (run, earlier)
        for run, past in zip(runs, pasts, strict=True)
        for earlier in past
        if not all(earlier in other for other in pasts)
    )
    return [f"The seeds of {name} differ: {run.path} had {key} = {value} until step {step:,}."]


def _earlier_values(run: Run) -> Iterator[tuple[int, str, Any]]:
    """A longer budget is no difference, since an extended run equals one that was that long."""
    for change in run.changes:
        for key, values in change.items():
            if key.partition(".")[0] not in (*_INCIDENTAL, "at_step", "steps", "minutes"):
                yield change["at_step"], key, values["from"]


def _repeated(items: Iterable[Any]) -> list[Any]:
    return [item for item, count in Counter(items).items() if count > 1]
