"""A game in a package of its own, found by its entry point, and one typed into a script."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

PLUGIN = Path(__file__).parents[1] / "plugin"
CONFIG = """
game: {name: pairs, version: 1, side: 3}
steps: 128
threads: 1
network: {channels: 4, blocks: 1}
evaluation: {games: 2, opponents: [random]}
ppo: {envs: 8, rollout_steps: 64, batch_size: 32}
"""
BY_ID = """
import sys, gymnasium, omega_env
assert "pairs_game" not in sys.modules
new = gymnasium.make("omega_env/Pairs-v1", side=3).unwrapped.game
omega_env.testing.check_game(new)

games = omega_env.make_game("pairs", side=3), new
old, new = (omega_env.Position.from_moves(game, "a1 c3 a2 c1") for game in games)
assert old.observation().shape == (3, 3, 3) and new.observation()[0, 0].tolist() == [1, 0, 0, 1]

drawn = omega_env.Position.from_moves(omega_env.make_game("pairs_v1", side=2), "a1")
assert omega_env.make_agent("solver:10").analyse(drawn).win_probabilities.tolist() == [0.5, 0.5]
"""
IN_A_NOTEBOOK = """
import omega_env.arena
one, two = (
    omega_env.arena.play_match("pairs", "random", "random", 20, workers=count) for count in (1, 2)
)
assert one == two and one.games == 20 and not one.forfeits
"""


def run(*arguments, site, cwd, status=0):
    environment = os.environ | {"PYTHONPATH": str(site)}
    command = [sys.executable, *map(str, arguments)]
    done = subprocess.run(command, cwd=cwd, env=environment, capture_output=True, text=True)
    assert done.returncode == status, done.stderr
    return done.stderr if status else done.stdout


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    folder = tmp_path_factory.mktemp("site")
    flags = "--no-deps", "--no-build-isolation", "--no-index"
    run("-m", "pip", "install", *flags, "--target", folder, PLUGIN, site="", cwd=folder)
    return folder


@pytest.mark.slow
def test_its_ids_need_no_import_and_it_keeps_the_contract(site, tmp_path):
    run("-c", BY_ID, site=site, cwd=tmp_path)


@pytest.mark.slow
def test_it_trains_resumes_plays_on_two_workers_and_replays(site, tmp_path):
    def omega(words, site=site, status=0):
        return run("-m", "omega_env", *words.split(), site=site, cwd=tmp_path, status=status)

    (tmp_path / "pairs.yaml").write_text(CONFIG)
    omega("train pairs.yaml --out run")
    omega("train --resume run --set steps=256")
    lines = (tmp_path / "run" / "progress.csv").read_text().splitlines()
    assert len(lines) == 1 + 256 // 64

    omega("arena run greedy --games 8 --workers 2 --out arena")
    [record] = (tmp_path / "arena").glob("*.jsonl")
    games = [line for line in map(json.loads, record.read_text().splitlines()) if "moves" in line]
    assert [len(game["moves"]) for game in games] == [9] * 8
    assert {game["game_version"] for game in games} == {1}
    shown = omega("replay arena --game 8")
    assert "wins" in shown or "Draw" in shown

    refusal = omega("replay arena --game 8", site="", status=2)
    assert "unknown game 'pairs" in refusal and "--import MODULE" in refusal


@pytest.mark.slow
def test_a_game_with_no_file_reaches_the_workers(tmp_path):
    cells = [(PLUGIN / "pairs_game" / name).read_text() for name in ("rules.py", "__init__.py")]
    typed = "".join(cells).replace("from .rules import PAIRS, PAIRS_V1", "")
    run("-c", typed + IN_A_NOTEBOOK, site="", cwd=tmp_path)
