"""Omega's options, notation, picture and commentary."""

import math
import os
from collections.abc import Mapping
from typing import Any, ClassVar

import numpy as np

from omega_env._utils.arrays import Array, Row
from omega_env._utils.errors import InputError, true_or_false, unknown, whole_number
from omega_env._utils.text import counted
from omega_env.core.game import Commentary, Game, Rule, SearchStyle
from omega_env.core.grid import ROW_LETTERS, Grid
from omega_env.core.position import Position
from omega_env.core.row import BOARD, FIRST_OWNER, MAX_PLAYERS, PLAYER, STATUS, TO_MOVE
from omega_env.games.omega import features, rules
from omega_env.games.omega.graph import omega_graph
from omega_env.games.omega.rules import DUE, OMEGA, PLACED, SWAP_OPEN, group_sizes
from omega_env.render.scene import Colour, Label, Scene, Score

# The red and the blue are Okabe and Ito's, which colour-blind people can tell apart.
COLOURS = (
    Colour("white", "W", "#fafafa"),
    Colour("black", "B", "#1d1f23"),
    Colour("red", "R", "#d55e00"),
    Colour("blue", "U", "#56b4e9"),
)
ROW_HEIGHT = math.sqrt(3) / 2


def place(row: int, column: int) -> tuple[float, float]:
    return column - row / 2, row * ROW_HEIGHT


def labels(grid: Grid) -> tuple[Label, ...]:
    """A letter left of each row, and a number above the end of each slanting column."""
    first_column = dict(reversed(grid.cells))
    first_row = {column: row for row, column in reversed(grid.cells)}
    letters = {(row, column - 1): ROW_LETTERS[row] for row, column in first_column.items()}
    numbers = {}
    for column, row in first_row.items():
        above = row - 1
        while (above, column) in letters:
            above -= 1
        numbers[above, column] = str(column + 1)
    return tuple(Label(*place(*square), text) for square, text in (letters | numbers).items())


def product_text(sizes: list[int]) -> str:
    factors = [size for size in sizes if size > 1]
    total = f"{math.prod(factors):,}"
    return f"{' × '.join(map(str, factors))} = {total}" if len(factors) > 1 else total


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
        ending, per_round = "The game ends when the board is full.", game.players**2
        if spare := game.cells % per_round:
            ending = (
                f"Everyone gets the same number of turns, and a round takes {per_round} cells. "
                "Play stops when another round would not fit, which leaves "
                f"{counted(spare, 'cell')} empty."
            )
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
            Rule("The end", ending),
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
            tie = f"{_listed(leaders)} tie at {best:,}"
            return f"{tie}, and a tie goes to the colour that moves later."
        second = sorted(scores)[-2]
        return f"{leaders[0]} scores {best:,} to {names[scores.index(second)]}'s {second:,}."

    def move(self, before: Position, action: int) -> str:
        if action < before.game.cells:
            return ""
        return "The second player swapped and now owns white. The first player goes on as black."


def _listed(words: list[str]) -> str:
    return f"{', '.join(words[:-1])} and {words[-1]}"


