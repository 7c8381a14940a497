"""How games and numbers are written."""

from omega_env.core.game import Game

percent = "{:.0%}".format
signed = "{:+z.0f}".format


def describe_game(game: Game) -> str:
    """As `Omega (size 5, hexagon, players 2)`."""
    parts = []
    for option, value in game.options.items():
        if option == "board_map":
            parts.append(f"a drawn board of {game.cells} cells")
        elif isinstance(value, str):
            parts.append(value)
        elif value is not False:
            parts.append(option.replace("_", " ") + ("" if value is True else f" {value}"))
    return f"{game.title} ({', '.join(parts)})"


def percent_span(low: float, high: float) -> str:
    return f"{low:.1%} to {high:.1%}"


def short_number(number: float) -> str:
    """As `4,096`, `250k` or `1.25M`."""
    if number >= 999_500:
        return f"{round(number / 1e6, 2):,g}M"
    return f"{round(number / 1e3, 1):g}k" if number >= 10_000 else f"{number:,g}"
