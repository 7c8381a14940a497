import json
import math

import numpy as np
import pytest
from scipy import optimize

from benchmarks.sprt import MODELS, simulate
from omega_env import InputError, make_game
from omega_env.arena import PairTally, Sprt, play_arena, play_sprt, playing, read_records
from omega_env.arena.running import STALE_PAIRS
from omega_env.stats.intervals import log_likelihood, score_of
from omega_env.workers.pool import LazyPool
from tests.arena import players
from tests.cli.commands import output, refusal

SIDE_4 = make_game("omega", size=4)
WIDE = Sprt(0, 100)


def summary(result):
    return result.to_dict(), result.pairs, result.arena.to_dict()


@pytest.mark.parametrize("counts", [(5, 9, 30, 12, 7), (4, 0, 11, 0, 9), (0, 0, 20, 0, 0)])
def test_the_likelihood_is_what_a_general_optimiser_finds(counts):
    counts = np.array(counts)
    seen = counts > 0
    found = optimize.minimize(
        lambda chances: -counts[seen] @ np.log(chances[seen] * counts.sum() / counts[seen]),
        np.full(5, 0.2),
        bounds=[(1e-12, 1)] * 5,
        constraints=optimize.LinearConstraint([[1] * 5, np.arange(5) / 4], [1, 0.6], [1, 0.6]),
    )
    assert log_likelihood(counts, 0.6) == pytest.approx(-found.fun, abs=1e-4)


def test_pairs_that_are_won_or_lost_whole_give_walds_own_ratio():
    chance = score_of(100)
    expected = 30 * math.log(chance / 0.5) + 20 * math.log((1 - chance) / 0.5)
    assert WIDE.llr(np.array([20, 0, 0, 0, 30])) == pytest.approx(expected)


@pytest.mark.parametrize("model", MODELS)
@pytest.mark.parametrize("lead", [0, 100])
def test_it_errs_about_as_often_as_it_claims(model, lead):
    accepted, _ = simulate(WIDE, MODELS[model](lead), 600, np.random.default_rng(lead))
    assert 0.02 < (1 - accepted.mean() if lead else accepted.mean()) < 0.075


@pytest.mark.parametrize("model", MODELS)
def test_the_interval_of_a_fixed_number_of_pairs_holds_as_often_as_it_claims(model):
    counts = np.random.default_rng(0).multinomial(100, MODELS[model](50), 2000)
    assert 0.93 < np.mean(-2 * log_likelihood(counts, score_of(50)) < 1.96**2) < 0.97
    _, *ends = PairTally(tuple(counts[0])).score
    assert [-2 * log_likelihood(counts[0], end) for end in ends] == pytest.approx(
        [3.8415] * 2, 1e-4
    )


def test_a_clean_sweep_has_the_arenas_finite_rating_and_only_one_bound():
    won, lost = PairTally((0, 0, 0, 0, 50)), PairTally((50, 0, 0, 0, 0))
    assert (round(won.elo.value), round(lost.elo.value)) == (921, -921)
    assert 0 < won.elo.low == pytest.approx(-lost.elo.high)
    assert (won.elo.high, lost.elo.low, won.to_dict()["elo"]["high"]) == (np.inf, -np.inf, None)
    assert np.isfinite(PairTally((0, 0, 0, 1, 49)).elo).all()
    assert (won.score.high, lost.score.low) == (1, 0)


def test_it_stops_at_the_first_pair_that_crosses_a_bound(tmp_path):
    result = play_sprt(SIDE_4, "greedy", "random", record=tmp_path / "games")
    games = read_records(tmp_path / "games")
    wins = [game.agents[game.final_position().winner] == "greedy" for game in games]
    counts = np.eye(5)[2 * np.reshape(wins, (-1, 2)).sum(axis=1)].cumsum(axis=0)
    *before, last = map(result.test.verdict, result.test.llr(counts))
    assert (set(before), last, result.verdict) == ({None}, "H1", "H1")
    assert result.pairs == result.arena.pairs == PairTally(tuple(counts[-1]))
    assert (result.standing.games, result.standing.effective_games) == (len(games), len(games) / 2)
    assert result.pairs == play_arena(SIDE_4, ["greedy", "random"], len(games)).pairs


def test_an_equal_or_weaker_agent_is_turned_down():
    assert play_sprt(SIDE_4, "greedy", "heuristic").verdict == "H0"
    assert play_sprt(SIDE_4, "greedy", "greedy", Sprt(0, 100, alpha=0.001)).verdict == "H0"


def test_the_result_depends_on_neither_batches_nor_workers(monkeypatch):
    alone = play_sprt(SIDE_4, "random", "random", WIDE)
    monkeypatch.setattr(playing, "_LARGEST_BATCH", 3)  # so that batches split pairs
    assert summary(play_sprt(SIDE_4, "random", "random", WIDE, workers=2)) == summary(alone)


def test_batches_that_finish_early_wait_their_turn(monkeypatch):
    def out_of_order(pool, function, tasks):
        listed = list(tasks)
        return (function(listed[at]) for at in (2, 0, 3, 1))

    monkeypatch.setattr(LazyPool, "map_unordered", out_of_order)
    assert list(LazyPool(1, None).map_in_order(str.upper, "abcd")) == list("ABCD")


def test_an_undecided_test_can_be_resumed_to_the_same_end(tmp_path):
    def play(**options):
        return play_sprt(SIDE_4, "random", "random", WIDE, **options)

    record = tmp_path / "games"
    assert play(games=6, record=record).verdict is None
    for _ in range(2):
        assert summary(play(record=record, resume=True)) == summary(whole := play())
        assert len(read_records(record)) == whole.arena.games > 6


def test_repeated_pairs_are_no_evidence():
    game = make_game("omega", size=2)
    result = play_sprt(game, players.first_cell, players.last_cell, opening=0)
    assert (result.verdict, result.pairs.pairs, result.pairs.repeats) == (None, 1, STALE_PAIRS)


def test_the_command_prints_the_verdict(capsys):
    arguments = ("eval", "greedy", "random", "--size=4", "--endgames=0", "--sprt", "--elo1=100")
    found = json.loads(output(capsys, *arguments, "--json"))
    expected = play_sprt(SIDE_4, "greedy", "random", WIDE)
    assert (found["sprt"], found["pairs"]) == (expected.to_dict(), expected.pairs.to_dict())
    assert "H1 accepted: greedy is stronger than random." in output(capsys, *arguments)
    assert "Undecided: the games ran out" in output(capsys, *arguments, "--games=2")


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        ("--elo1 10", "--elo1 goes with --sprt"),
        ("--sprt --elo0 30", "elo1 must be above elo0"),
        ("--sprt --elo1 nan", "elo1 must be a number"),
        ("--sprt --alpha 5", "alpha must be a number"),
        ("--sprt --games 7", "must be even"),
        ("--sprt --players 3", "for two players"),
    ],
)
def test_bad_settings_are_one_line(capsys, flags, cause):
    assert cause in refusal(capsys, "eval", "random", "random", *flags.split())


def test_a_number_of_games_in_place_of_the_test_is_refused():
    with pytest.raises(InputError, match="must be an Sprt"):
        play_sprt(SIDE_4, "random", "random", 200)
