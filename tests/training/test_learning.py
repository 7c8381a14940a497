"""That the learners learn, and that what they learn from is right."""

import numpy as np
import pytest

from omega_env import Position, make_agent, make_game
from omega_training.algorithms.alphazero import AlphaZero, ReplayBuffer, Task, play_games
from tests.search.brute_force import winner_of
from tests.training import runs

_LEARN = {
    "selfplay": (
        "steps=24_000",
        "selfplay={boards: [{games: 128}], rollout: 4, batch_size: 256, entropy_weight: 0.1, "
        "win_share: 0.5}",
    ),
    "ppo": (
        "steps=24_000",
        "ppo={envs: 128, rollout_steps: 1024, batch_size: 256, reward: win, shaped: false, "
        "curriculum: [{opponents: {random: 1, solver: 1}}]}",
    ),
    "alphazero": (
        "steps=8000",
        "alphazero={boards: [{games: 256}], games_at_once: 256, simulations: 8, "
        "solved_actions: 0, batch_size: 128, reuse: 2}",
    ),
}


def beats_every_defence(agent, seat, position):
    if position.is_over:
        return position.winner == seat
    actions = [agent.act(position)] if position.player == seat else position.legal_actions()
    return all(beats_every_defence(agent, seat, position.copy().play(a)) for a in actions)


@pytest.mark.parametrize("algorithm", _LEARN)
def test_a_learner_solves_the_smallest_board(algorithm, tmp_path):
    """On side 2 the second player can always win, but only by choosing both stones well."""
    start = Position(make_game("omega", size=2))
    assert winner_of(start) == 1
    common = "game.size=2", "network={channels: 16, blocks: 1}", "evaluation.every=1e9"
    untrained = runs.train(tmp_path / "before", "ppo", *common, "steps=1", "learning_rate=0")
    assert not beats_every_defence(make_agent(untrained), 1, start)
    trained = runs.train(
        tmp_path / "after", algorithm, *common, "learning_rate=5e-3", *_LEARN[algorithm]
    )
    agent = make_agent(trained)
    assert beats_every_defence(agent, 1, start)
    # It knows who is winning, whoever is to move.
    for position in (start, start.copy().play(0).play(3)):
        assert agent.analyse(position).shares[1] > 0.7


@pytest.mark.parametrize(
    "game", [make_game("omega", size=3, players=3), make_game("omega", size=3, pie_rule=True)]
)
def test_examples_are_labelled_from_the_movers_seat(game):
    settings = AlphaZero(value_lambda=1, solved_actions=0, warm_start={"simulations": 20})
    for seed in range(20):
        examples = play_games(Task(game, 1, seed, settings, None))
        last = Position(game, examples.rows[0])
        board = np.where(examples.colours[0] > 0, 1, 0) - (last.board > 0)
        end = last.copy().play(int(board.argmax()))
        for row, policy, shares, to_come, colours in zip(*examples, strict=True):
            here = Position(game, row)
            seats = [(here.player + seat) % game.players for seat in range(game.players)]
            assert shares.tolist() == [player == end.winner for player in seats]
            assert policy[here.legal_actions()].sum() == pytest.approx(1, abs=0.01)
            gain = lead(end, here.player) - lead(here, here.player)
            assert to_come[0] == pytest.approx(gain, abs=0.01)
            for seat, player in enumerate(seats):
                assert ((colours == seat + 1) == (end.board == here.colour_of(player))).all()


def lead(position, player):
    scores = position.scores()
    return position.game.margin(scores.pop(player), max(scores))


def test_the_solver_makes_endgame_labels_exact():
    game = make_game("omega", size=3)
    settings = AlphaZero(solved_actions=7, warm_start={"simulations": 2})
    for row, _, shares, *_ in zip(*play_games(Task(game, 12, 0, settings, None)), strict=True):
        position = Position(game, row)
        if len(position.legal_actions()) <= 7:
            assert shares[0] == (winner_of(position) == position.player)


def test_the_replay_buffer_keeps_only_the_latest():
    game, settings = make_game("omega", size=3), AlphaZero(warm_start={"simulations": 2})
    old, new = (play_games(Task(game, 1, seed, settings, None)) for seed in (0, 1))
    buffer = ReplayBuffer(capacity=20)
    buffer.add(old)
    buffer.add(new)
    np.testing.assert_array_equal(buffer.state()["rows"], np.concatenate([old.rows[-4:], new.rows]))
