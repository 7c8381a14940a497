"""Oomw's options, notation, picture and commentary."""

import math
import os
from collections.abc import Mapping
from typing import Any, ClassVar

import numpy as np

from omega_env._utils.arrays import Array, Row
from omega_env._utils.errors import InputError, one_of, unknown, whole_number
from omega_env._utils.text import counted
from omega_env.core import flow
from omega_env.core import row as slots
from omega_env.core.game import Commentary, Game, Rule, SearchStyle, grid_labels
from omega_env.core.grid import parse_map
from omega_env.core.position import Position
from omega_env.core.row import BOARD, MAX_SIDE, NOBODY, PLAYER, RECENT, STATUS, TO_MOVE, TO_ROLL
from omega_env.games.oomw import features
from omega_env.games.oomw import rules as oomw
from omega_env.games.oomw.graph import GRAPH
from omega_env.games.oomw.rules import BEADS, OPENING, ROLL, SUPPLY, TO_PLACE, TO_TAKE, TURNS
from omega_env.render.scene import Colour, Mark, Scene, Score

COLOURS = (Colour("black", "B", "#1d1f23"), Colour("gold", "G", "#e69f00"))
_LABEL_MARGIN = -0.85  # clear of the beads, and a whole line or two characters away in text
_REMOVE_ONE = 5  # the only roll that beads in hand cannot serve
_MOST_TURNS = 30_000  # a row counts in 16 bits


class OomwCommentary(Commentary):
    margin = "a player's number of fives less the opponent's"

    def rules(self, game: Game) -> list[Rule]:
        return [
            Rule(
                "A five",
                "Five of your beads in an X, as on a die: a centre and its four diagonal "
                "neighbours. Fives may share beads.",
            ),
            Rule("Start", f"Each player has {BEADS} beads. Both roll, and the higher goes first."),
            Rule("Roll 1", "Replace an opposing bead with yours, or place one if there is none."),
            Rule("2, 3, 4", "Place that many beads on empty spaces."),
            Rule("5", "Remove an opposing bead. It goes back to its owner's hand."),
            Rule("6", "Remove two opposing beads, or place two of yours."),
            Rule("Skipping", "Do as much of a roll as you can. If nothing, your turn is skipped."),
            Rule(
                "The end",
                "When the board is full, whoever has more fives wins, and equal counts draw. "
                f"After {counted(game.options['max_turns'], 'turn')}, play stops with no winner.",
            ),
        ]

    def task(self, position: Position) -> str:
        status = super().task(position)
        is_under_way = position.row[oomw.STEPS] and not position.is_over
        return status.replace(" bead", " more bead") if is_under_way else status

    def result(self, end: Position) -> str:
        if end.is_truncated:
            turns = counted(end.game.options["max_turns"], "turn")
            return f"The board is not full after {turns}, so nobody wins."
        fewer, more = sorted(end.scores())
        if end.winner is None:
            return f"The board is full, and each player has {counted(more, 'five')}."
        winner, loser = _titles(end, end.winner)
        return f"The board is full, and {winner} has {counted(more, 'five')} to {loser}'s {fewer}."

    def roll(self, before: Position, face: int, after: Position) -> str:
        roller, other = _titles(before, before.player)
        if before.row[TURNS] != OPENING:
            lack = (
                f"{other} has no bead to remove" if face == _REMOVE_ONE else "has no bead in hand"
            )
            return f"{roller} rolled {face} but {lack}, so the turn was skipped."
        if before.player == 0:
            return ""  # told together with the second player's roll
        if after.row[TURNS] == OPENING:
            return f"Both rolled {face} for the start, and rolled again."
        starter, _ = _titles(after, after.player)
        return (
            f"For the start, {other} rolled {before.row[ROLL]} and {roller} rolled {face}, "
            f"so {starter} goes first."
        )


def _titles(position: Position, player: int) -> tuple[str, str]:
    """This player's, then the opponent's."""
    game, row = position.game, position.row
    return game.title_of(row, player), game.title_of(row, 1 - player)


