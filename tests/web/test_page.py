"""The page, in a real headless Chromium."""

import os
import shutil

import pytest
from playwright.sync_api import expect, sync_playwright

from omega_env import Position, make_game
from omega_env.records.game_record import GameRecord, read_records
from tests.web import agents

BROWSERS = ("chromium", "chromium-browser", "google-chrome")
OFFLINE = [
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
]
PATIENCE = 120_000  # milliseconds; an agent's first move may have to be compiled

expect.set_options(timeout=PATIENCE)


class Tab:
    def __init__(self, page):
        self.page = page
        self.settle()
        page.select_option("#pace", label="Full speed")

    def __getitem__(self, selector):
        return self.page.locator(selector)

    def settle(self):
        self.page.wait_for_selector("main[aria-busy=false]")

    def click(self, selector):
        self.page.click(selector)
        self.settle()

    def press(self, *keys):
        for key in keys:
            self.page.keyboard.press(key)
        self.settle()

    def play(self, *cells):
        for cell in cells:
            self.click(f"[data-name={cell}]")

    def seat(self, number, name):
        self.page.get_by_label(f"Seat {number}").select_option(name)
        self.settle()

    def start(self, **choices):
        for option, value in choices.items():
            field = self["#setup"].get_by_label(option.replace("_", " "))
            field.select_option(label=value)
        self.click("#setup button")

    def play_first_legal_cell(self):
        """False once the game is over."""
        self.page.wait_for_selector(".legal, #note:has-text('Game over')")
        if not self[".legal"].count():
            return False
        self.click(".legal >> nth=0")
        return True

    def stones(self):
        return self[".filled"].evaluate_all("cells => cells.map(cell => cell.ariaLabel)")

    def save(self, path):
        with self.page.expect_download() as download:
            self.page.click("#save")
        download.value.save_as(path)
        [record] = read_records(path)
        return record

    def open(self, path):
        with self.page.expect_file_chooser() as chooser:
            self.page.click("#open")
        chooser.value.set_files(path)


def stones_of(position):
    scene = position.scene()
    return [f"{c.name}, {scene.colours[c.colour - 1].name}" for c in scene.cells if c.colour]


