"""The command in the error "there is no ladder" is run as it was printed."""

import argparse
import shlex
import subprocess
import sys

import pytest

from omega_env import InputError, make_game
from omega_env.cli import ladder as command
from omega_env.games import game_class
from omega_env.ladder import ladder_for, missing
from omega_env.ladder.rungs import open_ladder
from tests.cli.commands import output, refusal

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="it splits as a POSIX shell does")

QUICK = "--games", "20", "--workers", "1"
OWN_GAME = """
import omega_env
from omega_env.games import game_class


@omega_env.register_game
class Small(game_class("omega")):
    name, version = "small", 2

    def __init__(self, side=2, seed=0, loud=True):
        super().__init__(size=side)
        self._options = {"side": side, "seed": seed, "loud": loud}
"""


@pytest.fixture(autouse=True)
def in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("omega_env._utils.registry._imported", [])


def hint_in(message):
    return shlex.split(message.partition("with: omega ")[2])


@pytest.mark.parametrize(
    "flags",
    [
        ["--size", 2],
        ["--size", 3, "--pie-rule"],
        ["--size", 5, "--shape", "triangle", "--players", 3],
        ["--board-map", "..#\n...\n...\n#.."],
        ["--game", "oomw", "--size", 5, "--columns", 6, "--shape", "grid", "--max-turns", 20],
    ],
    ids=str,
)
def test_the_command_builds_a_ladder_for_that_very_game(flags, capsys):
    hint = hint_in(refusal(capsys, "rate", "greedy", *flags))
    output(capsys, *hint, *QUICK)
    printed = output(capsys, "rate", "greedy", *flags, "--ladder", hint[-1], *QUICK)
    assert f" on {open_ladder(hint[-1]).label} (" in printed


@pytest.mark.slow
def test_a_game_of_ones_own_is_imported_and_gets_rungs_that_can_play_it(tmp_path):
    def python(*words):
        return subprocess.run([sys.executable, *words], capture_output=True, text=True, check=False)

    (tmp_path / "small.py").write_text(OWN_GAME)
    flags = "--game", "small_v2", "--side", "3", "--game-seed", "7", "--no-loud"
    rate = "-m", "omega_env", "rate", "greedy", *flags, "--import", "small"
    game = "omega_env.make_game('small', side=3, seed=7, loud=False)"
    from_python = f"import small, omega_env.ladder; omega_env.ladder.rate('greedy', {game})"
    hint = hint_in(python(*rate).stderr)
    assert sorted(hint_in(python("-c", from_python).stderr)) == sorted(hint)
    assert python("-m", "omega_env", *hint, *QUICK).returncode == 0
    rated = python(*rate, "--ladder", hint[hint.index("--out") + 1], *QUICK)
    assert "the ladder's own error" in rated.stdout


def test_a_game_in_a_notebook_gets_a_call_in_place_of_a_command():
    game = type("Mine", (game_class("omega"),), {"__module__": "__main__", "name": "mine"})(size=3)
    with pytest.raises(InputError, match=r"with: omega_env.ladder.build_ladder\(game, \['mcts"):
        ladder_for(game)


def test_the_flags_that_a_game_cannot_have_are_those_of_the_command():
    command.add_arguments(parser := argparse.ArgumentParser())
    own = vars(parser.parse_args([])).keys() - {"ladder", "takes_a_game", "game"}
    of_games = {"board_map", *make_game().options, *make_game("oomw").options}
    assert own - of_games == set(missing._TAKEN) - {"import", "help"}
