"""Scenes for the tests of pictures."""

from omega_env import Dice, Position, make_agent, make_game


def scenes_of(name, agent="random", **options):
    """Every scene of one seeded game."""
    position, dice, player = Position(make_game(name, **options)), Dice(3), make_agent(agent, 1)
    while position.needs_roll:
        position.roll(dice=dice)
    scenes = [position.scene()]
    while not position.is_over:
        scenes.append(position.play(player.act(position), dice=dice).scene())
    return scenes
