"""Prints a digest of each kind of seeded game. `f94cda3-games.json` is what that commit printed."""

import json

import gymnasium
import numpy as np

import omega_env
from omega_env.arena import play_match
from tests.platforms.seeded_play import batch_steps, digest_of, moves_of


def vector_steps(name, opponent):
    envs = gymnasium.make_vec(f"omega_env/{name}-v0", num_envs=8, opponent=opponent, opening=2)
    envs.reset(seed=1000)
    for _ in range(100):
        masks = np.asarray(envs.unwrapped.action_masks())
        yield envs.step(masks.argmax(axis=1))[0]


def results_of(game, agent, opponent):
    for seed in range(1000, 1004):
        match = play_match(game, agent, opponent, 12, seed)
        yield np.array([match.wins, match.draws, match.losses], np.int64)


GAMES = {
    "Omega batch": lambda: batch_steps("omega", size=7),
    "Oomw batch": lambda: batch_steps("oomw"),
    "Omega vector env": lambda: vector_steps("Omega", "greedy"),
    "Oomw vector env": lambda: vector_steps("Oomw", "heuristic"),
    "mcts": lambda: moves_of("mcts:50"),
    "expert-v2": lambda: moves_of("expert-v2"),
    "Oomw matches": lambda: results_of("oomw", "greedy", "random"),
    "matches of three": lambda: results_of(omega_env.make_game(players=3), "greedy", "random"),
}

if __name__ == "__main__":
    print(json.dumps({what: digest_of(play()) for what, play in GAMES.items()}, indent=2))