class Omega(Game):
    """Each turn places one stone of every colour, and a score is the product of group sizes.

    The manual's page on Omega describes the options.
    """

    name = "omega"
    title = "Omega"
    fills_up = True
    fixed_order = True
    best_planes = "groups"
    commentary = OmegaCommentary()
    search_style = SearchStyle(exploration=0.0, rave_bias=0.0003, heuristic_weight=0.0)
    menu: ClassVar[Mapping[str, tuple[Any, ...]]] = {
        "shape": tuple(rules.LARGEST_SIZE),
        "size": tuple(range(2, 11)),
        "players": (2, 3, 4),
        "pie_rule": (False, True),
    }

    def __init__(
        self,
        size: int = rules.DEFAULT_SIZE,
        players: int = 2,
        pie_rule: bool = False,
        shape: str = rules.DEFAULT_SHAPE,
        board_map: str | os.PathLike[str] | None = None,
    ) -> None:
        grid = rules.make_grid(size, shape, board_map)
        players = whole_number("players", players, 2, MAX_PLAYERS)
        self.pie_rule = true_or_false("pie_rule", pie_rule)
        if self.pie_rule and players != 2:
            raise InputError(f"the pie rule is for two players, not {players}")
        self.stones = len(grid) // players**2 * players**2
        if not self.stones:
            raise InputError(
                f"one round of {players} players needs {players**2} cells, "
                f"and this board has {len(grid)}"
            )
        self.fact_planes = features.fact_planes(players)
        self.feature_planes = features.feature_planes(players)
        self.graph = omega_graph(players)
        drawn = board_map is not None
        shaped = {"board_map": grid.to_map()} if drawn else {"size": int(size), "shape": shape}
        super().__init__(
            OMEGA,
            {**shaped, "players": players, "pie_rule": self.pie_rule},
            grid,
            COLOURS[:players],
            rules.turns_and_flips(),
            extra_actions=("swap",) if self.pie_rule else (),
            stones=self.stones,
            neighbours=grid.neighbours(rules.NEIGHBOURS),
            links=grid.neighbours(rules.LINKS),
            by_patch=rules.cells_by_patch(grid),
        )

    def start(self) -> Row:
        row = self.row_with()
        row[DUE] = 1
        row[SWAP_OPEN] = self.pie_rule
        return row

    def arrange(self, board: Array, swapped: bool = False, **turn: Any) -> Row:
        for key in turn:
            raise unknown("diagram option", key, ["swapped"])
        board = self.checked_board(board)
        counts = np.bincount(board, minlength=self.players + 1)[1:].tolist()
        placed = sum(counts)
        turns, extra = divmod(placed, self.players)
        if counts != [turns + (colour < extra) for colour in range(self.players)]:
            found = ", ".join(f"{n} {c.name}" for n, c in zip(counts, self.colours, strict=True))
            raise InputError(f"colours are placed in turn, so no game has {found}")
        if placed > self.stones:
            raise InputError(f"the diagram has {placed} stones, but the game ends at {self.stones}")
        if true_or_false("swapped", swapped) and not (self.pie_rule and turns):
            raise InputError("a swap needs the pie rule and a finished first turn")

        row = self.row_with(board)
        row[PLACED] = placed
        row[DUE] = extra + 1
        row[FIRST_OWNER] = swapped
        row[PLAYER] = (turns + swapped) % self.players
        row[SWAP_OPEN] = self.pie_rule and not swapped and placed <= rules.FIRST_TURN
        rules.finish_if_full(self.rules, row)
        return row

    def _group_sizes(self, row: Row) -> list[list[int]]:
        return group_sizes(self.rules, self.checked_row(row), self.cells, self.players)

    def colour_scores(self, row: Row) -> list[int]:
        return [math.prod(sizes) for sizes in self._group_sizes(row)]

    def margin(self, score: int, best_other: int) -> float:
        return math.log(score) - math.log(best_other)

    def illegal_reason(self, row: Row, action: int) -> str:
        if action == self.cells:
            return "only the second player may swap, in place of their first turn"
        return f"it holds a {self.colours[row[BOARD + action] - 1].name} stone"

    def scene(self, row: Row) -> Scene:
        row = self.checked_row(row)
        due = int(row[DUE]) if row[STATUS] == TO_MOVE else 0
        task = f"{self.title_of(row, row[PLAYER])} to place a {self.colours[due - 1].name} stone"
        swap = ", or swap" if rules.may_swap(row) else ""
        return Scene(
            tile="hexagon",
            text_step=(1.0, ROW_HEIGHT),
            colours=self.colours,
            cells=self.scene_cells(row, (place(*square) for square in self.grid.cells)),
            labels=labels(self.grid),
            scores=tuple(
                Score(colour, self.owner_of(row, colour), product_text(sizes))
                for colour, sizes in enumerate(self._group_sizes(row), 1)
            ),
            status=task + swap if due else self.verdict(row),
            due=due,
        )
