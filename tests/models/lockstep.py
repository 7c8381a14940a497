"""Seeded random games, played in the package and in a slow model side by side."""

import random

import numpy as np
import pytest

from omega_env import Position, make_game
from omega_env.batching.planes import Observer
from omega_env.batching.stepping import MARGIN, SHAPED, appraise_games
from tests.models.omega import Omega
from tests.models.oomw import Oomw

MODELS = {"omega": Omega, "oomw": Oomw}


def lockstep(name, options, seed, faces=(1, 2, 3, 4, 5, 6)):
    """Yield (position, model) whenever a step is due, and once more at the end."""
    rng = random.Random(seed)
    position, model = Position(make_game(name, **options)), MODELS[name](**options)
    while True:
        while getattr(model, "needs_roll", False):
            assert position.needs_roll
            assert position.player == model.player
            model.roll(position.roll(rng.choice(faces)))
        yield position, model
        if model.is_over:
            return
        legal = model.legal_actions()
        may_swap = legal[-1] == len(model.board)
        action = legal[-1] if may_swap and seed % 2 else rng.choice(legal)
        position.play(action, roll=False)
        model.play(action)


def assert_same_state(position, model):
    assert position.board.tolist() == model.board
    assert position.legal_actions() == model.legal_actions()
    assert (position.is_over, position.is_truncated) == (model.is_over, model.is_truncated)
    assert position.winner == model.winner
    assert model.is_over or position.player == model.player


def assert_same_scores(position, model):
    assert position.scores() == model.scores()
    margins = np.empty((1, model.players))
    appraise_games(position.game.rules, position.row[None], MARGIN + SHAPED, margins)
    assert margins[0] == pytest.approx([model.margin(player) for player in range(model.players)])


def assert_same_planes(position, model, features):
    observer = Observer(position.game, features)
    for player in range(model.players):
        seen = observer.observe_one(position.row, player)
        np.testing.assert_array_equal(seen, model.planes(player, features))
