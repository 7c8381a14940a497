"""Levels, which are the rungs of a ladder."""

import pytest
from playwright.sync_api import expect

from omega_env import Position, make_game
from omega_env.ladder import ladder_for
from omega_env.web.levels import levels_for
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
    tab.seat(2, "expert")
    expect(tab["#ending"]).to_be_hidden()
    for button, level in [("Try level 2", 2), ("Level up", 3), ("Rematch", 3), ("Level down", 2)]:
        finish(tab)
        tab.page.get_by_role("button", name=button).click()
        tab.settle()
        assert (tab.stones(), tab.seats()) == ([], ["human", RUNGS[level - 1].agent])
    expect(tab["#players :checked >> nth=1"]).to_have_text("Level 2")
    expect(tab["#earlier-games option:not([hidden])"]).to_have_count(4)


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
    levels, roster = levels_for(game), Roster()
    assert len(levels) > 2 and {level.rating for level in levels} == {None}
    position = (
        Position(game).play(0) if not game.faces else Position.from_moves(game, [], [2, 1, 2])
    )
    for level in levels[:2]:
        assert roster.act(level.agent, position, 0) in position.legal_actions()
    for level in levels[2:]:
        roster.check(level.agent, game)
