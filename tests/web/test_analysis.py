"""The page's analysis, which is that of `omega analyse`, in a real headless Chromium."""

import dataclasses

import pytest
from playwright.sync_api import expect

from omega_env import make_game
from omega_env.analysis import analyse_game, game_report
from omega_env.arena import play_arena, read_records
from tests.web import agents
from tests.web.tab import write_record


def analyse(tab, agent):
    tab["#analyst"].select_option(agent)
    expect(tab["#analysis-note"]).to_contain_text("given away")


@pytest.mark.parametrize(
    "game",
    [make_game("omega", size=4, pie_rule=True), make_game("oomw", size=5)],
    ids=["omega", "oomw"],
)
def test_the_page_lists_the_costliest_turns_of_the_report(tab, tmp_path, game):
    play_arena(game, {"Ann": "random", "Bo": "heuristic"}, games=1, record=tmp_path / "games")
    [record] = read_records(tmp_path / "games")
    analysis = analyse_game(record, "mcts:100", seed=1)
    report = game_report(analysis)
    [rows] = (part.table.rows for part in report.sections if part.title == "Costliest turns")
    tab.open(tmp_path / "games")
    tab.expect_moves(0, len(record.moves))
    analyse(tab, "mcts:100")
    expect(tab["#costliest button"]).to_contain_text([f"Step {row[0]}:" for row in rows])
    expect(tab["#costliest b"]).to_have_text([f"−{row[-1]}" for row in rows])
    expect(tab["#graph .costly"]).to_have_count(len(rows))

    expect(tab["#analysis-note"]).to_contain_text(report.finding)

    tab.click("#costliest button >> nth=0")
    number, sentence = report.finding.partition(" at step ")[2].split(": ", 1)
    expect(tab["#verdict"]).to_have_text(f"Step {number}: {sentence}")
    for step in [*analysis.mistakes, analysis.mistakes[0]]:
        tab.click("#next-mistake")
        expect(tab["#step-count"]).to_contain_text(f"Step {step.number} of")


def test_play_from_here_keeps_what_the_game_proved(tab, tmp_path, monkeypatch):
    """This analyst alone would say 70%."""
    monkeypatch.setattr("omega_env.analysis.positions.PROVABLE_ACTIONS", 18)
    game = make_game("omega", size=6, shape="triangle")
    moves = " ".join(game.action_names[1:21])
    tab.open(write_record(tmp_path / "game", game, "ab", moves))
    tab.expect_moves(0, 20)
    analyse(tab, agents.ANALYST)
    tab.press(".", ".", ".")
    shares = tab[".share"].all_inner_texts()
    assert sorted(shares) == ["0%", "100%"]
    tab.click("#branch")
    tab.expect_moves(3, 3)
    expect(tab["#analysis-note"]).to_contain_text("given away")
    assert tab[".share"].all_inner_texts() == shares


def test_the_solver_overrules_the_analyst(tab):
    tab.play("a1")
    analyse(tab, agents.ANALYST)
    tab.press("Home")
    expect(tab["#board .played"]).to_have_attribute("data-cell", "a1")
    expect(tab["#board .best"]).to_have_count(6)
    expect(tab[".chances text"]).to_have_count(0)
    expect(tab["#verdict"]).to_have_text(
        "Step 1: human 1 (White) played a1, which loses, where a2 wins."
    )


def test_a_random_opening_is_marked_not_counted_and_kept(tab, tmp_path):
    path = write_record(tmp_path / "game", make_game("omega", size=3), "ab", "a1 c3")
    path.write_text(dataclasses.replace(read_records(path)[0], opening=2).to_line())
    tab.open(path)
    expect(tab["#note"]).to_have_text("Next: a1, a random opening move.")
    analyse(tab, "mcts:100")
    expect(tab["#next-mistake"]).to_be_disabled()
    tab.press("End")
    tab.click("#branch")
    tab.play("e5")
    assert tab.save(tmp_path / "saved").opening == 2
    tab.press(",", ",")
    tab.click("#branch")
    tab.play("b2", "b3")
    assert tab.save(tmp_path / "saved").opening == 1


@pytest.mark.parametrize(
    ("moves", "verdict"),
    [
        ("c3 c5", "played c5 for 65%, and the analyst sees nothing better"),
        ("c3 a1", "played a1 for 25%, where i9 keeps 65%"),
    ],
)
def test_a_bad_roll_is_no_mistake(tab, tmp_path, moves, verdict):
    tab.open(write_record(tmp_path / "game", make_game("oomw"), "ab", moves, (6, 1, 2, 5)))
    tab.expect_moves(0, 2)
    tab.click("#forward")
    analyse(tab, agents.ANALYST)
    expect(tab["#verdict"]).to_have_text(f"Step 2: a (Black) {verdict}.")


def test_analysis_goes_on_once_the_server_is_back(tab):
    tab.play("a1", "c3")
    tab.page.route("**/api/review", lambda request: request.abort())
    tab["#analyst"].select_option("mcts:100")
    expect(tab["#problem"]).to_contain_text("does not answer")
    tab.page.unroute_all()
    expect(tab["#analysis-note"]).to_contain_text("given away")
    expect(tab["#problem"]).to_be_hidden()
