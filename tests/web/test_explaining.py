"""What the page and the arena's report explain, in a real headless Chromium."""

from playwright.sync_api import expect

from omega_env import make_game
from omega_env.arena import play_arena, reports
from tests.web.tab import PHONE, SMALLEST_TEXT, write_record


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
    expect(card).to_contain_text("The players own white and black")
    expect(tab["#rules"]).to_contain_text("Green rings show the last turn")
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
    tab.expect_moves(0, 4)
    tab.click("#branch")
    expect(tab[".filled"]).to_have_count(4)
    saved = tab.save(tmp_path / "saved")
    gold = ", ".join(saved.game.action_names[move] for move in saved.moves)
    expect(tab["#story"]).to_have_text(
        "For the start, Black rolled 6 and Gold rolled 1, so Black goes first. "
        "Black rolled 5 but Gold has no bead to remove, so the turn was skipped. "
        f"Gold rolled 4 and played {gold}."
    )
    tab.play_first_legal_cell()
    expect(tab["#story"]).to_be_empty()
    expect(tab["#status"]).to_have_text("Black rolled 2 and must place 1 more bead")


def test_two_people_are_told_apart_through_a_swap(tab):
    tab.start(pie_rule="on")
    tab.play("a2", "c3", "swap")
    expect(tab["#note"]).to_have_text("Your move, human 1.")
    expect(tab["#players :checked"]).to_have_text(["human 1", "human 2"])
    tab["#analyst"].select_option("mcts:100")
    expect(tab["#analysis-note"]).to_contain_text("given away")
    expect(tab["#legend"]).to_have_text("human 1human 2")
    for key in ("End", "Home"):
        tab.press(key)
        expect(tab["#graph polygon >> nth=0"]).to_have_attribute("fill", "#1d1f23")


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
