"""Displays in a browser that runs no script, side by side as in a notebook."""

import io
import re

import numpy as np
import pytest
from PIL import Image

from omega_env import make_game
from omega_env.arena import GameRecord, play_arena, play_match
from omega_env.render import to_svg, to_text
from omega_env.render.layout import lay_out
from omega_env.render.stepper import _appearances

OTHERS = """<div id="others"><h1>a</h1><p class="note">a</p><pre>a</pre><svg><g><text>a</text></g>
</svg><table><tr><td class="text">a</table><form><div><label><input></label></div></form></div>"""
STYLES = """parts => parts.map(part => {
    const style = getComputedStyle(part);
    return [...style].filter(key => !/size|height|origin/.test(key))
        .map(key => style.getPropertyValue(key));
})"""


@pytest.fixture
def page(browser):
    with browser.new_context(java_script_enabled=False) as context:
        yield context.new_page()


def first_game(game, agent="greedy"):
    return play_match(game, agent, "random", 1, seed=1000).records[0]


def pixels(svg):
    return np.array(Image.open(io.BytesIO(svg.screenshot())).convert("RGB"), int)[8:-8, 8:-8]


def steps_shown(page):
    return [int(button.get_attribute("value")) for button in page.locator(":checked").all()]


@pytest.mark.parametrize(
    ("game", "agent"),
    [(make_game(size=3, pie_rule=True), "random"), (make_game("oomw"), "heuristic")],
)
def test_a_step_looks_like_its_position(page, game, agent):
    record = first_game(game, agent)
    positions = record.positions()
    steps = np.linspace(0, len(record.moves), 6, dtype=int).tolist()
    pictures = "".join(to_svg(positions[step].scene()) for step in steps)
    style = "<style>svg { display: block } p { height: 20px; margin: 0 !important }</style>"
    page.set_content(style + pictures + record._repr_html_())
    for at, step in enumerate(steps):
        page.locator("label").nth(step).click()
        difference = pixels(page.locator("form svg")) - pixels(page.locator("svg").nth(at))
        assert np.abs(difference).max() < 80, step  # edges are smoothed a little differently


def test_every_step_has_exactly_its_own_shapes_in_their_order():
    scenes = [one.scene() for one in first_game(make_game("oomw"), "heuristic").positions()]
    assert any(scene.marks for scene in scenes)
    frames = [lay_out(scene).shapes for scene in scenes]
    shown = _appearances(frames)
    for step, shapes in enumerate(frames):
        assert tuple(one.shape for one in shown if one.first <= step <= one.last) == shapes


def test_buttons_and_keys_step_one_game_and_not_its_twin(page):
    page.set_content(first_game(make_game(size=3))._repr_html_() * 2)
    box = page.locator("form > div").first.bounding_box()
    right, y = box["x"] + box["width"], box["y"] + 20
    for x, expected in (right - 58, 15), (right - 58, 14), (right - 18, 15):
        page.mouse.click(x, y)
        assert steps_shown(page) == [expected, 16]
    page.keyboard.press("ArrowLeft")
    assert steps_shown(page) == [14, 16]


def test_no_style_leaks_into_the_notebook(page):
    match = play_match(make_game(size=3), "greedy", "random", 2)
    styles = []
    for displays in "", match.arena._repr_html_() + match.records[0]._repr_html_():
        page.set_content(f"<style>html {{ overflow: hidden }}</style>{OTHERS}{displays}")
        styles.append(page.locator("html, body, #others *").evaluate_all(STYLES))
    assert styles[0] == styles[1]


@pytest.mark.parametrize("ink", ["rgb(0, 0, 0)", "rgb(255, 255, 255)"])
def test_a_report_takes_the_ink_of_the_notebook(page, ink):
    arena = play_arena(make_game(size=3), ["greedy", "random"], 2)
    page.set_content(f'<body style="color: {ink}">{arena._repr_html_()}')
    colours = "parts => parts.map(part => getComputedStyle(part).color)"
    assert set(page.locator("h1, td, .finding, .name").evaluate_all(colours)) == {ink}
    assert page.locator("svg").is_visible()


def test_without_styles_a_game_is_its_last_position_as_text(page):
    record = first_game(make_game(size=3))
    page.set_content(re.sub("<style>.*</style>", "", record._repr_html_(), flags=re.DOTALL))
    assert not page.locator("form").is_visible()
    assert page.locator("pre").inner_text() == to_text(record.final_position().scene())


def test_a_game_with_no_moves_shows_its_start(page):
    page.set_content(GameRecord(make_game(), ("a", "b"), ())._repr_html_())
    assert steps_shown(page) == [0]


def test_the_longest_game_takes_the_room_of_a_few_positions():
    record = first_game(make_game(size=10))
    assert len(record.moves) == 268
    assert len(record._repr_html_()) < 5 * len(to_svg(record.final_position().scene()))
