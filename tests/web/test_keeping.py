"""The page loses no game, seat or setting, in a real headless Chromium."""

import pytest
from playwright.sync_api import expect

from omega_env import make_game
from omega_env.records.game_record import GameRecord
from omega_env.web.server import MAX_UPLOAD_BYTES
from tests.web.tab import write_record

TINY = make_game("omega", size=2)


def test_a_records_players_keep_their_seats(tab, tmp_path):
    tab.seat(1, "greedy")
    expect(tab[".filled"]).to_have_count(2)
    tab.play_first_legal_cell()
    tab.save(tmp_path / "game.jsonl")
    tab.start()
    tab.seat(1, "human")
    tab.seat(2, "random")
    tab.open(tmp_path / "game.jsonl")
    tab.expect_moves(0, 3)
    tab.press("End")
    tab.click("#branch")
    assert tab.seats() == ["greedy", "human"]
    expect(tab["#note"]).to_have_text("Your move.")


def test_a_person_stands_in_for_an_agent_that_is_not_on_offer(tab, tmp_path):
    tab.open(write_record(tmp_path / "game", TINY, ("human + greedy", "runs/mine"), "a1 a2"))
    tab.expect_moves(0, 2)
    tab.press("End")
    tab.click("#branch")
    assert tab.seats() == ["greedy", "human"]
    expect(tab["#story"]).to_contain_text("You take the seat of runs/mine")
    tab.play("c3")
    assert tab.save(tmp_path / "saved").agents == ("human + greedy", "human")


def test_play_from_here_can_be_undone(tab):
    tab.start(size="2")
    tab.play("a1", "c3", "a2", "c2")
    finished = tab.stones()
    for way_back in (["#undo", "#undo"], ["#origin"]):
        tab.press("End", ",", ",")
        tab.page.dblclick("#branch", delay=60)
        tab.play("b2")
        tab.reload()
        tab.expect_moves(3, 3)
        for button in way_back:
            tab.click(button)
        tab.expect_moves(2, 4)
        tab.press("End")
        assert tab.stones() == finished


def test_a_record_credits_those_who_played(tab, tmp_path):
    tab.start(size="2")
    tab.play("a1", "c3", "a2")
    tab.seat(2, "greedy")
    expect(tab[".winner"]).to_have_count(1)
    tab.seat(1, "random")
    tab.seat(2, "heuristic")
    assert tab.save(tmp_path / "game.jsonl").agents == ("human", "human + greedy")


