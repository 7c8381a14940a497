import functools

import numpy as np
import pytest

from omega_env import InputError, Position, make_agent, make_game
from omega_env.agents.protocol import as_batch_agent
from omega_env.analysis import best_response
from omega_env.arena import play_match
from tests.search import brute_force

SMALL = make_game("omega", size=3, shape="rhombus")
SIDE_3 = make_game("omega", size=3)


@functools.cache
def careless(every):
    """Plays perfectly, but for one position in `every`, where it takes the first free cell."""
    known = {}

    def act(position):
        legal = position.legal_actions()
        if int(position.board @ np.arange(1, 10) ** 3) % every == 0:
            return legal[0]
        after = {cell: brute_force.winner_of(position.copy().play(cell), known) for cell in legal}
        return max(legal, key=lambda cell: after[cell] == position.player)

    return act


def can_beat(act, position, seat):
    if position.is_over:
        return position.winner == seat
    actions = position.legal_actions() if position.player == seat else [act(position)]
    return any(can_beat(act, position.copy().play(action), seat) for action in actions)


def test_it_finds_what_trying_every_line_finds():
    rates = []
    for act in map(careless, (7, 211)):
        starts = [Position.from_moves(SMALL, [cell]) for cell in range(9)]
        truth = np.mean([can_beat(act, start, seat) for start in starts for seat in (0, 1)])
        _, result = best_response(SMALL, as_batch_agent(act), opening=1, seconds=600)
        assert (result.win_rate, result.starts, result.unfinished) == (truth, 18, 0)
        assert result.is_deterministic
        rates.append(truth)
    assert rates[0] > rates[1] == 0.5  # the second errs nowhere that matters


@pytest.mark.parametrize("pie_rule", [False, True])
def test_a_perfect_agent_loses_only_the_games_that_are_lost(pie_rule):
    game = make_game("omega", size=3, pie_rule=pie_rule)
    _, result = best_response(game, make_agent("solver:1"), opening=2, seconds=600)
    assert (result.win_rate, result.starts, result.unfinished) == (0.5, 19 * 18 * 2, 0)


def test_the_response_wins_real_games_as_it_says():
    def first_cell(position):
        return position.legal_actions()[0]

    response, result = best_response(SIDE_3, as_batch_agent(first_cell), opening=1, seconds=600)
    assert result.win_rate == play_match(SIDE_3, response, first_cell, 40, opening=1).win_rate == 1


def test_an_agent_that_plays_at_random_is_noticed():
    _, result = best_response(SIDE_3, make_agent("random"), opening=0, seconds=600)
    assert not result.is_deterministic
    assert result.win_rate == 1


def test_without_time_the_result_is_what_perfect_play_secures():
    _, result = best_response(SIDE_3, make_agent("random"), opening=0, seconds=-1)
    assert (result.win_rate, result.unfinished) == (0.5, 1)


@pytest.mark.parametrize(
    ("game", "opening", "message"), [(make_game("omega"), 0, "too large"), (SIDE_3, 4, "0 to 3")]
)
def test_what_cannot_be_searched_is_refused(game, opening, message):
    with pytest.raises(InputError, match=message):
        best_response(game, make_agent("random"), opening, 1)
