import dataclasses
import json

import pytest

from omega_env import InputError, Position, make_game
from omega_env.analysis import analyse_game, game_report
from omega_env.arena import GameRecord, play_arena, read_records
from tests.cli.commands import output, refusal
from tests.search import brute_force

SIDE_3 = make_game("omega", size=3)
IN_ORDER = GameRecord(SIDE_3, ("Ann", "Bo"), tuple(range(16)))


def played(game, folder):
    play_arena(game, ["greedy", "random"], games=1, record=folder / "games.jsonl")
    return read_records(folder / "games.jsonl")[0]


@pytest.fixture
def record_file(tmp_path):
    (tmp_path / "game.jsonl").write_text(IN_ORDER.to_line())
    return tmp_path / "game.jsonl"


def test_a_mistake_is_a_move_after_which_the_winner_changes():
    analysis, positions = analyse_game(IN_ORDER, "mcts:5"), IN_ORDER.positions()
    winners = [shares.index(1) for shares in analysis.win_probabilities]
    assert winners[9:] == [brute_force.winner_of(position) for position in positions[9:]]
    changes = [step for step in range(16, 0, -1) if winners[step] != winners[step - 1]]
    assert [step.number for step in analysis.mistakes] == changes
    assert game_report(analysis).finding.startswith(f"The game was lost at step {changes[0]}:")
    assert changes[-1] == 1  # a corner throws white's win away
    for step in analysis.steps:
        assert step.is_exact
        assert step.is_mistake == (step.best != step.action)


def test_a_long_best_line_ends_as_the_value_says():
    analysis = analyse_game(IN_ORDER, "mcts:5", line=16)
    for step, position in zip(analysis.steps, IN_ORDER.positions(), strict=False):
        final, _ = position.follow(step.line)
        assert final.is_over
        assert step.best_value == (final.winner == step.player)


def test_a_random_opening_move_is_nobodys_mistake():
    analysis = analyse_game(dataclasses.replace(IN_ORDER, opening=2), "mcts:5")
    assert analysis.steps[0].loss == 1
    assert analysis.steps[0] not in analysis.mistakes


def test_declining_a_winning_swap_is_a_mistake():
    game = make_game("omega", size=3, pie_rule=True)
    record = GameRecord(game, ("a", "b"), tuple(map(game.action_number, ["a2", "c3", "a1"])))
    analysis = analyse_game(record, "mcts:5")
    assert game_report(analysis).finding.endswith(
        "b (Black) played a1, which loses, where swap wins."
    )


def test_estimates_give_way_to_the_solver_and_workers_change_nothing(tmp_path, monkeypatch):
    monkeypatch.setattr("omega_env.analysis.positions.PROVABLE_ACTIONS", 15)
    record = played(make_game("omega", size=6, shape="triangle"), tmp_path)
    counts = []
    alone = analyse_game(record, "mcts:20", line=1, progress=lambda *count: counts.append(count))
    estimated = [step.number for step in alone.steps if not step.is_exact]
    assert 1 <= len(estimated) <= 6
    assert f"exact from step {estimated[-1] + 1}" in game_report(alone).method
    assert counts[-1] == (20, 20)
    assert analyse_game(record, "mcts:20", line=1, workers=2) == alone


@pytest.mark.parametrize(
    "game", [make_game("oomw", size=4, max_turns=8), make_game("omega", size=3, players=3)], ids=str
)
def test_games_with_dice_or_more_players_are_estimated(game, tmp_path):
    record = played(game, tmp_path)
    analysis = analyse_game(record, "mcts:30")
    assert len(analysis.steps) == len(record.moves)
    for step, position in zip(analysis.steps, record.positions(), strict=False):
        assert sum(step.win_probabilities) == pytest.approx(1, abs=1e-3)
        assert step.best in position.legal_actions()
        assert 0 <= step.value <= step.best_value <= 1.001
        assert step.win_probabilities[step.player] == step.best_value
        assert step.shares_after[step.player] == step.value
    table = game_report(analysis).sections[-1].table
    assert ("roll" in table.header) == bool(game.faces)
    for *_, before, after, loss, _ in table.rows[record.opening :]:
        if before.endswith("%") and after.endswith("%"):
            assert int(before[:-1]) - int(after[:-1]) == int(loss[:-1] or 0)
    assert "<polyline" in game_report(analysis).to_html()


def test_the_report_follows_each_player_by_name_through_a_swap():
    game = make_game("omega", size=3, pie_rule=True)
    moves = tuple(map(game.action_number, ["a1", "c3", "swap"]))
    report = game_report(analyse_game(GameRecord(game, ("human", "human"), moves), "mcts:5"))
    assert report.title == "human 1 (White, then Black) v human 2 (Black, then White)"
    assert "player_" not in report.to_html()


def test_names_stay_text_on_the_page():
    record = dataclasses.replace(IN_ORDER, agents=("<script>alert(1)</script>", "\x1b[2J"))
    page = game_report(analyse_game(record, "mcts:1")).to_html()
    assert "&lt;script&gt;" in page
    assert "<script" not in page and "\x1b" not in page and "ns0:" not in page


@pytest.mark.parametrize(
    ("record", "message"),
    [(Position(SIDE_3), "takes a GameRecord"), (GameRecord(SIDE_3, ("a", "b"), ()), "no moves")],
)
def test_what_is_no_played_game_is_refused(record, message):
    with pytest.raises(InputError, match=message):
        analyse_game(record)


def test_the_command_prints_and_saves_what_python_gives(record_file, capsys):
    analysis, page = analyse_game(IN_ORDER, "mcts:5"), record_file.with_name("game.html")
    command = ("analyse", record_file, "--agent", "mcts:5")
    assert json.loads(output(capsys, *command, "--json")) == {**analysis.to_dict(), "number": 1}
    text = output(capsys, *command, "--html", page)
    assert text.splitlines()[-1] == game_report(analysis).finding
    assert page.read_text("utf-8") == game_report(analysis).to_html()
    assert "pass --overwrite" in refusal(capsys, *command, "--html", page)
    output(capsys, *command, "--html", page, "--overwrite")


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--game", 2], "no game 2"),
        (["--agent", "random"], "does not estimate"),
        (["--line", 0], "line must be"),
        (["--html", "game.jsonl", "--overwrite"], "ends in .html"),
        (["--html", "nowhere/page.html"], "a folder that exists"),
    ],
)
def test_the_command_refuses_bad_flags(record_file, flags, message, capsys):
    assert message in refusal(capsys, "analyse", record_file, *flags)
