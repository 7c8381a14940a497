import argparse

import pytest

from omega_env import make_game
from omega_env.cli.arguments import add_game_arguments, game_from

RHOMBUS = make_game("omega", shape="rhombus", size=7, players=3)
GRID = make_game("oomw", shape="grid", size=5, columns=7)


@pytest.mark.parametrize(
    ("usual", "flags", "expected"),
    [
        (RHOMBUS, "--size 6", make_game("omega", shape="rhombus", size=6, players=3)),
        (RHOMBUS, "--shape rhombus", RHOMBUS),
        (RHOMBUS, "--shape hexagon", make_game("omega", players=3)),
        (RHOMBUS, "--board-map .........", make_game("omega", board_map="." * 9, players=3)),
        (make_game("omega", board_map="...."), "--size 4", make_game("omega", size=4)),
        (GRID, "--size 4", make_game("oomw", shape="grid", size=4)),
        (GRID, "--columns 4", make_game("oomw", shape="grid", size=5, columns=4)),
        (GRID, "--size 5", GRID),
        (GRID, "--game omega", make_game("omega")),
    ],
)
def test_a_trained_agents_game_fills_in_what_the_flags_omit(usual, flags, expected):
    parser = argparse.ArgumentParser()
    add_game_arguments(parser)
    assert game_from(parser.parse_args(flags.split()), usual) == expected
