"""Programs written against commit 1dfe203 keep working. Nothing here is regenerated."""

import hashlib
import importlib
import json
import pkgutil
from pathlib import Path

import pytest

import omega_training
from omega_env.cli import main
from omega_training.config import make_config
from tests.platforms.seeded_play import digest_of
from tests.released.seeded_games import GAMES
from tests.snippets import run_page
from tests.training.runs import within

HERE = Path(__file__).parent
RELEASED = json.loads((HERE / "1dfe203.json").read_text())
PROGRAMS = sorted(path for path in HERE.glob("programs/*.md") if path.name != "pipelines.md")
NEED_OTHER_LIBRARIES = ("open_spiel", "rllib", "tianshou", "torchrl")


def test_the_names_on_the_api_page_keep_their_paths():
    for module, names in RELEASED["names"].items():
        if not module.endswith(NEED_OTHER_LIBRARIES):
            assert set(names) <= set(importlib.import_module(module).__all__), module


def test_what_the_manual_and_the_examples_import_is_still_there():
    for module, name in (path.split(":") for path in RELEASED["imports"]):
        if not module.endswith(NEED_OTHER_LIBRARIES):
            assert hasattr(__import__(module, fromlist=[name]), name), (module, name)


@pytest.mark.parametrize("command", RELEASED["flags"])
def test_a_command_keeps_its_flags(command, capsys):
    with pytest.raises(SystemExit):
        main([command, "--help"])
    shown = set(capsys.readouterr().out.replace(",", " ").split())
    assert {flag for flag in RELEASED["flags"][command] if flag.startswith("--")} <= shown


def test_the_tuples_that_people_unpack_gain_no_fields():
    for path, fields in RELEASED["fields"].items():
        assert list(pkgutil.resolve_name(path)._fields) == fields


@pytest.mark.parametrize("name", RELEASED["recipes"])
def test_a_recipe_keeps_its_settings(name):
    for overrides, settings in RELEASED["recipes"][name]:
        resolved = make_config(name, overrides).in_use("json")
        assert within(settings, resolved)


@pytest.mark.parametrize("what", GAMES)
def test_seeded_games_are_those_of_the_release(what):
    assert digest_of(GAMES[what]()) == json.loads((HERE / "f94cda3-games.json").read_text())[what]


def test_pretrained_keeps_its_weights():
    folder = Path(omega_training.__file__).with_name("pretrained")
    for name, digest in RELEASED["pretrained"].items():
        assert hashlib.sha256((folder / name).read_bytes()).hexdigest() == digest


@pytest.mark.slow
@pytest.mark.parametrize("program", PROGRAMS, ids=lambda path: path.stem)
def test_a_released_program_runs(program, tmp_path):
    done = run_page(program, tmp_path)
    assert done.returncode == 0, done.stderr
