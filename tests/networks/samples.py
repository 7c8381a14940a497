import numpy as np
import torch

from omega_env import Dice, Position, make_agent, make_game
from omega_env.networks.stored import Blueprint
from omega_training.models.model import Model

GAMES = [
    make_game("omega", size=4, pie_rule=True),
    make_game("omega", size=10),
    make_game("omega", size=6, shape="rhombus", players=3),
    make_game("omega", board_map="....#\n.....\n..#..\n#....", players=4),
    make_game("oomw"),
    make_game("oomw", shape="grid", size=5),
]


def some_positions(game, count):
    """Positions with a mover, evenly spread through one random game."""
    agent, dice, position, seen = make_agent("random", 0), Dice(0), Position(game), []
    while position.needs_roll:
        position.roll(dice=dice)
    while not position.is_over:
        seen.append(position.copy())
        position.play(agent.act(position), dice=dice)
    return [seen[index] for index in np.linspace(0, len(seen) - 1, count).astype(int)]


def some_rows(game, count):
    return np.array([position.row for position in some_positions(game, count)])


def model_of(game, width=48, hops=2, planes="graph", **options):
    """With weights large enough for every part to count."""
    torch.manual_seed(0)
    options |= {"width": width, "hops": hops}
    model = Model.build(game, Blueprint("graph", options, planes))
    with torch.no_grad():
        model.network.queries *= 20
        model.network.gains *= 10
        model.network.out *= 10
        if planes == "actions":
            model.network.extras.normal_(std=0.1)
        if planes == "groups":
            model.network.groups.normal_(std=0.1)
    return model
