"""What the page offers to choose from, and what it starts with."""

from collections.abc import Sequence
from typing import Any

from omega_env.core.game import Game
from omega_env.errors import InputError
from omega_env.games import game_class, game_names, game_options, make_game
from omega_env.web.roster import DEFAULT_AGENT, HUMAN, Roster


def describe_menu(first: Game, seats: Sequence[str], roster: Roster) -> dict[str, Any]:
    asked = _unusual_options(first)
    return {
        "games": [
            {
                "name": name,
                "title": game_class(name).title,
                "options": _choices(name, asked if name == first.name else {}),
            }
            for name in game_names()
        ],
        "human": HUMAN,
        "agents": roster.names,
        "default_agent": DEFAULT_AGENT,
        "start": {"game": first.name, "options": first.options, "seats": seats},
    }


def _choices(game: str, asked: dict[str, Any]) -> list[dict[str, Any]]:
    """The game's own menu, widened to take in what the command line asked for."""
    menu, defaults = game_class(game).menu, game_options(game)
    choices = []
    for option in dict.fromkeys([*menu, *asked]):
        chosen = asked.get(option, defaults[option])
        values = list(dict.fromkeys([*menu.get(option, ()), defaults[option], chosen]))
        choices.append({"name": option, "values": values, "chosen": chosen})
    return choices


def _unusual_options(game: Game) -> dict[str, Any]:
    """Only those that matter: one that follows from the others would pin the menu down."""
    options = game.options
    for option in game.options:
        fewer = {key: value for key, value in options.items() if key != option}
        try:
            if make_game(game.name, **fewer) == game:
                options = fewer
        except InputError:
            continue
    return options