class Oomw(Game):
    """Two players place, remove and replace beads as a die says, to make fives in an X.

    The manual's page on Oomw describes the options.
    """

    name = "oomw"
    title = "Oomw"
    faces = oomw.FACES
    commentary = OomwCommentary()
    search_style = SearchStyle(exploration=0.04, rave_bias=None, heuristic_weight=0.15)
    menu: ClassVar[Mapping[str, tuple[Any, ...]]] = {
        "shape": tuple(oomw.DEFAULT_SIZE),
        "size": (None, 3, 4, 5, 6, 7, 8, 9),
    }
    fact_planes = features.FACT_PLANES
    feature_planes = features.FEATURE_PLANES
    graph = GRAPH

    def __init__(
        self,
        size: int | None = None,
        columns: int | None = None,
        shape: str = "staggered",
        board_map: str | os.PathLike[str] | None = None,
        max_turns: int = 500,
        players: int = 2,
    ) -> None:
        if not np.array_equal(players, 2):
            raise InputError(f"Oomw is for two players, not {players!r}")
        shaped: dict[str, Any]
        if board_map is None:
            default = oomw.DEFAULT_SIZE[one_of("shape", shape, oomw.DEFAULT_SIZE)]
            size = default if size is None else whole_number("size", size, 1, MAX_SIDE)
            columns = size if columns is None else whole_number("columns", columns, 1, MAX_SIDE)
            grid = oomw.make_grid(size, columns, shape)
            shaped = {"size": size, "columns": columns, "shape": shape}
        elif size is None and columns is None and np.array_equal(shape, "staggered"):
            grid = parse_map(board_map)
            shaped = {"board_map": grid.to_map()}
        else:
            raise InputError(
                "a board_map draws the whole board, so leave out size, columns and shape"
            )
        if len(grid) > oomw.MAX_SPACES:
            raise InputError(
                f"this board has {len(grid)} spaces, and the game's {oomw.MAX_SPACES} beads "
                f"could never fill more than {oomw.MAX_SPACES}"
            )
        self.fives = oomw.find_fives(grid)
        if not len(self.fives):
            raise InputError(
                "no five fits on this board: one needs a space with four diagonal neighbours"
            )
        self.fives.flags.writeable = False
        self.max_turns = whole_number("max_turns", max_turns, 1, _MOST_TURNS)
        super().__init__(
            oomw.OOMW,
            {**shaped, "max_turns": self.max_turns},
            grid,
            COLOURS,
            oomw.turns_and_flips(),
            max_turns=self.max_turns,
            five_count=len(self.fives),
            fives=self.fives,
        )

    def start(self) -> Row:
        row = self.row_with()
        row[SUPPLY : SUPPLY + 2] = BEADS
        row[TURNS] = OPENING
        row[STATUS] = TO_ROLL
        return row

    def arrange(self, board: Array, player: int = 0, roll: int | None = None, **turn: Any) -> Row:
        for key in turn:
            raise unknown("diagram option", key, ["player", "roll"])
        board = self.checked_board(board)
        row = self.row_with(board)
        for index, colour in enumerate(self.colours):
            beads = np.count_nonzero(board == index + 1)
            if beads > BEADS:
                raise InputError(
                    f"the diagram has {beads} {colour.name} beads; the set has {BEADS}"
                )
            row[SUPPLY + index] = BEADS - beads
        row[PLAYER] = whole_number("player", player, 0, 1)
        row[STATUS] = TO_ROLL
        if board.all():
            oomw.finish(self.rules, row)
        if roll is not None and row[STATUS] == TO_ROLL:
            face = whole_number("roll", roll, 1, self.faces)
            flow.roll_once(self.rules, row, face, np.zeros(1, np.uint64))
        return row

    def _marks(self, row: Row) -> tuple[Mark, ...]:
        colours = row[BOARD + self.fives]
        whole = (colours[:, 0] > 0) & np.all(colours == colours[:, :1], axis=1)
        return tuple(
            Mark(int(row[BOARD + five[0]]), tuple(five)) for five in self.fives[whole].tolist()
        )

    def colour_scores(self, row: Row) -> list[int]:
        owners = [mark.colour for mark in self._marks(self.checked_row(row))]
        return [owners.count(1), owners.count(2)]

    def illegal_reason(self, row: Row, action: int) -> str:
        colour = row[BOARD + action]
        content = f"it holds a {self.colours[colour - 1].name} bead" if colour else "it is empty"
        return f"{content}, and {self._task(row)}"

    def scene(self, row: Row) -> Scene:
        is_staggered = len({sum(square) % 2 for square in self.grid.cells}) == 1
        row, step = self.checked_row(row), math.sqrt(0.5) if is_staggered else 1.0  # between rows
        removed = any(space != NOBODY and not row[BOARD + space] for space in row[RECENT:PLAYER])
        is_moving = row[STATUS] == TO_MOVE
        return Scene(
            tile="circle",
            text_step=(step, step),
            colours=self.colours,
            cells=self.scene_cells(row, ((x * step, y * step) for y, x in self.grid.cells)),
            labels=grid_labels(self.grid, step, _LABEL_MARGIN),
            scores=tuple(
                Score(
                    player + 1, player, f"{row[SUPPLY + player]} in hand, {counted(fives, 'five')}"
                )
                for player, fives in enumerate(self.colour_scores(row))
            ),
            status=self.verdict(row) if row[STATUS] >= slots.FINISHED else self._task(row),
            due=int(row[PLAYER]) + 1 if is_moving and row[TO_PLACE] else 0,
            die=int(row[ROLL]) if is_moving else 0,
            marks=self._marks(row),
            remark="Out of my way!" if removed else "",
        )

    def _task(self, row: Row) -> str:
        mover = self.title_of(row, int(row[PLAYER]))
        if row[STATUS] == TO_ROLL:
            return f"{mover} to roll" + (" for the start" if row[TURNS] == OPENING else "")
        take = "replace" if row[ROLL] == oomw.REPLACE else "remove"
        tasks = ((take, row[TO_TAKE]), ("place", row[TO_PLACE]))
        choices = " or ".join(f"{verb} {counted(beads, 'bead')}" for verb, beads in tasks if beads)
        return f"{mover} rolled {row[ROLL]} and must {choices}"
