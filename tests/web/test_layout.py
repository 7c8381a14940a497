"""Nothing moves under the pointer, and everything is in view, in a real headless Chromium."""

import itertools

import pytest
from playwright.sync_api import expect

from omega_env import make_game
from tests.web.tab import write_record

SIZES = [(360, 640), (640, 360), (844, 390), (821, 700), (1001, 700), (1180, 700), (1600, 900)]
BOXES = """parts => parts.map(part => {
    const { left, top, right, bottom } = part.getBoundingClientRect();
    const fits = part.scrollWidth <= part.clientWidth;
    return { id: part.id, left, right, top: top + scrollY, bottom: bottom + scrollY, fits };
})"""
CONTROLS = "#controls button:not([hidden]), #step, #step-count"


def places(tab):
    """Both ways back have one place."""
    boxes = tab[CONTROLS].evaluate_all(BOXES)
    return {box["id"].replace("origin", "restore"): (box["left"], box["top"]) for box in boxes}


@pytest.mark.parametrize("size", SIZES[:2] + SIZES[4:5], ids=str)
def test_no_control_takes_the_place_of_another(tab, size):
    tab.page.set_viewport_size({"width": size[0], "height": size[1]})
    tab.start(size="2")
    tab.seat(2, "greedy")
    first = places(tab)
    tab.play("a1", "c3")
    expect(tab["#rematch"]).to_be_visible()
    for button in ["#back", "#forward", "#undo", "#redo", "#analyse", "#back", "#back", "#branch"]:
        assert places(tab) == first
        tab.click(button)
    assert places(tab) == first


def test_controls_fit_and_do_not_overlap_at_any_width(tab):
    tab.start(size="10")
    tab.play("a1", "a2")
    tab.press(",")
    tab.click("#branch")
    for width, height in SIZES:
        tab.page.set_viewport_size({"width": width, "height": height})
        boxes = tab[f"{CONTROLS}, #frame, #turn, #commentary, .card:visible"].evaluate_all(BOXES)
        assert tab.page.evaluate("document.documentElement.scrollWidth") == width
        for box in boxes:
            assert box["fits"] and 0 <= box["left"] < box["right"] <= width, (width, box)
        for one, other in itertools.combinations(boxes, 2):
            across = min(one["right"], other["right"]) - max(one["left"], other["left"])
            down = min(one["bottom"], other["bottom"]) - max(one["top"], other["top"])
            assert min(across, down) < 0.5, (width, one, other)


def test_a_phone_on_its_side_shows_the_whole_game_and_zooms(phone):
    phone.page.set_viewport_size({"width": 844, "height": 390})
    phone.start(size="10")
    for part in ("#board", "#status", "#scores", "#undo", "#zoom"):
        expect(phone[part]).to_be_in_viewport(ratio=0.99)
    phone["#zoom"].tap()
    expect(phone["#zoom"]).to_have_text("Whole board")
    assert phone[".tile >> nth=0"].bounding_box()["width"] > 36


def test_the_beads_in_hand_are_by_the_board_on_a_phone(phone):
    phone.page.set_viewport_size({"width": 360, "height": 640})
    phone.start(game="Oomw")
    expect(phone["#scores i"]).to_contain_text(["in hand", "in hand"])
    expect(phone["#scores"]).to_be_in_viewport(ratio=1)
    assert all(box["fits"] for box in phone["#scores i"].evaluate_all(BOXES))


def test_a_double_click_on_swap_is_one_swap(tab):
    tab.start(pie_rule="on")
    tab.play("c3", "a1")
    tab.page.dblclick("[data-name=swap]")
    tab.settle()
    tab.expect_moves(3, 3)
    expect(tab["#problem"]).to_be_hidden()


def test_the_step_keys_work_after_a_game_is_picked(tab, tmp_path):
    tab.open(write_record(tmp_path / "game", make_game("omega", size=2), "ab", "a1 a2"))
    tab.expect_moves(0, 2)
    tab["#record-games"].focus()
    tab.press(".")
    tab.expect_moves(1, 2)
