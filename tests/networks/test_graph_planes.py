"""The planes called graph, against slow sums over Python sets."""

import dataclasses
import hashlib
import itertools
import math

import numpy as np
import pytest

import omega_env
from omega_env.batching.planes import observer_for
from omega_env.envs.aec import BoardGameEnv
from omega_env.games.oomw import Oomw
from tests.networks.samples import GAMES, some_positions

SIDES = ((0, -1), (-1, -1), (-1, 0), (0, 1), (1, 1), (1, 0))


def planes_of(position, player=None):
    observer = observer_for(position.game, "graph")
    planes = observer.observe_one(position.row, position.player if player is None else player)
    by_cell = planes.reshape(-1, planes.shape[-1])[position.game.grid.square_of] / 32
    return {plane.name: by_cell[:, index] for index, plane in enumerate(observer.planes)}


def group_of(board, around, cell):
    group, pending = {cell}, [cell]
    while pending:
        found = {other for other in around[pending.pop()] if board[other] == board[cell]} - group
        group |= found
        pending += found
    return frozenset(group)


def log_score(board, around, colour):
    groups = {group_of(board, around, cell) for cell in np.flatnonzero(board == colour).tolist()}
    return sum(math.log(len(group)) for group in groups)


def with_stone(board, cell, colour):
    return np.where(np.arange(len(board)) == cell, colour, board)


@pytest.mark.parametrize("options", [{"size": 4}, {"size": 4, "players": 3, "shape": "rhombus"}])
def test_omegas_gains_are_what_one_stone_and_the_next_do_to_the_score(options):
    game = omega_env.make_game("omega", **options)
    around = [[n for n in row if n < game.cells] for row in game.grid.neighbours(SIDES).tolist()]
    close = {"abs": 0.51 / 32}
    for position in some_positions(game, 6):
        board, planes = position.board, planes_of(position)
        assert (planes["free"] == (board == 0)).all()
        for colour in range(1, game.players + 1):
            now = log_score(board, around, colour)
            for cell in np.flatnonzero(board == 0).tolist():
                after = with_stone(board, cell, colour)
                score = log_score(after, around, colour)
                joined = group_of(after, around, cell)
                room = {other for one in joined for other in around[one] if after[other] == 0}
                gains = [
                    log_score(with_stone(after, one, colour), around, colour) - score
                    for one in room
                ]
                worst, second_worst = sorted([*gains, 0, 0])[:2]
                expected = {
                    "gain": score - now,
                    "log joined size": math.log(len(joined)) / 2,
                    "log room afterwards": math.log(len(room) + 1) / 2,
                    "worst gain afterwards": worst,
                    "second worst gain afterwards": second_worst,
                    "best gain afterwards": max([0, *gains]),
                    "losses afterwards": min(sum(gain < -1e-9 for gain in gains), 7) / 2,
                }
                found = {name: planes[f"{name} {colour}"][cell] for name in expected}
                assert found == pytest.approx(expected, **close)


@pytest.mark.parametrize("game", GAMES, ids=repr)
def test_they_show_the_standings_and_differ_between_observers_only_in_their_colour(game):
    for position in some_positions(game, 4):
        seen = [planes_of(position, player) for player in (0, 1)]
        colours = [position.colour_of(player) for player in (0, 1)]
        differing = {name for name in seen[0] if (seen[0][name] != seen[1][name]).any()}
        assert differing == {f"observer has colour {colour}" for colour in colours}
        first, second = (seen[0][f"standing {colour}"] for colour in colours)
        assert first - second == pytest.approx(game.margin(*position.scores()[:2]), abs=1.1 / 32)


@pytest.mark.parametrize("game", GAMES, ids=repr)
def test_they_lie_in_their_space_through_whole_games(game):
    env = BoardGameEnv(game, planes="graph")
    env.reset(seed=0)
    agent = omega_env.make_agent("random", 0)
    for name in env.agent_iter():
        observation, _, terminated, truncated, _ = env.last()
        assert observation in env.observation_space(name)
        env.step(None if terminated or truncated else agent.act(env.position))


def test_they_never_change_because_stored_networks_read_them():
    digest = hashlib.sha256()
    for game in GAMES:
        rows = np.array([position.row for position in some_positions(game, 20)])
        digest.update(observer_for(game, "graph").observations(rows).tobytes())
    assert digest.hexdigest()[:16] == "085e29cb8976c10c"


@pytest.mark.parametrize(
    ("change", "problem"),
    [
        ({"step_features": ()}, "needs a feature of a cell, one of the step"),
        ({"position_features": ("standing 1",)}, "a standing for each colour"),
        ({"offsets": ((1, 1),)}, "needs its opposite"),
        (None, "needs both a graph and describe_graph"),
    ],
)
def test_a_graph_that_the_network_cannot_read_is_refused(change, problem):
    class Changed(Oomw):
        name = "changed"
        graph = change and dataclasses.replace(Oomw.graph, **change)

    with pytest.raises(omega_env.InputError, match=problem):
        observer_for(Changed(), "graph")


def test_they_never_change_on_the_largest_boards_either_with_huge_groups_or_with_many():
    digest = hashlib.sha256()
    boards = [(10, "hexagon", 2), (22, "triangle", 2), (16, "rhombus", 4)]
    for (size, shape, players), stride in itertools.product(boards, (97, 1)):
        game = omega_env.make_game("omega", size=size, shape=shape, players=players)
        position, rows = omega_env.Position(game), []
        free = [cell * stride % game.cells for cell in range(game.cells)]
        while not position.is_over:
            rows.append(position.play(free.pop(0 if len(rows) % players else -1)).row.copy())
        digest.update(observer_for(game, "groups").observations(np.array(rows)).tobytes())
    assert digest.hexdigest()[:16] == "d3406d9f7a0c6211"
