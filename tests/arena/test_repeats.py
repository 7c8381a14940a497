import pytest

from omega_env import make_game
from omega_env.arena import Tally, play_arena, read_records, reports
from omega_env.stats.intervals import effective_count
from tests.arena import players

SMALL = make_game("omega", size=3)
FIXED = [players.first_cell, players.last_cell]


@pytest.mark.parametrize("tournament", [False, True])
def test_repeating_two_games_narrows_no_interval(tournament):
    few, many = (play_arena(SMALL, FIXED, n, opening=0, tournament=tournament) for n in (2, 200))
    once, often = (result.standings["first_cell"] for result in (few, many))
    assert (few.repeats, many.repeats, often.repeats) == (0, 198, 198)
    assert often.games == 100 * once.games
    assert often.win_interval == pytest.approx(once.win_interval)
    assert often.by_seat[0].win_interval == pytest.approx(once.by_seat[0].win_interval)
    assert many.cross_table["first_cell"]["last_cell"].win_interval == often.win_interval
    assert often.margin == pytest.approx(once.margin)
    assert many.ratings["last_cell"] == pytest.approx(few.ratings["last_cell"], abs=0.01)
    assert (many.pairs.counts, many.pairs.repeats) == (few.pairs.counts, 99)
    assert "Repeats: 198 of the 200 games" in reports.to_text(many)
    assert "Repeats" not in reports.to_text(few)


def test_repeats_are_the_games_that_a_record_holds_twice(tmp_path):
    result = play_arena(SMALL, [*FIXED, "random"], 100, record=tmp_path / "games")
    distinct = {(game.agents, game.moves) for game in read_records(tmp_path / "games")}
    assert 0 < result.repeats == result.to_dict()["repeats"] == 300 - len(distinct)
    assert result.standings["random"].repeats == 0


def test_without_repeats_every_game_counts():
    standing = play_arena("omega", ["greedy", "random"], 50).standings["greedy"]
    assert standing.effective_games == 50
    assert standing.win_interval == Tally(standing.wins, 0, standing.losses).win_interval


def test_a_game_that_swamps_the_others_leaves_little():
    assert effective_count([0] * 90 + list(range(1, 11))) == pytest.approx(100**2 / (90**2 + 10))
