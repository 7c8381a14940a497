"""The rules of Oomw. Player 0 is black, colour 1; player 1 is gold, colour 2."""

import numpy as np

from omega_env._utils.arrays import Array, Ints, Mask, Row
from omega_env.core import interface
from omega_env.core import row as slots
from omega_env.core.game import Layout
from omega_env.core.grid import Grid, Matrix
from omega_env.core.row import BOARD, FINISHED, OWN_SLOTS, PLAYER, STATUS, TO_MOVE, WINNER
from omega_env.jit import helper, inlined
from omega_env.jit.dispatch import Rules
from omega_env.jit.vectors import mark_either

BEADS = 24  # each player's supply
MAX_SPACES = 2 * BEADS
DEFAULT_SIZE = {"staggered": 9, "grid": 6}
FIVE = ((0, 0), (-1, -1), (-1, 1), (1, -1), (1, 1))


def make_grid(rows: int, columns: int, shape: str) -> Grid:
    squares = ((row, column) for row in range(rows) for column in range(columns))
    return Grid(square for square in squares if shape == "grid" or sum(square) % 2 == 0)


def find_fives(grid: Grid) -> Ints:
    """The spaces of each five, its centre first."""
    spaces = grid.neighbours(FIVE)
    return spaces[np.all(spaces < len(grid), axis=1)]


def turns_and_flips() -> list[Matrix]:
    """The eight symmetries of a square grid, the identity first."""
    signs = [(down, right) for down in (1, -1) for right in (1, -1)]
    return [((y, 0), (0, x)) for y, x in signs] + [((0, y), (x, 0)) for y, x in signs]


OOMW = Layout(
    "oomw",
    max_turns=np.int64,
    five_count=np.int64,
    fives=(np.uint16, (MAX_SPACES, 5)),
)

SUPPLY = OWN_SLOTS  # two slots: each player's beads off the board
ROLL = OWN_SLOTS + 2  # the roll being played; during the opening, black's
TO_PLACE = OWN_SLOTS + 3  # beads that the mover may still place
TO_TAKE = OWN_SLOTS + 4  # opposing beads that the mover may still remove or replace
TURNS = OWN_SLOTS + 5  # turns finished or skipped; OPENING until a player has won the start
STEPS = OWN_SLOTS + 6  # steps taken in this turn

OPENING = -1
FACES = 6
REPLACE = 1  # the roll that does

# What each roll asks for, by face. A 1 places instead when there is nothing to replace.
_PLACES = (0, 0, 2, 3, 4, 0, 2)
_TAKES = (0, 1, 0, 0, 0, 1, 2)
_NOTHING = -2  # a content that no space has


@inlined
def empty_spaces(rules: Rules, row: Row) -> int:
    return int(rules.cells - MAX_SPACES + row[SUPPLY] + row[SUPPLY + 1])


@inlined
def _choosable(row: Row) -> tuple[int, int]:
    """The two contents of a space that the mover may choose it for."""
    return 0 if row[TO_PLACE] else _NOTHING, 2 - row[PLAYER] if row[TO_TAKE] else _NOTHING


@OOMW.implements(interface.is_legal)
def is_legal(rules: Rules, row: Row, action: int) -> bool:
    empty, opposing = _choosable(row)
    return bool((row[BOARD + action] == empty) | (row[BOARD + action] == opposing))


@OOMW.implements(interface.mark_legal)
def mark_legal(rules: Rules, row: Row, mask: Mask) -> None:
    empty, opposing = _choosable(row)
    mark_either(row[BOARD : BOARD + rules.cells], empty, opposing, mask)


@inlined
def beads_in(rules: Rules, row: Row, five: int, colour: int) -> int:
    count = 0
    for corner in range(5):
        count += row[BOARD + rules.fives[five, corner]] == colour
    return count


@helper
def count_fives(rules: Rules, row: Row, colour: int) -> int:
    count = 0
    for five in range(rules.five_count):
        count += beads_in(rules, row, five, colour) == 5
    return count


@inlined
def _winner(rules: Rules, row: Row) -> int:
    black, gold = count_fives(rules, row, 1), count_fives(rules, row, 2)
    return slots.NOBODY if black == gold else int(gold > black)


@inlined
def finish(rules: Rules, row: Row) -> None:
    row[STATUS] = FINISHED
    row[WINNER] = _winner(rules, row)
    row[ROLL] = row[TO_PLACE] = row[TO_TAKE] = row[STEPS] = 0


@inlined
def _end_turn(rules: Rules, row: Row) -> None:
    row[TURNS] += 1
    row[PLAYER] = 1 - row[PLAYER]
    row[ROLL] = row[STEPS] = 0
    row[STATUS] = slots.TRUNCATED if row[TURNS] >= rules.max_turns else slots.TO_ROLL


