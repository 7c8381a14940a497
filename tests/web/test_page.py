"""The page, in a real headless Chromium."""

import json
import subprocess
import sys
from pathlib import Path

import pytest
from playwright.sync_api import expect

from omega_env import InputError, Position, make_agent, make_game
from omega_env.records.game_record import GameRecord
from omega_env.render import export_game
from omega_env.web import roster
from omega_env.web.server import make_app
from tests.web import agents
from tests.web.servers import omega_play, serving
from tests.web.tab import stones_of, write_record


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
    tab.expect_moves(0, len(record.moves))
    for position in positions[1:4]:
        tab.click("#forward")
        assert tab.stones() == stones_of(position)
    tab.press("End", ",")
    assert tab.stones() == stones_of(positions[-2])


def test_the_swap_can_be_taken_and_undone(tab):
    tab.start(pie_rule="on")
    expect(tab["[data-name=swap]"]).to_be_hidden()
    tab.play("c3", "a1", "swap")
    expect(tab["#players li"]).to_contain_text(["Black", "White"])
    tab.click("#undo")
    expect(tab["#players li"]).to_contain_text(["White", "Black"])
    tab.page.keyboard.press("Tab")  # so that the focus shows
    tab["[data-name=swap]"].focus()
    tab.press("Enter")
    expect(tab["#board .cell:focus"]).to_have_count(1)
    tab.press("u")
    expect(tab["[data-name=swap]"]).to_be_visible()  # the key presses this button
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
    tab.open(write_record(tmp_path / "game", make_game("oomw"), "ab", "a1 a3", (6, 1, 2, 5)))
    tab.expect_moves(0, 2)
    tab.press("End")
    tab.click("#branch")
    for cell in ("a1", "a3"):
        expect(tab["#die"]).to_have_accessible_name("Die showing 5")
        expect(tab["#die circle"]).to_have_count(5)
        expect(tab[".legal"]).to_have_count(2)
        tab.play(cell)
        expect(tab["#remark"]).to_have_text("Out of my way!")
        tab.click("#undo")


def test_an_illegal_click_changes_nothing(tab):
    tab.play("c3", "c3")
    expect(tab["#problem"]).to_contain_text("Cannot play c3: it holds a white stone")
    tab.play("a1")
    assert tab.stones() == ["a1, black", "c3, white"]
    expect(tab["#problem"]).to_be_hidden()


def test_options_that_do_not_go_together_are_not_offered(tab):
    tab.start(pie_rule="on", players="3")
    assert tab.offered("Pie rule") == ["off"]
    expect(tab["#players li"]).to_have_count(3)
    tab.start(size="2")
    assert (tab.offered("Players"), tab.offered("Pie rule")) == (["2"], ["off", "on"])
    tab.start(game="Oomw", size="7", shape="grid")
    assert tab.offered("Size") == ["default", "3", "4", "5", "6"]
    expect(tab[".cell"]).to_have_count(36)
    expect(tab["#problem"]).to_be_hidden()


def test_a_double_click_or_a_held_key_is_one_step(tab, tmp_path):
    # Black's last bead could be removed at once with Gold's 5.
    tab.open(write_record(tmp_path / "game", make_game("oomw"), "ab", "a1 a3", (6, 1, 2, 5)))
    tab.expect_moves(0, 2)
    tab.click("#forward")
    tab.click("#branch")
    tab.page.dblclick("[data-name=c3]", delay=60)
    tab.settle()
    assert tab.stones() == ["a1, black", "c3, black"]
    tab.click("#undo")
    tab["[data-name=c5]"].focus()
    for _ in range(2):
        tab.page.keyboard.down("Enter")
        tab.settle()
    assert tab.stones() == ["a1, black", "c5, black"]
    expect(tab["#status"]).to_contain_text("Gold rolled 5")


def test_shortcuts_rest_while_a_menu_has_the_focus(tab):
    tab.play("c3", "a1")
    tab.page.get_by_label("Seat 1").focus()
    tab.page.keyboard.type("heuristic")
    tab.settle()
    assert tab.seats() == ["heuristic", "human"]
    assert tab.stones() == ["a1, black", "c3, white"]


def test_four_agents_can_be_watched_and_analysed(tab):
    tab.start(players="4")
    for seat in (4, 3, 2, 1):
        tab.seat(seat, "random")
    expect(tab[".winner"]).to_have_count(1)
    tab["#analyst"].select_option("mcts:100")
    expect(tab[".winner .share"]).to_have_text("100%")
    corners = tab["#graph polygon"].evaluate_all("bands => bands.map(band => band.points.length)")
    assert corners == [2 * 16 + 2] * 4  # two for each step, and two on the floor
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
    one.reload()
    one.play("c3")
    assert one.stones() == ["a1, white", "c3, black"]
    assert other.stones() == ["e4, black", "e5, white"]


def test_a_records_words_stay_text(tab, tmp_path):
    game, markup = make_game("omega", size=2), "<img src=x>"
    records = [GameRecord(game, ("a", "b"), ()), GameRecord(game, (markup, "b"), (3,), (), markup)]
    (tmp_path / "games.jsonl").write_text("".join(record.to_line() for record in records))
    tab.open(tmp_path / "games.jsonl")
    tab["#record-games"].select_option(label=f"2. {markup} vs b: {markup} forfeits as White")
    expect(tab[".recorded-name"]).to_have_text([markup, "b"])
    tab.click("#forward")
    expect(tab["#story"]).to_have_text(markup)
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


