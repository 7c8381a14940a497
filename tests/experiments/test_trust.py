"""A stranger's folder runs no code unless the user asks."""

import shutil
import sys
from pathlib import Path

import pytest

from tests.cli.commands import output, refusal

AGENT = "python:strangers_agent:act"


@pytest.fixture(autouse=True)
def theirs(trained, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr("omega_env._utils.registry._imported", [])
    shutil.copytree(trained / "a", "theirs")
    Path("strangers_agent.py").write_text("def act(position): return position.legal_actions()[0]")
    for config in Path("theirs").glob("*/config.yaml"):
        config.write_text(config.read_text().replace("random", AGENT))
    yield
    sys.modules.pop("strangers_agent", None)


@pytest.mark.parametrize(
    "command",
    ["compare theirs", "snapshots theirs/seed-0", "train theirs --resume --set steps=256"],
)
def test_a_module_that_only_the_folder_names_is_not_imported(command, capsys):
    assert "--import strangers_agent" in refusal(capsys, *command.split(), "--workers=1")
    assert "strangers_agent" not in sys.modules


@pytest.mark.parametrize("command", ["compare theirs", "snapshots theirs/seed-0"])
def test_the_advice_to_import_it_works(command, capsys):
    assert AGENT in output(capsys, *command.split(), "--games=2", "--import=strangers_agent")
