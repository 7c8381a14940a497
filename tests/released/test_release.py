"""Programs written against a release keep working. Nothing here is ever regenerated."""

import hashlib
import json
from pathlib import Path

import pytest
from griffe import temporary_visited_module

import omega_training
from omega_env.envs.aec import BoardGameEnv
from omega_env.envs.options import EnvOptions
from omega_training.config import load_config
from omega_training.preset_files import presets
from tests.platforms.seeded_play import digest_of
from tests.released.compare_api import breakages
from tests.released.seeded_games import GAMES
from tests.released.surface import find, flags_of, parameters_of
from tests.snippets import run_page

HERE = Path(__file__).parent
RELEASED = json.loads((HERE / "a798c75.json").read_text())
SECOND = json.loads((HERE / "f94cda3.json").read_text())
PROGRAMS = sorted(path for path in HERE.glob("programs/*/*.md") if path.name != "pipelines.md")
BY_POSITION = ("POSITIONAL_ONLY", "POSITIONAL_OR_KEYWORD")


def breaks(old, new):
    """How a call that fits the `old` parameters could fail, or mean something else, with `new`."""
    by_name = {name: (index, kind, default) for index, (name, kind, default) in enumerate(new)}
    kinds = {kind for _, kind, _ in new}
    for index, (name, kind, default) in enumerate(old):
        if kind.startswith("VAR"):
            if kind not in kinds:
                yield f"*{name} is gone"
        elif name not in by_name:
            yield f"{name} is gone"
        elif kind in BY_POSITION and by_name[name][:2] not in [
            (index, kind),
            (index, BY_POSITION[1]),
        ]:
            yield f"{name} has moved"
        elif default is not None and by_name[name][2] != default:
            yield f"{name} has another default"
    known = {name for name, _, _ in old}
    for name, kind, default in new:
        if name not in known and default is None and not kind.startswith("VAR"):
            yield f"{name} is new and has no default"


def accepted_by(function):
    """Its own parameters, and those of the class that it passes its options on to."""
    passed_on = parameters_of(EnvOptions)[1:] if function is BoardGameEnv else []
    return parameters_of(function) + passed_on


def test_every_released_name_takes_the_calls_that_it_took():
    broken = {}
    for path, old in RELEASED["names"].items():
        found = find(path)
        if old is not None and (faults := list(breaks(old, accepted_by(found)))):
            broken[path] = faults
    assert broken == {}


@pytest.mark.parametrize(
    "changed",
    [
        lambda a, *, c=2: 0,
        lambda b, a, *, c=2: 0,
        lambda a, b=0, *, c=2: 0,
        lambda a, b=1, *, c=2, d: 0,
        lambda a, *, b=1, c=2: 0,
    ],
)
def test_a_changed_signature_is_noticed(changed):
    old = parameters_of(lambda a, b=1, *, c=2: 0)
    assert list(breaks(old, parameters_of(changed)))
    assert not list(breaks(old, parameters_of(lambda a, b=1, d=0, *, c=2, **more: 0)))


@pytest.mark.parametrize(
    ("changed", "count"),
    [
        ("class A:\n def f(self, x, y=0): ...\n def g(self): ...", 0),
        ("class A:\n def f(self, y): ...", 2),
        ("class A: ...", 1),
        ("def hidden(): ...", 1),
    ],
)
def test_the_comparison_in_make_lint_notices_a_break(changed, count):
    released = "__all__ = ['A']\nclass A:\n def f(self, x): ...\ndef hidden(): ..."
    with temporary_visited_module(released) as old, temporary_visited_module(changed) as new:
        assert len(breakages(old, new)) == count


@pytest.mark.parametrize("command", SECOND["flags"])
def test_a_command_keeps_its_flags(command):
    released = {*RELEASED["flags"].get(command, ()), *SECOND["flags"][command]}
    assert released <= set(flags_of(command))


def test_the_tuples_that_people_unpack_gain_no_fields():
    assert {path: list(find(path)._fields) for path in RELEASED["fields"]} == RELEASED["fields"]


def test_presets_keep_their_algorithm_and_network():
    for name, released in RELEASED["presets"].items():
        config = load_config(presets()[name])
        assert [config.algorithm, config.network.channels, config.network.blocks] == released
    for name, released in SECOND["presets"].items():
        assert released.items() <= load_config(presets()[name]).in_use("json").items()


@pytest.mark.parametrize("what", GAMES)
def test_seeded_games_are_those_of_the_release(what):
    assert digest_of(GAMES[what]()) == json.loads((HERE / "f94cda3-games.json").read_text())[what]


def test_pretrained_keeps_its_weights():
    folder = Path(omega_training.__file__).with_name("pretrained")
    for name, digest in RELEASED["pretrained"].items():
        assert hashlib.sha256((folder / name).read_bytes()).hexdigest() == digest


@pytest.mark.slow
@pytest.mark.parametrize("program", PROGRAMS, ids=lambda path: f"{path.parent.name}-{path.stem}")
def test_a_released_program_runs(program, tmp_path):
    done = run_page(program, tmp_path)
    assert done.returncode == 0, done.stderr