def test_a_file_that_is_no_record_says_which_is_and_leaves_the_game_alone(tab, tmp_path):
    (tmp_path / "results.json").write_text(json.dumps({"version": 1, "games": 4}, indent=2))
    export_game([Position(make_game("omega", size=2)).scene()], tmp_path / "board.png", "png")
    tab.play("c3")
    for name in ("results.json", "board.png"):
        tab.open(tmp_path / name)
        expect(tab["#problem"]).to_contain_text(f"{name} is not a game record")
        expect(tab["#problem"]).to_contain_text("games.jsonl in an arena's folder")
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
    tab["#analyst"].select_option("random")
    expect(tab["[data-name=swap]"]).to_contain_text("%")
    assert tab["#turn > div"].bounding_box()["height"] <= tab["#turn"].bounding_box()["height"]


def test_the_default_agent_is_the_expert_where_the_game_has_one(new_tab, monkeypatch):
    def only_omega(game):
        if game.name != "omega":
            raise InputError("there is no expert for this game")

    expert = make_agent("random")
    monkeypatch.setattr(expert, "check", only_omega)
    monkeypatch.setattr(
        roster,
        "make_agent",
        lambda name, *_, **__: expert if name == "expert" else make_agent(name),
    )
    app = make_app(make_game("omega"), ["human", "expert"], roster.Roster(["expert"]))
    with serving(app) as address:
        tab = new_tab(address)
        for game, default in [("Omega", "expert"), ("Oomw", "mcts:1000"), ("Omega", "expert")]:
            tab.start(game=game)
            assert tab.seats() == ["human", default]


@pytest.mark.slow
def test_an_imported_game_with_no_words_of_its_own_plays(new_tab, tmp_path):
    with omega_play("--import", "outside", "--game", "corner_v1") as address:
        tab = new_tab(address)
        assert tab.seats() == ["human", "mcts:10"]
        assert not [name for name in tab.choices(2) if name.startswith(("expert", "pretrained"))]
        expect(tab["#rules"]).to_be_hidden()
        tab.seat(2, "mcts:1000")
        tab.play("c3")
        expect(tab["#note"]).to_have_text("Game over: Level 4 won.")
        with tab.page.expect_download() as download:
            tab.click("#save")
        download.value.save_as(tmp_path / "game.jsonl")
        tab.start(game="Corner")
        expect(tab[".cell"]).to_have_count(4)
        tab.open(tmp_path / "game.jsonl")
        expect(tab[".cell"]).to_have_count(9)


@pytest.mark.slow
def test_a_checkpoint_of_an_imported_network_plays_and_analyses(new_tab, tmp_path):
    checkpoint = str(tmp_path / "linear.safetensors")
    subprocess.run([sys.executable, Path(__file__).with_name("linear.py"), checkpoint], check=True)
    with omega_play("--import", "linear", checkpoint) as address:
        tab = new_tab(address)
        tab.play("c3", "a1")
        expect(tab[".filled"]).to_have_count(4)
        tab["#analyst"].select_option(checkpoint)
        expect(tab["#analysis-note"]).to_contain_text("given away")
        expect(tab[".share"]).to_contain_text(["%", "%"])


@pytest.mark.slow
def test_an_install_without_train_plays_and_analyses(new_tab):
    with omega_play("--import", "without_train") as address:
        tab = new_tab(address)
        assert not [name for name in tab.choices(2) if "pretrained" in name]
        tab.play("e5", "a1")
        expect(tab[".filled"]).to_have_count(4)
        tab.seat(2, "expert")
        tab.play_first_legal_cell()
        tab.play_first_legal_cell()
        expect(tab[".filled"]).to_have_count(8)
        tab.click("#analyse")
        expect(tab["#analysis-note"]).to_contain_text("given away")
        expect(tab["#problem"]).to_be_hidden()


@pytest.mark.slow
def test_a_game_of_columns_plays_by_cell_or_button_against_its_own_ladder(new_tab, tmp_path):
    rungs = [{"agent": "random", "rating": 0}, {"agent": "mcts:7", "rating": 300}]
    ladder = {"version": 1, "name": "mine", "game": "connect_four", "options": {}, "rungs": rungs}
    (tmp_path / "mine.json").write_text(json.dumps(ladder | {"opening": 2, "games": 9, "seed": 0}))
    flags = "--import", "connect_four", "--ladder", str(tmp_path / "mine.json")
    with omega_play(*flags, folder=Path(__file__).parents[2] / "examples") as address:
        tab = new_tab(address)
        assert tab.seats() == ["human", "mcts:7"]
        assert tab.choices(2)[1:3] == ["Level 1 (0)", "Level 2 (300)"]
        tab.seat(2, "human")
        tab.play("a4", "column4", "f1")
        assert tab.stones() == ["e4, yellow", "f1, red", "f4, red"]
        tab["#analyst"].select_option("mcts:100")
        expect(tab["#board .best"]).to_have_count(1)
        tab.page.set_viewport_size({"width": 360, "height": 640})
        expect(tab["[data-name=column7]"]).to_be_in_viewport(ratio=1)
