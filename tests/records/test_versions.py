"""Records of games from outside the package, and of a game's later versions."""

import json
import subprocess
import sys
from pathlib import Path

import pytest

from omega_env import InputError
from omega_env.records import read_records

SAMPLE = Path(__file__).with_name("samples") / "record_v1_game_version.jsonl"

MODULE = """
from omega_env.games import game_class, register_game

class Mine(game_class("omega")):
    name = "mine"

class Later(Mine):
    version = 1

register_game(Mine)
register_game(Later)
"""

SCRIPT = """
import json, sys
from omega_env.cli import main
from omega_env.records import read_records

arena = "arena random greedy --import my_game --size 2 --games 2 --out out --resume --game".split()
statuses = [main([*arena, name]) for name in ("mine_v1", "mine_v1", "mine")]
games = [*read_records("out/games.jsonl"), *read_records(sys.argv[1])]
print(json.dumps([statuses, [one.game.versioned_name for one in games]]))
"""


def test_a_record_keeps_a_registered_games_name_and_version(tmp_path):
    """Never change the sample: every release must read it."""
    (tmp_path / "my_game.py").write_text(MODULE)
    command = [sys.executable, "-c", SCRIPT, SAMPLE]
    finished = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert finished.returncode == 0, finished.stderr
    statuses, names = json.loads(finished.stdout.splitlines()[-1])
    assert statuses == [0, 0, 2]
    assert "played with game_version 1, not 0" in finished.stderr
    assert names == ["mine_v1", "mine_v1", "mine_v0", "mine_v1"]


def test_a_game_that_is_not_registered_says_how_to_get_it():
    with pytest.raises(InputError, match=r"line 1: unknown game 'mine'.*--import MODULE"):
        read_records(SAMPLE)
