import itertools
from collections import Counter

import pytest

from omega_env import InputError, make_agent, make_game
from omega_env.agents.scripted import RandomAgent
from omega_env.arena import Tally, play_arena, play_match, play_sprt, playing, read_records
from tests.arena import players

SMALL = make_game("omega", size=3)
GAMES = [
    SMALL,
    make_game("omega", size=3, players=3),
    make_game("omega", size=3, pie_rule=True),
    make_game("oomw"),
]


@pytest.fixture
def recorded(tmp_path):
    """Plays an arena, and returns its result and its games in scheduled order."""
    paths = (tmp_path / f"{number}.jsonl" for number in itertools.count())

    def play(*arguments, **options):
        result = play_arena(*arguments, record=(path := next(paths)), **options)
        return result, sorted(read_records(path), key=lambda record: record.index)

    return play


@pytest.mark.parametrize("game", GAMES, ids=repr)
def test_figures_match_a_plain_count_of_the_recorded_games(game, recorded):
    result, records = recorded(game, ["greedy", "random"], 41, gauntlet=True)
    counts, margins = Counter(), []
    for record in records:
        seat, final = record.agents.index("greedy"), record.final_position()
        counts[seat, {seat: "win", None: "draw"}.get(final.winner, "loss")] += 1
        scores = final.scores()
        margins.append(game.margin(scores.pop(seat), max(scores)))
    standing = result.standings["greedy"]
    assert standing.by_seat == tuple(
        Tally(counts[seat, "win"], counts[seat, "draw"], counts[seat, "loss"])
        for seat in range(game.players)
    )
    assert standing.games == len(records) == 41
    assert standing.wins == sum(seat.wins for seat in standing.by_seat)
    assert standing.draws == sum(seat.draws for seat in standing.by_seat)
    assert standing.margin.value == pytest.approx(sum(margins) / 41)
    assert standing == play_match(game, "greedy", "random", 41)


@pytest.mark.parametrize("game", GAMES, ids=repr)
def test_games_do_not_depend_on_batch_size(game, recorded, monkeypatch):
    agents = ["random", "heuristic", "mcts:8"]
    _, together = recorded(game, agents, 6)
    monkeypatch.setattr(playing, "_LARGEST_BATCH", 1)
    assert recorded(game, agents, 6)[1] == together


def test_one_seed_gives_the_same_results_with_one_worker_or_two(recorded):
    agents = ["greedy", make_agent("random"), lambda position: position.legal_actions()[0]]
    agents.append("python:tests.arena.players:starts_a_process")
    alone, alone_games = recorded("oomw", agents, 20, 7)
    shared, shared_games = recorded("oomw", agents, 20, 7, workers=2)
    assert not shared.forfeits
    assert shared_games == alone_games
    assert shared.to_dict() == alone.to_dict()


def test_a_killed_worker_loses_no_game_and_counts_none_twice(recorded, tmp_path, monkeypatch):
    monkeypatch.setenv("KILLED", str(tmp_path / "killed"))
    _, games = recorded(SMALL, {"mine": players.dies_once, "other": "random"}, 40, workers=2)
    assert (tmp_path / "killed").exists()
    assert games == recorded(SMALL, {"mine": players.first_cell, "other": "random"}, 40)[1]


def test_neighbouring_seeds_share_no_game(recorded):
    first, second = (recorded("omega", ["random", "random"], 20, seed)[1] for seed in (0, 1))
    assert not {game.moves[:4] for game in first} & {game.moves[:4] for game in second}


def test_deterministic_players_play_each_distinct_opening_from_each_seat(recorded):
    _, games = recorded("omega", [players.first_cell, players.last_cell], 40)
    assert len({game.moves for game in games}) == 40
    for first, second in zip(games[::2], games[1::2], strict=True):
        assert first.moves[:4] == second.moves[:4]
        assert first.agents == second.agents[::-1]


