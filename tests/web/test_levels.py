"""Levels, which are the rungs of a ladder."""

import pytest
from playwright.sync_api import expect

from omega_env import Position, make_game
from omega_env.arena.entrants import enter
from omega_env.ladder import Ladder, Rung, ladder_for
from omega_env.networks.experts import expert_file
from omega_env.web.roster import Roster

RUNGS = ladder_for(make_game("omega")).rungs


def finish(tab):
    while tab.play_first_legal_cell():
        pass


def test_the_menu_has_levels_with_their_ratings_and_then_agents_with_a_few_words(tab):
    tab.start(size="5")
    choices = tab.choices(2)
    levels = [f"Level {at} ({rung.rating})" for at, rung in enumerate(RUNGS, 1)]
    assert choices[1 : len(levels) + 1] == levels
    assert all(len(choice.split(" – ")[1]) > 5 for choice in choices[len(levels) + 1 :])


def test_the_end_of_a_game_offers_a_rematch_and_a_level_up_or_down(tab):
    tab.start(size="2")
    tab.seat(2, RUNGS[2].agent)
    expect(tab["#rematch"]).to_be_hidden()
    for button, level in [("Level down", 2), ("Level up", 3), ("Rematch", 3), ("Level down", 2)]:
        finish(tab)
        tab.page.get_by_role("button", name=button).click()
        tab.settle()
        assert (tab.stones(), tab.seats()) == ([], ["human", RUNGS[level - 1].agent])
    expect(tab["#players :checked >> nth=1"]).to_have_text("Level 2")
    expect(tab["#earlier-games button"]).to_have_count(4)


@pytest.mark.parametrize(
    "game",
    [
        make_game("omega", size=4, pie_rule=True),
        make_game("omega", size=4, players=3),
        make_game("omega", size=6, shape="triangle", players=4),
        make_game("oomw", size=4, shape="grid"),
    ],
    ids=repr,
)
def test_a_board_with_no_ladder_has_levels_that_play_it_and_no_ratings(game):
    roster = Roster()
    levels = roster.levels_for(game)
    assert len(levels) > 2 and {level.rating for level in levels} == {None}
    position = (
        Position(game).play(0) if not game.faces else Position.from_moves(game, [], [2, 1, 2])
    )
    for level in levels[:2]:
        assert roster.act(level.agent, position, 0) in position.legal_actions()
    for level in levels[2:]:
        with roster.agent(level.agent) as agent:
            agent.check(game)


def test_each_opponent_goes_up_from_its_own_level(tab):
    tab.start(size="3", players="3")
    levels = [level.agent for level in Roster().levels_for(make_game("omega", size=3, players=3))]
    tab.seat(2, levels[1])
    tab.seat(3, levels[4])
    finish(tab)
    tab.click("#level-up")
    assert tab.seats() == ["human", levels[2], levels[5]]


def test_a_level_outlasts_a_game_that_has_fewer(tab):
    tab.seat(2, RUNGS[-2].agent)
    tab.start(game="Oomw")
    assert tab.seats()[1] == Roster().levels_for(make_game("oomw"))[-1].agent
    tab.start(game="Omega")
    assert tab.seats() == ["human", RUNGS[-2].agent]


def test_levels_keep_their_names_and_their_moves_in_a_saved_game(tab, tmp_path):
    tab.seat(2, RUNGS[1].agent)
    tab.play("c3", "a1")
    expect(tab[".filled"]).to_have_count(4)
    tab.seat(2, RUNGS[2].agent)
    for _ in range(2):
        tab.play_first_legal_cell()
    expect(tab[".filled"]).to_have_count(8)
    saved = tab.save(tmp_path / "game")
    assert saved.authors[::2] == ("human", RUNGS[1].agent, "human", RUNGS[2].agent)
    tab.open(tmp_path / "game")
    expect(tab[".recorded-name"]).to_have_text(["human", "Level 2 + Level 3"])
    tab.press(".", ".")
    expect(tab["#note"]).to_contain_text("by Level 2.")
    tab["#analyst"].select_option("mcts:100")
    expect(tab["#verdict"]).to_contain_text("Step 3: Level 2 (Black) played")


def test_two_of_one_level_are_told_apart_in_words(tab):
    tab.start(size="2")
    for seat in (2, 1):
        tab.seat(seat, RUNGS[1].agent)
    expect(tab["#note"]).to_contain_text("Game over: Level 2 in seat ")


def test_an_own_ladder_gives_the_levels_and_names_no_folder():
    game, weights = make_game("omega", size=4), expert_file("expert", make_game("omega"))
    rungs = (Rung("greedy", 0), Rung(str(weights), 900, enter(weights).weights))
    roster = Roster(own_ladders=[Ladder("mine", game, 2, rungs, 10, 0)])
    assert roster.home_game == game
    assert roster.levels_for(game) == [("greedy", 0), ("mine level 2", 900)]
    assert roster.act("mine level 2", Position(game), 0) in range(game.cells)
    assert roster.levels_for(make_game("omega"))[-1] == (RUNGS[-1].agent, RUNGS[-1].rating)


def test_two_own_ladders_of_one_name_keep_their_own_levels():
    def own(players):
        game = make_game("omega", size=4, players=players)
        weights = expert_file("expert", game)
        return Ladder("mine", game, 2, (Rung(str(weights), 900, enter(weights).weights),), 10, 0)

    roster = Roster(own_ladders=[own(2), own(3)])
    for ladder in own(2), own(3):
        assert roster.levels_for(ladder.game) == [(f"{ladder.label} level 1", 900)]


@pytest.mark.parametrize(
    ("agent", "button", "rating"),
    [
        ("heuristic", "Level up", 1248),
        ("heuristic", "Level down", 1055),
        ("expert", "Level up", 2358),
    ],
)
def test_a_named_agent_has_the_levels_next_to_its_rating(tab, agent, button, rating):
    """On the nearest ladder, `heuristic` rates 1182 and `expert` 2310."""
    tab.start(size="2")
    tab.seat(2, agent)
    finish(tab)
    tab.page.get_by_role("button", name=button).click()
    tab.settle()
    assert tab.seats()[1] == next(rung.agent for rung in RUNGS if rung.rating == rating)