def test_a_reload_keeps_the_largest_record_and_every_setting(tab, tmp_path):
    names = ("a" * (MAX_UPLOAD_BYTES // 4), "b")
    games = [GameRecord(TINY, names if i else ("a", "b"), (i, 6), index=i) for i in range(4)]
    (tmp_path / "games.jsonl").write_text("".join(game.to_line() for game in games))
    tab.start(game="Oomw", size="5")
    tab.open(tmp_path / "games.jsonl")
    tab.expect_moves(0, 2)
    tab.click("#forward")
    tab["#analyst"].select_option("random")
    expect(tab["#analysis-note"]).to_contain_text("no win estimate")  # which moves the cards
    tab.click("#rules summary")
    tab.page.wait_for_function("() => sessionStorage.rules === 'true'")  # toggle fires after click
    tab.reload()
    expect(tab["#record-name"]).to_have_text("games.jsonl")
    expect(tab["#record-games :enabled"]).to_have_count(4)
    expect(tab["#record-games :checked"]).to_have_text("1. a vs b: Unfinished")
    tab.expect_moves(1, 2)
    expect(tab["#setup :checked"]).to_have_text(["Oomw", "staggered", "5"])
    expect(tab["#pace :checked"]).to_have_text("Full speed")
    expect(tab["#analysis-note"]).to_contain_text("random has no win estimate")
    expect(tab["#rules-list"]).to_be_visible()


@pytest.mark.parametrize("route", ["menu", "view"])
def test_a_request_that_fails_during_a_reload_loses_nothing(tab, route):
    tab.seat(2, "greedy")
    tab.play("c3")
    tab.page.route(f"**/api/{route}", lambda request: request.abort())
    for _ in range(2):
        tab.page.reload()
        expect(tab["#problem"]).to_contain_text("does not answer")
    tab.page.unroute_all()
    tab.settle()
    assert (tab.stones(), tab.seats()) == (["c3, white"], ["human", "greedy"])
    expect(tab["#problem"]).to_be_hidden()


def test_redo_puts_back_what_each_undo_took(tab):
    tab.seat(2, "greedy")
    tab.play("c3", "a1")
    expect(tab[".filled"]).to_have_count(4)
    whole = tab.stones()
    tab.press("u", "u")
    tab.reload()
    tab.click("#redo")
    assert tab.stones() == ["c3, white"]
    tab.press("r")
    assert tab.stones() == whole
    expect(tab["#redo"]).to_be_disabled()
    expect(tab["#earlier"]).to_be_hidden()


def start_another(tab, record):
    tab.start(game="Oomw")


def open_a_record(tab, record):
    tab.open(record)
    tab.expect_moves(0, 2)


def undo_and_play_otherwise(tab, record):
    tab.press("u", "u")
    tab.play("e5")


@pytest.mark.parametrize("replace", [start_another, open_a_record, undo_and_play_otherwise])
def test_a_game_that_is_replaced_can_be_brought_back(tab, tmp_path, replace):
    tab.play("c3", "a1", "b2")
    played = tab.stones()
    replace(tab, write_record(tmp_path / "game", TINY, "ab", "a1 a2"))
    tab.reload()
    tab.click("#earlier-games button:has-text('3 steps, to b2')")
    tab.expect_moves(3, 3)
    assert tab.stones() == played


def test_play_from_a_record_survives_going_back_and_picking_another_game(tab, tmp_path):
    games = [GameRecord(TINY, ("a", "b"), (cell,)) for cell in range(2)]
    (tmp_path / "games").write_text("".join(game.to_line() for game in games))
    tab.open(tmp_path / "games")
    tab.expect_moves(0, 1)
    for leave in (lambda: tab.click("#origin"), lambda: tab["#record-games"].select_option("2")):
        tab.click("#branch")
        tab.play("c3", "c2")
        leave()
        tab.expect_moves(0, 1)
    tab.click("#restore")
    assert tab.stones() == ["c2, black", "c3, white"]
    expect(tab["#earlier-games button:has-text('2 steps, to c2')"]).to_have_count(1)


def test_a_server_started_with_other_players_keeps_the_last_game(tab):
    def other_start(route):
        menu = route.fetch().json()
        route.fulfill(json=menu | {"start": menu["start"] | {"seats": ["human", "greedy"]}})

    tab.play("c3")
    tab.page.route("**/api/menu", other_start)
    tab.reload()
    assert (tab.stones(), tab.seats()) == ([], ["human", "greedy"])
    tab.click("#restore")
    assert (tab.stones(), tab.seats()) == (["c3, white"], ["human", "human"])


def test_an_arena_that_is_still_writing_opens_without_its_last_line(tab, tmp_path):
    lines = [GameRecord(TINY, ("a", "b"), (cell,), index=cell).to_line() for cell in range(3)]
    (tmp_path / "games").write_text("".join(lines)[:-20])
    tab.open(tmp_path / "games")
    expect(tab["#record-games :enabled"]).to_have_count(2)
    expect(tab["#record-warning"]).to_contain_text("cut short")


def entries(tab):
    return tab["#earlier-games button"]


def test_the_original_outlasts_play_from_here_and_a_new_game(tab):
    tab.start(size="2")
    tab.play("a1", "c3", "a2", "c2")
    tab.press(",", ",")
    tab.click("#branch")
    tab.play("b2")
    tab.start(size="3")
    expect(entries(tab)).to_contain_text(
        ["Unfinished · 3 steps, to b2 · new from step 3", "Black wins · 4 steps, to c2"]
    )
    expect(entries(tab)).to_contain_text(["Omega (size 2"] * 2)
    tab.click("#earlier-games button >> nth=0")
    tab.click("#origin")
    tab.expect_moves(2, 4)


def test_a_game_comes_back_as_it_was_left_and_unplayed_ones_do_not(tab):
    tab.play("c3", "a1", "b2")
    tab.press("u")
    tab.start(size="4")
    tab.seat(1, "greedy")
    expect(tab[".filled"]).to_have_count(2)
    tab.start()
    expect(entries(tab)).to_have_count(1)
    tab.click("#restore")
    assert (tab.stones(), tab.seats()) == (["a1, black", "c3, white"], ["human", "human"])
    expect(tab["#restore"]).to_be_hidden()
    tab.click("#redo")
    tab.expect_moves(3, 3)


def test_the_record_card_follows_the_game_on_show(tab, tmp_path):
    tab.open(write_record(tmp_path / "one", TINY, ("Ann", "Bo"), "a1 a2"))
    tab.expect_moves(0, 2)
    tab.click("#branch")
    tab.play("c3")
    tab.open(write_record(tmp_path / "two", TINY, ("Cy", "Di"), "a1 a2 b1"))
    tab.expect_moves(0, 3)
    tab.click("#restore")
    tab.click("#origin")
    for _ in range(2):
        expect(tab["#record-name"]).to_have_text("one")
        expect(tab["#record-games :checked"]).to_have_text("1. Ann vs Bo: Unfinished")
        tab.reload()


@pytest.mark.parametrize(("other", "seat"), [("greedy #2", "greedy"), ("runs/mine", "human")])
def test_play_from_here_between_agents_gives_the_person_the_move(tab, tmp_path, other, seat):
    tab.open(write_record(tmp_path / "game", TINY, (other, "greedy"), "a1 a2 b1"))
    tab.expect_moves(0, 3)
    tab.press(".", ".")
    tab.click("#branch")
    assert tab.seats() == [seat, "human"]
    tab.play("c3")
    tab.expect_moves(3, 3)


def test_a_large_record_shows_its_first_game_before_the_rest_is_checked(tab, tmp_path, monkeypatch):
    monkeypatch.setattr("omega_env.web.answers._SECONDS_PER_ANSWER", -1)  # a game at a time
    lines = [GameRecord(TINY, ("a", "b"), (cell,), index=cell).to_line() for cell in range(3)]
    (tmp_path / "games").write_text(
        "".join(lines) + lines[0].replace('"a1"', '"z9"').replace(":0}", ":3}")
    )
    held = []
    tab.page.route("**/api/open?*done=1", lambda route: held.append(route))
    tab.open(tmp_path / "games")
    tab.expect_moves(0, 1)
    expect(tab["#record-warning"]).to_have_text("Checked 1 of 4 games…")
    while not held:
        tab.page.wait_for_timeout(10)
    held[0].continue_()
    expect(tab["#record-warning"]).to_contain_text("games, line 4: move 1")
    expect(tab["#record-games :enabled"]).to_have_count(3)
