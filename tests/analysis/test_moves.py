import numpy as np
import pytest

from omega_env import InputError, Position, make_game
from omega_env.analysis import analyse_position, default_analyst
from tests.search import brute_force


def test_within_reach_each_move_has_its_true_value():
    for position, wins in brute_force.puzzles(3, 7, size=5):
        analysis = analyse_position(position, "mcts:1")
        expected = np.where(position.action_mask(), 0, np.nan)
        expected[wins] = 1
        np.testing.assert_array_equal(analysis.values, expected)
        assert analysis.is_exact
        assert analysis.best in wins
        assert list(analysis.moves.values()) == [1] * len(wins) + [0] * (7 - len(wins))


def test_a_value_is_the_movers_whoever_moves_next():
    """With three players there is no solver, but a search of the last steps is certain."""
    game = make_game("omega", size=3, players=3)
    for seed in range(6):
        position = Position.from_moves(game, np.random.default_rng(seed).permutation(19)[:14])
        analysis = analyse_position(position, "mcts:2000")
        assert not analysis.is_exact
        for action in position.legal_actions():
            ends = set(winners_after(position.copy().play(action)))
            if position.player not in ends or len(ends) == 1:
                assert analysis.values[action] == (position.player in ends)


def winners_after(position):
    if position.is_over:
        yield position.winner
    for action in position.legal_actions():
        yield from winners_after(position.copy().play(action))


def test_with_dice_a_value_is_the_mean_over_the_next_roll():
    game = make_game("oomw", size=3, max_turns=3)
    position = Position.from_diagram(game, "B B\n.\n. .", player=0, roll=2)
    analysis = analyse_position(position, "mcts:3000")
    for action in position.legal_actions():
        truth = brute_force.expected_share(position.copy().play(action, roll=False), 0)
        assert analysis.values[action] == pytest.approx(truth, abs=0.05)


def test_the_expert_judges_the_games_that_it_plays():
    assert default_analyst(make_game("omega", size=7)) == "expert:200"
    assert len(analyse_position(Position(make_game("omega", size=4))).moves) == 37


def test_the_seed_fixes_the_values():
    position = Position(make_game("omega", size=4))
    first, again, other = (analyse_position(position, "mcts:20", seed).moves for seed in (1, 1, 2))
    assert first == again != other


@pytest.mark.parametrize(
    ("position", "agent", "message"),
    [
        (Position(make_game("omega")), "heuristic", "does not estimate who wins"),
        (Position.from_moves(make_game("omega", size=2), range(4)), "mcts", "the game is over"),
        (Position(make_game("oomw")), "mcts", "a roll is due"),
        ("a1 b1", "mcts", "takes a Position"),
    ],
)
def test_what_cannot_be_analysed_is_refused(position, agent, message):
    with pytest.raises(InputError, match=message):
        analyse_position(position, agent)