def test_with_dice_both_agents_start_equally_often_and_then_roll_their_own(recorded):
    _, games = recorded("oomw", [players.first_cell, players.last_cell], 20)
    starters = Counter(game.agents[game.positions()[0].player] for game in games)
    assert starters == {"first_cell": 10, "last_cell": 10}
    assert len({game.rolls[:12] for game in games}) == 20


def test_the_swap_is_left_to_the_agent(recorded):
    _, games = recorded(make_game("omega", pie_rule=True), [players.last_cell] * 2, 10)
    assert {(game.opening, game.game.action_names[game.moves[2]]) for game in games} == {
        (2, "swap")
    }


def test_a_game_may_end_before_its_first_move(recorded):
    result, games = recorded(make_game("oomw", max_turns=1), ["random", "greedy"], 40, opening=2)
    assert any(not game.moves for game in games)
    assert result.standings["random"].draws == 40


@pytest.mark.parametrize("seats", [3, 4])
def test_larger_tables_take_every_order_of_seats(seats, recorded):
    orders = set(itertools.permutations("abcd", seats))
    game = make_game("omega", size=3, players=seats)
    _, games = recorded(game, dict.fromkeys("abcd", "random"), 6 if seats == 3 else 24)
    assert Counter(game.agents for game in games) == Counter(orders)


def test_too_few_agents_for_a_table_each_play_alone_against_the_other(recorded):
    result, games = recorded(GAMES[1], ["greedy", "random"], 3)
    assert len({game.agents for game in games}) == 6
    assert result.standings["greedy"].wins + result.standings["random"].wins == 6


def test_a_gauntlet_pairs_only_the_first_agent():
    result = play_arena(SMALL, ["mcts:8", "random", "greedy"], 4, gauntlet=True)
    assert {name: list(row) for name, row in result.cross_table.items()} == {
        "mcts:8": ["random", "greedy"],
        "random": ["mcts:8"],
        "greedy": ["mcts:8"],
    }
    assert result.ratings["greedy"] == (0, 0, 0)


def test_an_agent_moves_in_many_games_at_once():
    batches = []

    class Counting(RandomAgent):
        def choose(self, game, rows, streams):
            batches.append(len(rows))
            return super().choose(game, rows, streams)

    play_match("omega", Counting(), "random", 200)
    assert min(batches) >= 100


def test_a_users_act_batch_is_used_and_its_fault_costs_only_its_own_game(recorded):
    def picky(position):
        return None if position.board[5] == 1 else players.first_cell(position)

    class Batched:
        most = 0

        def act_batch(self, positions):
            self.most = max(self.most, len(positions))
            return list(map(picky, positions))

    result, games = recorded(SMALL, {"a": (batched := Batched()), "b": "random"}, 100)
    assert batched.most >= 50
    assert 0 < len(result.forfeits) < 100
    assert games == recorded(SMALL, {"a": picky, "b": "random"}, 100)[1]


def test_a_tournament_match_goes_to_the_higher_sum_of_scores(recorded):
    result, games = recorded(SMALL, {"a": "random", "b": "random"}, 200, tournament=True)
    leads, split = [], 0
    for first, second in zip(games[::2], games[1::2], strict=True):
        (a1, b1), (b2, a2) = first.final_position().scores(), second.final_position().scores()
        leads.append(a1 + a2 - b1 - b2)
        split += first.final_position().winner == second.final_position().winner
    expected = Tally(sum(n > 0 for n in leads), leads.count(0), sum(n < 0 for n in leads))
    assert result.cross_table["a"]["b"] == expected
    assert 0 < expected.draws < split


