"""What the page offers to choose from, and what it starts with."""

import itertools
from collections.abc import Sequence
from typing import Any

from omega_env.agents.names import parse_name
from omega_env.core.game import Game
from omega_env.games import game_class, game_options, game_versions, make_game
from omega_env.web.roster import HUMAN, Roster


def describe_menu(first: Game, seats: Sequence[str], roster: Roster) -> dict[str, Any]:
    start, asked = exact_name(first), _unusual_options(first)
    names = [exact_name(game_class(name)) for name in game_versions()]
    return {
        "games": [_entry(name, asked if name == start else {}) for name in names],
        "human": HUMAN,
        "agents": roster.names,
        "descriptions": {name: parse_name(name).summary for name in roster.names},
        "start": {"game": start, "options": first.options, "seats": seats},
    }


def exact_name(game: Game | type[Game]) -> str:
    """The name by which a tab asks for this version of a game."""
    return f"{game.name}_v{game.version}" if game.version else game.name


def _entry(game: str, asked: dict[str, Any]) -> dict[str, Any]:
    """`combinations` lists the values that go together, which the game's constructor decides."""
    kind, choices = game_class(game), _choices(game, asked)
    names = [choice["name"] for choice in choices]
    every = itertools.product(*(choice["values"] for choice in choices))
    return {
        "name": game,
        "title": f"{kind.title} v{kind.version}" if kind.version else kind.title,
        "options": choices,
        "combinations": [
            values for values in every if _made(game, dict(zip(names, values, strict=True)))
        ],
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
        if _made(game.versioned_name, fewer) == game:
            options = fewer
    return options


def _made(game: str, options: dict[str, Any]) -> Game | None:
    try:
        return make_game(game, **options)
    except ValueError:  # an outside game need not raise our own kind
        return None