@pytest.fixture(scope="module")
def browser():
    path = next(filter(None, map(shutil.which, BROWSERS)), None)
    if path is None:
        (pytest.fail if os.environ.get("CI") else pytest.skip)("there is no chromium on PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path, args=OFFLINE)


@pytest.fixture
def new_tab(browser, address):
    errors = []
    with browser.new_context(reduced_motion="reduce") as context:
        context.set_default_timeout(PATIENCE)
        context.on("weberror", lambda event: errors.append(event.error))

        def new_tab():
            page = context.new_page()
            page.goto(address)
            return Tab(page)

        yield new_tab
    assert not errors


@pytest.fixture
def tab(new_tab):
    return new_tab()


@pytest.mark.parametrize(
    "choices", [{"game": "Omega"}, {"game": "Oomw", "size": "5"}], ids=["omega", "oomw"]
)
def test_a_whole_game_is_played_saved_and_reopened(tab, choices, tmp_path):
    tab.start(**choices)
    tab.seat(2, "greedy")
    while tab.play_first_legal_cell():
        pass
    record = tab.save(tmp_path / "game.jsonl")
    positions = record.positions()
    assert (record.game.title, record.agents) == (choices["game"], ("human", "greedy"))
    assert positions[-1].is_over
    assert tab.stones() == stones_of(positions[-1])
    expect(tab["#status"]).to_have_text(positions[-1].scene().status)
    expect(tab[".score"]).to_have_text([score.text for score in positions[-1].scene().scores])

    tab.open(tmp_path / "game.jsonl")
    expect(tab["#step-count"]).to_have_text(f"0 / {len(record.moves)}")
    for position in positions[1:4]:
        tab.click("#forward")
        assert tab.stones() == stones_of(position)
    tab.press("End", ",")
    assert tab.stones() == stones_of(positions[-2])


def test_the_swap_can_be_taken_and_undone(tab):
    tab.start(pie_rule="on")
    expect(tab["[data-name=swap]"]).to_have_count(0)
    tab.play("c3", "a1", "swap")
    expect(tab["#players li"]).to_contain_text(["Black", "White"])
    tab.click("#undo")
    expect(tab["#players li"]).to_contain_text(["White", "Black"])
    tab.press("s")
    expect(tab["#players li"]).to_contain_text(["Black", "White"])
    assert tab.stones() == ["a1, black", "c3, white"]


def test_undo_takes_back_the_agents_answer_too(tab):
    tab.seat(2, "greedy")
    tab.play("c3", "a1")
    expect(tab[".filled"]).to_have_count(4)
    tab.click("#undo")
    assert tab.stones() == ["c3, white"]


def test_a_removal_is_announced_and_undo_keeps_the_roll(tab, tmp_path):
    game = make_game("oomw")
    moves = tuple(map(game.action_number, ["a1", "a3"]))
    (tmp_path / "game.jsonl").write_text(
        GameRecord(game, ("a", "b"), moves, (6, 1, 2, 5)).to_line()
    )
    tab.open(tmp_path / "game.jsonl")
    expect(tab["#note"]).to_contain_text("Black rolled 6, Gold rolled 1")
    tab.press("End")
    tab.click("#branch")
    for cell in ("a1", "a3"):
        expect(tab["#die"]).to_have_accessible_name("Die showing 5")
        expect(tab["#die circle"]).to_have_count(5)
        expect(tab[".legal"]).to_have_count(2)
        tab.play(cell)
        expect(tab["#remark"]).to_have_text("Out of my way!")
        tab.click("#undo")


def test_an_illegal_click_or_option_changes_nothing(tab):
    tab.play("c3", "c3")
    expect(tab["#problem"]).to_contain_text("it holds a white stone")
    tab.start(players="3", pie_rule="on")
    expect(tab["#problem"]).to_contain_text("the pie rule is for two players")
    tab.play("a1")
    assert tab.stones() == ["a1, black", "c3, white"]
    expect(tab["#problem"]).to_be_hidden()


def test_four_agents_can_be_watched_and_analysed(tab):
    tab.start(players="4")
    for seat in (4, 3, 2, 1):
        tab.seat(seat, "random")
    expect(tab[".winner"]).to_have_count(1)
    tab.click("#analyse")
    expect(tab[".winner .share"]).to_have_text("100%")
    tab.page.wait_for_function("() => document.querySelector('#graph polygon').points.length > 18")
    expect(tab["#graph polygon"]).to_have_count(4)
    tab.press("Home")
    tab["#analyst"].select_option("random")
    expect(tab[".chances text"]).to_have_text(["5%"] * 19)
    expect(tab["#analysis-note"]).to_contain_text("random has no win estimate")


def test_the_keyboard_alone_plays(tab):
    tab["#pace"].blur()
    tab.press("ArrowUp", "Enter", "ArrowRight", " ", "ArrowUp", "ArrowDown", "ArrowRight", "Enter")
    assert tab.stones() == ["c3, white", "c4, black", "c5, white"]
    tab.press("u", "u")
    assert tab.stones() == ["c3, white"]


def test_the_page_answers_while_an_agent_thinks(tab, slow_agent):
    tab.seat(2, agents.SLOW)
    tab.play("c3", "c4")
    assert slow_agent.is_thinking.wait(60)
    expect(tab["#note"]).to_contain_text("is thinking")
    tab.play("e5")
    tab.click("#undo")
    assert tab.stones() == ["c3, white"]
    tab.click("#pause")
    slow_agent.may_answer.set()
    tab.play("c2")
    assert tab.stones() == ["c2, black", "c3, white"]
    tab.click("#pause")
    expect(tab[".filled"]).to_have_count(4)


def test_a_failing_agent_pauses_the_game_until_it_is_replaced(tab):
    tab.seat(1, agents.BROKEN)
    expect(tab["#problem"]).to_contain_text("<i>out of ideas</i>")
    expect(tab["#note"]).to_have_text("Paused.")
    tab.seat(1, "random")
    expect(tab[".filled"]).to_have_count(2)


def test_tabs_keep_their_own_games_through_a_reload(new_tab):
    one, other = new_tab(), new_tab()
    one.play("a1")
    other.play("e5", "e4")
    one.page.reload()
    one.settle()
    one.play("c3")
    assert one.stones() == ["a1, white", "c3, black"]
    assert other.stones() == ["e4, black", "e5, white"]


def test_a_records_words_stay_text(tab, tmp_path):
    game, markup = make_game("omega", size=2), "<img src=x>"
    records = [GameRecord(game, ("a", "b"), ()), GameRecord(game, (markup, "b"), (3,), (), markup)]
    (tmp_path / "games.jsonl").write_text("".join(record.to_line() for record in records))
    tab.open(tmp_path / "games.jsonl")
    tab["#record-games"].select_option(label=f"2. {markup} vs b: White forfeits")
    expect(tab[".recorded-name"]).to_have_text([markup, "b"])
    tab.click("#forward")
    expect(tab["#note"]).to_have_text(markup)
    assert tab.stones() == stones_of(Position.from_moves(game, [3]))
    expect(tab["main img"]).to_have_count(0)


def test_an_arenas_games_have_the_numbers_of_its_schedule(tab, tmp_path):
    game = make_game("omega", size=2)
    records = [GameRecord(game, (f"agent {i}", "b"), (), index=i) for i in (4, 0, 2)]
    (tmp_path / "games.jsonl").write_text("".join(record.to_line() for record in records))
    tab.open(tmp_path / "games.jsonl")
    chosen = tab["#record-games :checked"]
    expect(chosen).to_have_text("1. agent 0 vs b: Unfinished")
    tab["#record-games"].select_option(label="5. agent 4 vs b: Unfinished")
    expect(tab[".recorded-name"]).to_have_text(["agent 4", "b"])
    tab.click("#branch")
    expect(chosen).to_have_text("Choose a game")


def test_a_bad_file_leaves_the_game_alone(tab, tmp_path):
    (tmp_path / "notes.txt").write_text("no record")
    tab.play("c3")
    tab.open(tmp_path / "notes.txt")
    expect(tab["#problem"]).to_contain_text("line 1")
    assert tab.stones() == ["c3, white"]


def test_a_phone_needs_no_sideways_scrolling(tab):
    tab.page.set_viewport_size({"width": 320, "height": 640})
    tab.start(size="10", players="4")
    tab.play("j19")
    assert tab.stones() == ["j19, white"]
    assert tab.page.evaluate("document.documentElement.scrollWidth") == 320


def test_a_long_status_stays_in_its_place_on_a_phone(tab):
    tab.page.set_viewport_size({"width": 360, "height": 640})
    tab.start(pie_rule="on")
    tab.play("c3", "a1")
    tab.click("#analyse")
    expect(tab["[data-name=swap]"]).to_contain_text("%")
    assert tab["#turn > div"].bounding_box()["height"] <= tab["#turn"].bounding_box()["height"]
