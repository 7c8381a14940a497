"""What the page and the arena's report explain, in a real headless Chromium."""

import pytest
from playwright.sync_api import expect

from omega_env import make_game
from omega_env.arena import play_arena, reports
from tests.web import agents
from tests.web.tab import write_record

PHONE = {"width": 390, "height": 844}
SMALLEST_TEXT = """texts => Math.min(...texts.map(
    text => parseFloat(getComputedStyle(text).fontSize) * text.getScreenCTM().a))"""


def test_a_tie_is_explained(tab):
    tab.start(size="2")
    tab.play("a1", "c3", "a2", "c2")
    expect(tab["#status"]).to_have_text("Black wins")
    expect(tab["#story"]).to_have_text(
        "White and Black tie at 2, and a tie goes to the colour that moves later."
    )
    tab.click("#back")
    expect(tab["#story"]).to_be_empty()


def test_each_game_has_its_rules_card(tab):
    tab.page.get_by_text("How to play Omega").click()
    card = tab["#rules-list"]
    expect(card).to_be_visible()
    expect(card).to_contain_text("one stone of every colour")
    expect(card).to_contain_text("leaves 3 cells empty")
    tab.start(pie_rule="on")
    expect(card).to_contain_text("the second player may swap")
    tab.start(game="Oomw")
    expect(card).to_contain_text("Five of your beads in an X")


def test_a_swap_is_told_and_the_winner_is_named(tab, tmp_path):
    game, moves = make_game("omega", size=2, pie_rule=True), "a1 c3 swap a2 b1"
    tab.open(write_record(tmp_path / "games.jsonl", game, ("random", "pretrained"), moves))
    expect(tab["#record-games :checked"]).to_have_text(
        "1. random vs pretrained: pretrained wins as White"
    )
    tab.press(".", ".", ".")
    expect(tab["#story"]).to_contain_text("The second player swapped and now owns white.")
    tab.press("End")
    expect(tab["#note"]).to_have_text("Game over: pretrained won.")


def test_the_opening_and_a_skipped_turn_stay_told_until_the_person_moves(tab, tmp_path):
    rolls = (6, 1, 5, 4, 2)
    names = ("human", "random")
    tab.open(write_record(tmp_path / "game", make_game("oomw"), names, "a1 a3 a5 a7", rolls))
    expect(tab["#step-count"]).to_have_text("0 / 4")
    tab.click("#branch")
    expect(tab[".filled"]).to_have_count(4)
    expect(tab["#story"]).to_have_text(
        "For the start, Black rolled 6 and Gold rolled 1, so Black goes first. "
        "Black rolled 5 but Gold has no bead to remove, so the turn was skipped."
    )
    tab.play_first_legal_cell()
    expect(tab["#story"]).to_be_empty()


def test_analysis_marks_the_best_move_the_move_played_and_mistakes(tab):
    tab.play("c3", "a1", "b2", "b3")
    tab["#analyst"].select_option(agents.JUDGE)
    expect(tab["#analysis-note"]).to_contain_text("with mistakes as dots")
    expect(tab["#graph .mistake"]).to_have_count(1)
    tab.click("#next-mistake")
    expect(tab["#step-count"]).to_have_text("1 / 4")
    expect(tab["#board .played"]).to_have_attribute("data-cell", "a1")
    expect(tab["#board .best"]).to_have_attribute("data-cell", "e5")
    expect(tab["#verdict p"]).to_have_text(
        ["Best: e5 (53%)", "Played: a1 (3%)", "A mistake: White's chance falls from 70% to 30%."]
    )


@pytest.mark.parametrize(
    ("moves", "verdict"),
    [("c3 c5", ""), ("c3 a1", "A mistake: Black's chance falls from 70% to 25%.")],
)
def test_a_bad_roll_is_no_mistake(tab, tmp_path, moves, verdict):
    tab.open(write_record(tmp_path / "game", make_game("oomw"), "ab", moves, (6, 1, 2, 5)))
    expect(tab["#step-count"]).to_have_text("0 / 2")
    tab.click("#forward")
    with tab.page.expect_response("**/api/before-roll") as answer:
        tab["#analyst"].select_option(agents.JUDGE)
    answer.value.finished()
    tab.press("End")
    tab.press(",")
    expect(tab["#mistake"]).to_have_text(verdict)


def test_the_figures_on_a_large_board_can_be_read_on_a_phone(tab):
    tab.page.set_viewport_size(PHONE)
    tab.start(size="10")
    tab["#analyst"].select_option(agents.JUDGE)
    expect(tab[".chances text"]).to_have_count(1)
    assert tab["#board text"].evaluate_all(SMALLEST_TEXT) > 10.5
    assert (
        tab[".chances text"].bounding_box()["width"] < tab[".tile >> nth=0"].bounding_box()["width"]
    )


def show_report(tab, players, games):
    page = tab.page.context.new_page()
    page.set_viewport_size(PHONE)
    page.set_content(reports.to_html(play_arena(make_game("omega"), players, games, seed=1000)))
    return page


def test_the_arenas_report_fits_a_phone_and_says_what_it_found(tab):
    long_name = "runs/experiments/a-folder-with-a-long-name/best.safetensors"
    page = show_report(tab, {long_name: "heuristic", "one": "random", "two": "random"}, 20)
    edges = page.locator("svg circle, svg text, td, th").evaluate_all(
        "parts => parts.map(part => part.getBoundingClientRect()).flatMap(b => [b.left, b.right])"
    )
    assert 0 <= min(edges) < max(edges) <= PHONE["width"]
    assert page.locator("svg text").evaluate_all(SMALLEST_TEXT) >= 13
    expect(page.locator(".finding")).to_contain_text(f"{long_name} is the best, beyond chance.")
    expect(page.get_by_text("only a lower bound")).to_contain_text([f"between {long_name} and"])
    expect(page.get_by_text("A margin is the natural logarithm")).to_be_visible()


def test_the_report_does_not_crown_one_of_two_equals(tab):
    def first_legal(position):
        return position.legal_actions()[0]

    page = show_report(tab, {"one": first_legal, "two": first_legal}, 8)
    expect(page.locator(".finding")).to_contain_text("these games cannot tell it from")
    expect(page.get_by_text("lower bound")).to_have_count(0)
