"""Omega in words."""

from omega_env.core.commentary import Commentary, Rule
from omega_env.core.game import Game
from omega_env.core.position import Position
from omega_env.plurals import counted

_PIE_RULE = Rule(
    "Pie rule",
    "In place of their first turn, the second player may swap: they take over white, and the "
    "first player goes on as black. So it does not pay to make the first turn too good for white.",
)


class OmegaCommentary(Commentary):
    margin = (
        "the natural logarithm of a player's score over the best other score, "
        "so +0.69 means twice as many points"
    )

    def rules(self, game: Game) -> list[Rule]:
        colours = _listed([colour.name for colour in game.colours])
        return [
            Rule(
                "Your colour",
                f"The players own {colours}, in turn order. Every stone of your colour counts for "
                "you, whoever placed it.",
            ),
            Rule(
                "Score",
                "Touching stones of one colour form a group, and your colour scores the product "
                "of its groups' sizes: groups of 4, 3 and 2 make 24. Groups of about three pay "
                "best.",
            ),
            Rule(
                "A turn",
                f"You place one stone of every colour: {colours}. Use your own to build, and the "
                "others to spoil, by joining an opponent's groups or by wasting a stone alone.",
            ),
            Rule("The end", _ending(game)),
            Rule("Winning", "The highest score wins. A tie goes to the colour that moves later."),
            *([_PIE_RULE] if game.options["pie_rule"] else []),
        ]

    def result(self, end: Position) -> str:
        game = end.game
        scores = game.colour_scores(end.row)
        names = [colour.name.capitalize() for colour in game.colours]
        best = max(scores)
        leaders = [name for name, score in zip(names, scores, strict=True) if score == best]
        if len(leaders) > 1:
            return (
                f"{_listed(leaders)} tie at {best:,}, "
                "and a tie goes to the colour that moves later."
            )
        second = sorted(scores)[-2]
        return f"{leaders[0]} scores {best:,} to {names[scores.index(second)]}'s {second:,}."

    def move(self, before: Position, action: int) -> str:
        if action < before.game.cells:
            return ""
        return "The second player swapped and now owns white. The first player goes on as black."


def _ending(game: Game) -> str:
    per_round = game.players**2
    if not (spare := game.cells % per_round):
        return "The game ends when the board is full."
    return (
        f"Everyone gets the same number of turns, and a round takes {per_round} cells. Play stops "
        f"when another round would not fit, which leaves {counted(spare, 'cell')} empty."
    )


def _listed(words: list[str]) -> str:
    return f"{', '.join(words[:-1])} and {words[-1]}"
