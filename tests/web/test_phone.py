"""The standard board under a finger, in a real headless Chromium."""

from playwright.sync_api import expect

from tests.web import agents
from tests.web.tab import SMALLEST_TEXT


def test_quick_taps_on_neighbouring_cells_all_count(phone):
    phone.start(size="10")
    cells = ["j9", "j10", "j11", "j12"]
    for count, cell in enumerate(cells, 1):  # as a browser numbers taps that are close together
        phone[f"[data-name={cell}]"].dispatch_event("click", {"detail": count})
    expect(phone[".filled"]).to_have_count(4)
    expect(phone["#scores"]).to_be_in_viewport(ratio=1)
    expect(phone["#scores b"]).to_have_text(["1", "1"])


def test_a_zoomed_board_has_cells_for_a_finger_and_follows_the_play(phone):
    phone.start(size="10")
    phone["#zoom"].tap()
    expect(phone["#zoom"]).to_have_text("Whole board")  # a tap's click comes after the touch
    assert phone[".tile >> nth=0"].bounding_box()["width"] > 36
    for count, cell in enumerate(("a1", "s19"), 1):
        phone[f"[data-name={cell}]"].tap()
        expect(phone[".filled"]).to_have_count(count)  # showing a stone may scroll the board
    phone.press("Home")
    expect(phone["[data-name=a1]"]).to_be_in_viewport(ratio=0.9)
    assert phone.page.evaluate("document.documentElement.scrollWidth") == 390
    phone.start(size="5")
    expect(phone["#zoom"]).to_be_hidden()


def test_the_next_mistake_brings_the_board_and_the_verdict_into_view(phone):
    phone.play("a1", "c3")
    phone["#analyst"].select_option("mcts:100")
    expect(phone["#analysis-note"]).to_contain_text("given away")
    phone.page.evaluate("scrollTo(0, 500)")
    phone["#next-mistake"].tap()
    expect(phone["#board"]).to_be_in_viewport(ratio=0.99)
    expect(phone["#verdict"]).to_be_in_viewport(ratio=0.99)


def test_the_figures_on_a_large_board_can_be_read(phone):
    phone.start(size="10")
    phone["#analyst"].select_option(agents.ANALYST)
    figure, tile = phone[".chances text"], phone[".tile >> nth=0"]
    expect(phone["#board .best"]).to_have_count(1)  # the review has come, so nothing is redrawn
    expect(figure).to_have_count(1)
    assert phone["#board text"].evaluate_all(SMALLEST_TEXT) > 10.5
    assert figure.bounding_box()["width"] < tile.bounding_box()["width"]
