"""A run keeps a copy of each opponent and ladder that is a file, and goes on with that.

The original may be moved, or may be a run that is still training.
"""

import os

from omega_env._utils.errors import one_of
from omega_env.agents.names import parse_name
from omega_env.ladder import Ladder, ladders
from omega_env.ladder.rungs import copy_weights, open_ladder
from omega_env.networks.experts import EXPERTS
from omega_training.config.values import PAST, opponent_names
from omega_training.runs.run import Run


def agents_of(run: Run) -> dict[str, str]:
    """`agent_of` each opponent, in training and in evaluation."""
    curriculum = getattr(run.config.settings, "curriculum", [])
    trained_on = [name for name in opponent_names(curriculum) if name not in ("self", PAST)]
    return {name: agent_of(run, name) for name in [*trained_on, *run.config.evaluation.opponents]}


def agent_of(run: Run, name: str) -> str:
    """What a name stands for in this run: its own copy, or its version of `expert`."""
    if name.partition(":")[0] == "expert":  # the version comes from a file, so it could be anything
        return one_of("version of expert", run.expert, EXPERTS) + name.removeprefix("expert")
    return _copy_of(run, name) or name


def ladder_of(run: Run) -> Ladder | None:
    name = run.config.evaluation.ladder
    if name == "auto":
        return next((ladder for ladder in ladders() if ladder.game == run.game), None)
    return None if name is None else open_ladder(_copy_of(run, name) or name, run.game)


def ladder_file(run: Run) -> str | None:
    """The run's copy of its ladder, if that is not a shipped one."""
    return _copy_of(run, run.config.evaluation.ladder or "")


def _copy_of(run: Run, name: str) -> str | None:
    return os.path.join(run.path, run._copies[name]) if name in run._copies else None


def make_copies(run: Run) -> None:
    """Each is named by its contents, so it replaces none that an older checkpoint needs."""
    for name in agents_of(run).keys() - run._copies.keys():
        if parse_name(name).source == "file":
            copy = copy_weights(name, run.folder.copies)
            run._copies[name] = os.path.relpath(copy, run.path).replace(os.sep, "/")
    if (ladder := ladder_of(run)) and ladder not in ladders() and not ladder_file(run):
        run.folder.copies.mkdir(exist_ok=True)
        ladder.save(path := run.folder.copies / f"{ladder.digest}.json")
        run._copies[str(run.config.evaluation.ladder)] = path.relative_to(run.path).as_posix()
