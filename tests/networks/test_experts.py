"""The agents that ship with the base install."""

import hashlib
import subprocess
import sys

import pytest

from omega_env import make_game
from omega_env.arena import play_match
from omega_env.networks.experts import expert_file
from omega_env.networks.stored import read_stored
from omega_training.config import make_config

#: By game and players, then by version. Never edit these: people cite a version in their results.
SHIPPED = {
    ("omega", 2): ["5181b8a2862ecef4", "99c7ea06507b85dd", "2c4a094b6d9b9e86"],
    ("omega", 3): ["25842764b36bf32c", "4f1f2f316a3098fe", "c3ffad9cb08b2e6c"],
    ("omega", 4): ["1491d6d4e7462540", "83f7b39cabe39fe0", "1fc5b7b12a6ccf6b"],
    ("oomw", 2): ["c84679c589166113", "c84679c589166113", "643cc5303fb3a193"],
}
OMEGA_3, OMEGA_4 = (make_game("omega", size=8, players=players) for players in (3, 4))


@pytest.mark.parametrize(("name", "players"), SHIPPED)
def test_a_versioned_expert_keeps_its_weights_and_expert_is_the_newest(name, players):
    game = make_game(name) if players == 2 else make_game(name, players=players)
    for version, digest in enumerate(SHIPPED[name, players], 1):
        stored = expert_file(f"expert-v{version}", game).read_bytes()
        assert hashlib.sha256(stored).hexdigest()[:16] == digest
        assert len(stored) < 2_000_000
    assert expert_file("expert", game).read_bytes() == stored


@pytest.mark.parametrize(
    ("name", "preset", "changes"),
    [
        *(("expert-v2", f"expert-omega-{players}", {}) for players in (2, 3, 4)),
        ("expert-v2", "expert-oomw", {}),
        ("expert-v3", "expert-v3-finish", {}),
        *(("expert-v3", "expert-v3", {"game": game}) for game in (OMEGA_3, OMEGA_4)),
        ("expert-v3", "expert-v3", {"game.name": "oomw"}),
    ],
    ids=str,
)
def test_an_expert_has_the_steps_and_network_of_its_preset(name, preset, changes):
    config = make_config(preset, changes)
    game = config.make_game()
    stored = read_stored(expert_file(name, game))
    assert config.steps <= stored.steps < 1.01 * config.steps
    if name == "expert-v2":
        unsaid = {"symmetric": False}
        assert unsaid | stored.blueprint.options == unsaid | config.network.options
    else:  # which is expert-v2, trained on
        start = read_stored(expert_file("expert-v2", game))
        assert stored.blueprint.options == start.blueprint.options


@pytest.mark.parametrize(
    ("game", "least"), [(make_game("omega", size=7), 0.6), (OMEGA_3, 0.45)], ids=repr
)
def test_expert_v3_beats_expert_v2(game, least):
    assert play_match(game, "expert-v3", "expert-v2", 120, seed=1000).win_rate >= least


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
