"""One value for each position, the step that decided the game, and turns judged whole."""

import dataclasses
import itertools

import numpy as np
import pytest

from omega_env import InputError, Position, make_game
from omega_env.agents import Analysis, BatchAgent
from omega_env.analysis import analyse_game, game_report
from omega_env.arena import GameRecord, play_arena, read_records
from omega_env.search import solver
from tests.search import brute_force

TRIANGLE = make_game("omega", size=6, shape="triangle")  # 21 cells, so 6 steps are out of reach


class Opinionated(BatchAgent):
    """Likes the last legal action, and gives player 0 the chance that `chance` says."""

    def __init__(self, chance):
        super().__init__(0)
        self.chance = chance

    def analyse(self, position):
        policy = np.eye(position.game.actions, dtype=np.float32)[position.legal_actions()[-1]]
        return Analysis(policy, np.array([self.chance(position), 1 - self.chance(position)]))


def shuffled(game, seed, steps=None):
    position, moves, rng = Position(game), [], np.random.default_rng(seed)
    while not position.is_over and len(moves) != steps:
        moves.append(int(rng.choice(position.legal_actions())))
        position.play(moves[-1])
    return GameRecord(game, ("Ann", "Bo"), tuple(moves))


@pytest.mark.parametrize("seed", range(6))
def test_a_wrong_analyst_is_overruled_by_what_is_proved(seed, monkeypatch):
    monkeypatch.setattr("omega_env.analysis.positions.PROVABLE_ACTIONS", 17)
    record = shuffled(TRIANGLE, seed)
    analysis = analyse_game(record, Opinionated(lambda position: 0.6), line=1)
    for step, following in itertools.pairwise(analysis.steps):
        assert step.shares_after == following.win_probabilities

    winner, from_won = record.final_position().winner, []
    for step, position in list(zip(analysis.steps, record.positions(), strict=False))[4:]:
        [values] = solver.action_values(TRIANGLE, position.row[None])
        assert step.is_mistake == (values[step.action] < np.nanmax(values))
        from_won += [step] if step.player != winner and np.nanmax(values) == 1 else []
    if from_won:
        assert analysis.decisive == analysis.mistakes[0] == from_won[-1]


def test_a_proof_that_is_too_long_blames_nobody(monkeypatch):
    monkeypatch.setattr("omega_env.analysis.positions.PROOF_BUDGET", 0)
    analysis = analyse_game(shuffled(TRIANGLE, 1), Opinionated(lambda position: 0.6), line=1)
    assert [step for step in analysis.steps[1:6] if step.loss] == []
    assert not all(step.is_exact for step in analysis.steps[1:6])
    assert all(step.is_exact for step in analysis.steps[6:])


def test_the_solvers_best_action_is_the_one_asked_for_if_that_wins():
    for position, wins in brute_force.puzzles(3, 7, size=5):
        assert solver.best_action(position.game, position.row, wins[-1]) == (wins[-1], 1)
        assert solver.best_action(position.game, position.row, -1) == (wins[0], 1)


def costs_of_first_cells(cost):
    """Player 0 starts at 90%, and each stone on one of the first eight cells takes `cost`."""
    return Opinionated(lambda position: 0.9 - cost * np.count_nonzero(position.board[:8]))


def test_two_small_losses_in_one_turn_are_one_mistake():
    record = GameRecord(make_game("omega"), ("Ann", "Bo"), (0, 1))
    analysis = analyse_game(record, costs_of_first_cells(0.1))
    assert [step.loss for step in analysis.steps] == pytest.approx([0.1, 0.1])
    [mistake] = analysis.mistakes
    assert mistake.turn_loss == pytest.approx(0.2) == analysis.losses[0]
    assert game_report(analysis).finding.endswith("The whole turn lost 20%.")


def test_a_random_player_who_loses_oomw_has_its_costliest_turn_named(tmp_path):
    play_arena(make_game("oomw"), ["random", "expert"], games=1, record=tmp_path / "games")
    [record] = read_records(tmp_path / "games")
    analysis = analyse_game(record, "expert", line=1)
    assert (record.agents[0], record.final_position().winner) == ("random", 1)
    assert analysis.losses[0] > 0.3 > analysis.losses[1]
    lead = analysis.mistakes[0]
    assert (lead, lead.player) == (analysis.costliest[0], 0)
    assert f"at step {lead.number}: random" in game_report(analysis).finding


def test_no_step_decides_a_forfeit_or_an_unfinished_game():
    unfinished = shuffled(make_game("omega", size=3), 0, steps=5)
    for record in (unfinished, dataclasses.replace(unfinished, forfeit="too slow")):
        analysis = analyse_game(record, "mcts:5")
        assert analysis.decisive is None
        assert analysis.steps == analyse_game(unfinished, "mcts:5").steps
        assert game_report(analysis).finding.startswith("The costliest turn is at step")


def test_a_move_goes_by_whoever_made_it():
    game = make_game("omega", size=3)
    record = GameRecord(game, ("greedy + human", "Bo"), (0, 9), authors=("greedy", "human"))
    rows = game_report(analyse_game(record, "mcts:5")).sections[-1].table.rows
    assert [row[1] for row in rows] == ["greedy (White)", "human (White)"]


def test_an_analyst_that_gives_nan_is_refused():
    with pytest.raises(InputError, match="nan"):
        analyse_game(shuffled(TRIANGLE, 0), Opinionated(lambda position: np.nan))