@inlined
def _roll_for_start(row: Row, face: int) -> None:
    if row[PLAYER] == 0:
        row[ROLL] = face
        row[PLAYER] = 1
        return
    if face != row[ROLL]:
        row[TURNS] = 0
    row[PLAYER] = face > row[ROLL]
    row[ROLL] = 0


@inlined
def _beads_due(rules: Rules, row: Row, face: int, steps: int) -> tuple[int, int]:
    """How many beads a roll leaves to place, and to take, after this many steps of that kind."""
    supply = row[SUPPLY + row[PLAYER]]
    opposing = BEADS - row[SUPPLY + 1 - row[PLAYER]]
    places = _PLACES[face] + ((face == REPLACE) & (opposing == 0))
    takes = _TAKES[face] * ((face != REPLACE) | (supply > 0))
    return min(places - steps, supply, empty_spaces(rules, row)), min(takes - steps, opposing)


@OOMW.implements(interface.apply_roll)
def apply_roll(rules: Rules, row: Row, face: int) -> None:
    if row[TURNS] == OPENING:
        _roll_for_start(row, face)
        return
    row[TO_PLACE], row[TO_TAKE] = _beads_due(rules, row, face, 0)
    row[ROLL] = face
    row[STATUS] = TO_MOVE
    if row[TO_PLACE] + row[TO_TAKE] == 0:
        _end_turn(rules, row)


@OOMW.implements(interface.play)
def play(rules: Rules, row: Row, action: int) -> None:
    mover = row[PLAYER]
    takes = row[BOARD + action] != 0
    places = (not takes) | (row[ROLL] == REPLACE)
    slots.set_cell(rules, row, action, (mover + 1) * places)
    row[SUPPLY + mover] -= places
    row[SUPPLY + 1 - mover] += takes
    # Each step closes the other kind, which is how the first step of a 6 decides.
    row[TO_PLACE] = (row[TO_PLACE] - 1) * (not takes)
    row[TO_TAKE] = (row[TO_TAKE] - 1) * takes

    if row[STEPS] == 0:
        slots.forget_recent(row)
    row[slots.RECENT + row[STEPS]] = action
    row[STEPS] += 1

    if empty_spaces(rules, row) == 0:
        finish(rules, row)
    elif row[TO_PLACE] + row[TO_TAKE] == 0:
        _end_turn(rules, row)


@inlined
def _is_turn_possible(rules: Rules, row: Row) -> bool:
    """Whether the roll, after the steps taken, can leave these beads to place and to take."""
    face, steps, places, takes = row[ROLL], row[STEPS], row[TO_PLACE], row[TO_TAKE]
    if face < 1 or face > FACES or min(steps, places, takes) < 0 or places + takes == 0:
        return False
    left_to_place, left_to_take = _beads_due(rules, row, face, steps)
    if steps == 0:
        return bool((places == left_to_place) & (takes == left_to_take))
    is_placing = (places == left_to_place) & (takes == 0)
    return bool(is_placing | ((takes == left_to_take) & (places == 0)))


@OOMW.implements(interface.is_valid)
def is_valid(rules: Rules, row: Row) -> bool:
    status, turns = row[STATUS], row[TURNS]
    fits = (row[slots.FIRST_OWNER] == 0) & (row[STEPS + 1] == 0)
    for player in range(2):
        beads = slots.count_cells(rules, row, player + 1)
        fits &= (beads <= BEADS) & (row[SUPPLY + player] == BEADS - beads)
    fits &= (status == FINISHED) == (empty_spaces(rules, row) == 0)
    fits &= turns == rules.max_turns if status == slots.TRUNCATED else turns < rules.max_turns
    if not fits or turns < OPENING:
        return False
    if status == TO_MOVE or (status == slots.FORFEITED and row[TO_PLACE] + row[TO_TAKE] != 0):
        return turns != OPENING and _is_turn_possible(rules, row)

    is_idle = (row[TO_PLACE] | row[TO_TAKE] | row[STEPS]) == 0
    if turns == OPENING:
        has_rolled = row[PLAYER] == 1
        is_idle &= (row[ROLL] >= has_rolled) & (row[ROLL] <= FACES * has_rolled)
        return bool(is_idle & (empty_spaces(rules, row) == rules.cells))
    if status == FINISHED:
        is_idle &= row[WINNER] == _winner(rules, row)
    return bool(is_idle & (row[ROLL] == 0))


@OOMW.implements(interface.standings)
def standings(rules: Rules, row: Row, by_colour: Array) -> None:
    for colour in range(1, 3):
        by_colour[colour] = count_fives(rules, row, colour)