@pytest.mark.parametrize(
    ("agent", "reason"),
    [
        (players.raises, "raised RuntimeError: out of ideas"),
        (players.exits, "raised SystemExit"),
        (players.cancelled, "raised CancelledError"),
        (players.loses_its_engine, "raised BrokenPipeError"),
        (players.occupied, "it holds a"),
        (players.returns_nothing, "not None"),
        (players.far_off, "out of range"),
    ],
)
def test_a_failing_agent_forfeits_and_the_arena_goes_on(agent, reason, recorded):
    result, games = recorded(SMALL, {"bad": agent, "a": "random", "b": "greedy"}, 4)
    bad = result.standings["bad"]
    assert (bad.losses, bad.own_forfeits, bad.margin) == (8, 8, None)
    assert all(reason in forfeit.reason for forfeit in result.forfeits)
    assert [game.index for game in games if game.forfeit] == [f.index for f in result.forfeits]
    assert result.cross_table["a"]["bad"] == Tally(4, 0, 0)
    assert result.cross_table["a"]["b"].games == 4


def test_a_failure_in_a_batch_costs_only_its_own_game(recorded):
    _, games = recorded(SMALL, {"a": players.AllergicToWhiteCorner(), "b": "random"}, 30)
    _, healthy = recorded(SMALL, {"a": "random", "b": "random"}, 30)
    assert 0 < sum(game.forfeit is not None for game in games) < 30
    for game, whole in zip(games, healthy, strict=True):
        assert game.moves == whole.moves[: len(game.moves)]
        assert game == whole or game.final_position().board[0] == 1


def test_a_forfeit_at_a_larger_table_is_shared_by_the_other_agents():
    three = play_arena(GAMES[1], ["random", "greedy", players.raises], 3)
    assert [(s.draws, s.losses) for s in three.standings.values()] == [(3, 0), (3, 0), (0, 3)]
    assert play_match(GAMES[1], players.only_as_white, "random", 3).own_forfeits == 2


def test_an_agent_that_fails_in_every_game_of_a_match_is_an_error():
    for agents in itertools.permutations(["random", players.raises]):
        for play in (play_match, play_sprt):
            with pytest.raises(InputError, match=r"raises failed in every game.*out of ideas"):
                play(SMALL, *agents, games=4)


def test_a_forfeit_loses_the_tournament_match_whatever_the_scores():
    def only_as_white(position):
        return make_agent("heuristic", 0).act(position) if position.player == 0 else None

    result = play_arena(SMALL, [only_as_white, "random"], 6, tournament=True)
    assert result.cross_table["random"]["only_as_white"] == Tally(3, 0, 0)


@pytest.mark.parametrize(
    ("game", "options", "cause"),
    [
        (GAMES[2], {"tournament": True}, "no pie rule"),
        (GAMES[1], {"tournament": True}, "for two players"),
        (SMALL, {"tournament": True, "games": 3}, "must be even"),
        (SMALL, {"games": 0}, "games must be"),
        (SMALL, {"seed": -1}, "seed must be"),
        (SMALL, {"opening": 16}, "from 0 to 9"),
        (SMALL, {"workers": 0}, "workers must be"),
        (SMALL, {"anchor": "gredy"}, "did you mean 'greedy'"),
        (SMALL, {"agents": ["random"]}, "at least two"),
        (SMALL, {"agents": "random"}, "must be a list"),
        (SMALL, {"agents": ["random", 3]}, "is no agent"),
        (SMALL, {"agents": ["random"] * 1001, "gauntlet": True}, "the limit is 1,000"),
        (GAMES[1], {"agents": ["random"] * 60}, "34,220 tables"),
    ],
)
def test_bad_settings_are_refused_before_anything_is_written(game, options, cause, tmp_path):
    with pytest.raises(InputError, match=cause):
        play_arena(game, **{"agents": ["random", "greedy"], **options}, record=tmp_path / "games")
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("agents", "anchor"),
    [
        ({"heuristic": players.first_cell, "weak": "random", "fair": "greedy"}, "fair"),
        ({"mine": players.first_cell, "search": "mcts:5"}, "search"),
        ({"mine": players.first_cell, "greedy": players.last_cell}, "mine"),
    ],
)
def test_the_anchor_is_a_built_in_agent_whatever_it_is_called(agents, anchor):
    assert play_arena(SMALL, agents, 2).anchor == anchor
