"""The agents that ship with the base install."""

import hashlib
import subprocess
import sys

import pytest

from omega_env import make_game
from omega_env.arena import play_match
from omega_env.networks.experts import expert_file
from omega_env.networks.stored import read_stored
from omega_training.config import load_config
from omega_training.preset_files import presets

#: By preset, then by version. Never edit these: people cite a version in their results.
SHIPPED = {
    "expert-omega-2": ["5181b8a2862ecef4", "99c7ea06507b85dd"],
    "expert-omega-3": ["25842764b36bf32c", "4f1f2f316a3098fe"],
    "expert-omega-4": ["1491d6d4e7462540", "83f7b39cabe39fe0"],
    "expert-oomw": ["c84679c589166113", "c84679c589166113"],
}


@pytest.mark.parametrize("preset", SHIPPED)
def test_a_versioned_expert_keeps_its_weights(preset):
    game = load_config(presets()[preset]).make_game()
    for version, digest in enumerate(SHIPPED[preset], 1):
        stored = expert_file(f"expert-v{version}", game).read_bytes()
        assert hashlib.sha256(stored).hexdigest()[:16] == digest
        assert len(stored) < 2_000_000


@pytest.mark.parametrize("preset", SHIPPED)
def test_expert_is_the_newest_version_and_is_what_its_preset_trains(preset):
    config = load_config(presets()[preset])
    path = expert_file("expert", config.make_game())
    assert path == expert_file(f"expert-v{len(SHIPPED[preset])}", config.make_game())
    stored = read_stored(path)
    assert stored.blueprint.options == config.network.options
    assert config.steps <= stored.steps < 1.01 * config.steps


@pytest.mark.parametrize(
    ("game", "opponent", "least"),
    [
        (make_game("omega", size=10), "heuristic", 0.95),
        (make_game("omega", size=7, shape="triangle", pie_rule=True), "heuristic", 0.7),
        (make_game("omega", players=3), "heuristic", 0.7),
        (make_game("omega", players=4), "heuristic", 0.6),
        (make_game("oomw"), "greedy", 0.8),
    ],
    ids=repr,
)
def test_expert_beats_the_scripted_agents(game, opponent, least):
    assert play_match(game, "expert", opponent, 36, seed=1000).win_rate >= least


def test_it_searches_and_is_an_opponent_without_torch():
    code = """
import sys; sys.modules["torch"] = None
import gymnasium, omega_env
from omega_env.arena import play_match
envs = gymnasium.make_vec("omega_env/Omega-v0", 4, opponent="expert", seat=1)
print(envs.reset(seed=0)[1]["action_mask"].sum())
print(play_match("omega", "expert:16", "random", 4).wins)
"""
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)
    assert done.stdout.split() == [str(4 * 59), "4"], done.stderr
