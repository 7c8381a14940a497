"""Random games with every position kept, played so that a broken game cannot crash or hang."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from omega_env._utils.arrays import Row, Rows
from omega_env.core import flow
from omega_env.core.game import Game
from omega_env.core.position import trusted_position
from omega_env.core.row import (
    BOARD,
    FINISHED,
    NOBODY,
    OWN_SLOTS,
    STATUS,
    TO_MOVE,
    TO_ROLL,
)

_MOST_STEPS = 200_000
_NO_DICE = np.zeros(1, np.uint64)


class ContractError(AssertionError):
    """A game breaks the contract. The message says how, and after which steps."""


class Step(NamedTuple):
    number: int  # an action, or the face of a roll
    is_roll: bool = False


class Trace(NamedTuple):
    game: Game
    steps: list[Step]
    rows: Rows  # before each step, and after the last

    def require(self, holds: object, promise: str, after: int | None = None) -> None:
        """Raise unless `holds`, naming the position that `after` steps lead to, or the last."""
        if not holds:
            raise ContractError(f"{self.game!r}: {promise} ({_whereabouts(self, after)})")

    def moving(self) -> list[int]:
        """The indices of the rows in which someone is to move."""
        return [index for index, step in enumerate(self.steps) if not step.is_roll]


def _whereabouts(trace: Trace, after: int | None) -> str:
    steps = trace.steps[:after]
    moves = " ".join(trace.game.action_names[step.number] for step in steps if not step.is_roll)
    rolls = [step.number for step in steps if step.is_roll]
    if not steps:
        return "at the start"
    return f"after the moves {moves!r}" + (f" with the rolls {rolls}" if rolls else "")


def random_trace(game: Game, rng: np.random.Generator) -> Trace:
    steps: list[Step] = []
    row = game.start()
    rows, trace = [], Trace(game, steps, np.empty((0, 0), np.int16))
    is_row = isinstance(row, np.ndarray) and row.dtype == "i2" and row.shape == (game.row_length,)
    trace.require(is_row, "start() must return a row that row_with() has made")
    trace.require(not np.shares_memory(row, game.start()), "start() must return a new row")
    while True:
        if flow.first_invalid(game.rules, row[None]) != NOBODY:
            trace.require(False, _fault_in(game, row))
        rows.append(row.copy())
        if row[STATUS] >= FINISHED:
            return trace._replace(rows=np.array(rows))
        if len(steps) == _MOST_STEPS:
            raise ContractError(
                f"{game!r}: a random game had not ended after {_MOST_STEPS:,} steps; "
                "set STATUS to TRUNCATED at a limit"
            )
        if row[STATUS] == TO_ROLL:
            steps.append(Step(int(rng.integers(game.faces)) + 1, is_roll=True))
        else:
            legal = trusted_position(game, row).legal_actions()
            trace.require(legal, "the mover has no legal action; end the game, or offer a pass")
            steps.append(Step(int(rng.choice(legal))))
        trace.require(_take(game, row, steps[-1]), "mark_legal allows what is_legal forbids")


def replay(game: Game, steps: Iterable[Step]) -> Trace | None:
    """The trace of these steps, or None if one of them is not allowed."""
    row, taken = game.start(), list(steps)
    rows = [row.copy()]
    for step in taken:
        if not _take(game, row, step):
            return None
        rows.append(row.copy())
    return Trace(game, taken, np.array(rows))


def _take(game: Game, row: Row, step: Step) -> bool:
    if not step.is_roll:
        return flow.try_checked_step(game.rules, row, step.number) >= 0
    if row[STATUS] != TO_ROLL:
        return False
    flow.roll_once(game.rules, row, step.number, _NO_DICE)
    return True


def _fault_in(game: Game, row: Row) -> str:
    """Why a row that the game itself has made is no position."""
    board = row[BOARD : BOARD + game.cells]
    if board.min() < 0 or board.max() > game.players:
        return f"a cell must hold 0, or a colour from 1 to {game.players}"
    if not np.array_equal(row[BOARD:], game.row_with(board)[BOARD:]):
        return "the board by cells and the board by squares differ; write cells with set_cell"
    if row[STATUS] == TO_ROLL and not game.faces:
        return "STATUS is TO_ROLL, but the game's `faces` is 0"
    if row[STATUS] == TO_MOVE and not trusted_position(game, row).legal_actions():
        return "the mover has no legal action; end the game, or offer a pass"
    return (
        f"the header {row[:OWN_SLOTS].tolist()} is out of range, or has a WINNER before the game "
        f"has FINISHED, or is_valid refuses it with the slots {row[OWN_SLOTS:BOARD].tolist()}"
    )
