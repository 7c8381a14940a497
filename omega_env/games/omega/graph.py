"""Omega for the `graph` network: the free cells are the nodes.

A gain is the change in the logarithm of a colour's score. Stored networks read these features,
so they never change.
"""

from typing import NamedTuple

import numpy as np

from omega_env.arrays import Array, Planes, Row
from omega_env.batching.rewards import COLOUR_SLOTS
from omega_env.compiling.dispatch import Rules
from omega_env.compiling.jit import inlined, scratch
from omega_env.core import graph
from omega_env.core.graph import ONE, clipped
from omega_env.core.row import BOARD, MAX_ACTIONS, MAX_PLAYERS, PLAYER, colour_of
from omega_env.games.omega.board import MAX_CELLS, NEIGHBOURS
from omega_env.games.omega.groups import find_groups, leading_colour
from omega_env.games.omega.layout import DUE, OMEGA, PLACED, SWAP_OPEN
from omega_env.games.omega.rules import may_swap

_OF_THE_CELL = (
    "free",
    "free neighbours",
    *(f"has {count} free neighbours" for count in range(3)),
    "parts its free neighbours",
    "log size of its free region",
    *(f"free region of {size}" for size in ("2", "3", "4 or 5")),
    "last round",
    "last round but one",
    "nearness to the end",
)
# What a stone of one colour would do on the cell.
_OF_A_STONE = (
    *(f"joined size {size}" for size in ("2", "3", "4", "5", "6 or more")),
    "log joined size",
    "gain",
    "merges",
    *(f"share of the room of groups of {size}" for size in ("1", "2", "3 or more")),
    *(f"last room of groups of {size}" for size in ("1", "2", "3 or more")),
    "least gain next door",
    "greatest gain next door",
    "worst other loss to its groups",
    "other losses to its groups",
    "log room afterwards",
    "no room afterwards",
    "worst gain afterwards",
    "second worst gain afterwards",
    "best gain afterwards",
    "losses afterwards",
    "sum of losses afterwards",
    "sum of losses averted",
)
_JOINED, _GAIN, _ROOM_SHARE, _LAST_ROOM, _NEXT_DOOR, _ELSEWHERE, _AFTERWARDS = (
    0,
    6,
    8,
    11,
    14,
    16,
    18,
)
_OF_THE_ROUND = (
    "one",
    *(f"{rounds} rounds left" for rounds in (1, 2, 3)),
    "share of free cells",
    "log stones to place",
    "spare cells",
    "swap open",
    "may swap",
    "end is near",
)
_OF_A_COLOUR = (
    "narrow lead",
    "is winning",
    "best gain",
    "second best gain",
    "worst gain",
    "second worst gain",
    "log cells that lose",
)
_CELL_PLANES, _STONE_PLANES = len(_OF_THE_CELL), len(_OF_A_STONE)
_ROUND_PLANES, _COLOUR_PLANES = len(_OF_THE_ROUND), len(_OF_A_COLOUR)

# Logarithms are whole numbers, so that every machine gives the same planes.
_FINE = 8  # bits below a plane's last
_LOG = np.round(np.log(np.maximum(np.arange(2 * MAX_ACTIONS), 1)) * (ONE << _FINE)).astype(np.int32)
_SHARE = ONE // np.maximum(np.arange(MAX_ACTIONS), 1).astype(np.uint16)
_ROUNDING = 4  # a loss no larger than this is the logarithms' own error
_HUGE = 2**24
_OUT_OF_THE_RACE = 3 * (ONE << _FINE) // 2  # behind the best rival
_NO_GROUP = MAX_CELLS  # of size 0
_PAIRS = MAX_ACTIONS * MAX_PLAYERS  # of a cell and a colour
_TOUCHED = 3  # the most groups of one colour that a cell can touch
_TOUCHES = _PAIRS * _TOUCHED
_LISTED = MAX_ACTIONS * 7


def omega_graph(players: int) -> graph.Graph:
    colours = range(1, players + 1)
    rivalry = ("threat", "threat that is due") if players > 2 else ()
    return graph.Graph(
        (*_OF_THE_CELL, *(f"{name} {colour}" for colour in colours for name in _OF_A_STONE)),
        (
            *(f"step {step} of the round" for step in range(players**2)),
            *(f"{name} {colour}" for colour in colours for name in rivalry),
        ),
        (
            *(f"standing {colour}" for colour in colours),
            *_OF_THE_ROUND,
            *(f"{name} {colour}" for colour in colours for name in _OF_A_COLOUR),
        ),
        NEIGHBOURS,
    )


class _Survey(NamedTuple):
    """A group goes by its first cell, and a pair is `cell * MAX_PLAYERS + colour - 1`."""

    group: Array  # by cell; free cells form groups too
    size: Array  # by group
    room: Array  # by group: how many free cells it touches
    room_start: Array  # by group: where `rooms` lists them
    rooms: Array
    touched: Array  # for each pair, the groups of that colour beside the cell
    joined: Array  # by pair: the size of the group that a stone there would be in
    gain: Array  # by pair


@inlined
def _byte(logarithm: int) -> int:
    return clipped(logarithm + (1 << _FINE - 1) >> _FINE)


@inlined
def _tally(size: int) -> int:
    """A group's size and, above sixteen bits, its logarithm, so that one sum adds up both."""
    return int(_LOG[size] << 16 | size)


@inlined
def _survey(rules: Rules, board: Row, free: Array, survey: _Survey) -> None:
    group, size, room, room_start, rooms, touched, joined, gain = survey
    find_groups(rules, board, group, size)
    size[_NO_GROUP] = room[_NO_GROUP] = room_start[_NO_GROUP] = 0
    for pair in range((rules.cells + 1) * MAX_PLAYERS):
        gain[pair] = 0
    listed = 0
    for cell in range(rules.cells):
        room[cell], room_start[cell] = 0, listed
        # A group of n stones touches at most 2n + 4 cells.
        listed += (2 * size[cell] + 4) * ((group[cell] == cell) & (board[cell] > 0))

    for cell in free:
        for pair in range(cell * MAX_PLAYERS, cell * MAX_PLAYERS + rules.players):
            joined[pair] = 1
            for slot in range(_TOUCHED):
                touched[pair * _TOUCHED + slot] = _NO_GROUP
        for side in range(6):
            neighbour = rules.neighbours[cell, side]
            if board[neighbour] > 0:
                pair, first = cell * MAX_PLAYERS + np.uint16(board[neighbour] - 1), group[neighbour]
                at = pair * _TOUCHED
                if (touched[at] != first) & (touched[at + 1] != first) & (touched[at + 2] != first):
                    touched[at + 2], touched[at + 1] = touched[at + 1], touched[at]
                    touched[at] = first
                    joined[pair] += size[first]
                    gain[pair] -= _LOG[size[first]]
                    rooms[room_start[first] + room[first]] = cell
                    room[first] += 1
        for pair in range(cell * MAX_PLAYERS, cell * MAX_PLAYERS + rules.players):
            gain[pair] += _LOG[joined[pair]]


@inlined
def _describe_cell(
    rules: Rules, board: Row, cell: int, survey: _Survey, rounds: int, out: Planes
) -> None:
    free = arcs = 0
    was_free = board[rules.neighbours[cell, 5]] == 0
    for side in range(6):
        is_free = board[rules.neighbours[cell, side]] == 0
        free += is_free
        arcs += is_free > was_free
        was_free = is_free
    region = survey.size[survey.group[cell]]
    out[0] = ONE
    out[1] = free * ONE // 4
    for count in range(3):
        out[2 + count] = ONE * (free == count)
    out[5] = ONE * (arcs > 1)
    out[6] = _byte(_LOG[region] // 4)
    out[7], out[8], out[9] = ONE * (region == 2), ONE * (region == 3), ONE * (region >> 1 == 2)
    out[10], out[11], out[12] = ONE * (rounds == 1), ONE * (rounds == 2), 4 * ONE // (rounds + 3)


@inlined
def _describe_stone(
    rules: Rules, board: Row, cell: int, shade: int, survey: _Survey, seen: Array, out: Planes
) -> None:
    """`shade` is the stone's colour less 1. `seen` is by cell, and holds the pairs done so far."""
    _, size, room, room_start, rooms, touched, joined, gain = survey
    pair = np.uint16(cell * MAX_PLAYERS + shade)
    own, at = joined[pair], pair * _TOUCHED
    if own > 1:
        out[_JOINED + min(own, 6) - 2], out[_JOINED + 5] = ONE, _byte(_LOG[own] // 2)
        out[_GAIN], out[_GAIN + 1] = _byte(gain[pair]), ONE * (touched[at + 1] != _NO_GROUP)

    # List the joined group's room: that of the groups which it takes in, then the cell's own.
    # Each entry's `shared` is the sum of the `_tally` of those groups that it touches.
    beside, shared = scratch(np.uint16, MAX_ACTIONS), scratch(np.int64, MAX_ACTIONS)
    count = worst = losses = 0
    seen[cell] = pair
    for slot in range(_TOUCHED):
        first = touched[at + slot]
        if first == _NO_GROUP:
            break
        kind, tally = min(size[first], 3) - 1, _tally(size[first])
        out[_ROOM_SHARE + kind] += _SHARE[room[first]]
        out[_LAST_ROOM + kind] += ONE * (room[first] == 1)
        for index in range(np.uint64(room[first])):
            other = rooms[room_start[first] + index]
            is_new, there = seen[other] != pair, gain[other * MAX_PLAYERS + shade]
            seen[other], beside[np.uint64(count)] = pair, other
            shared[other] = tally + shared[other] * (not is_new)
            count += is_new
            worst = min(worst, there * is_new)
            losses += is_new & (there < -_ROUNDING)
    out[_ELSEWHERE], out[_ELSEWHERE + 1] = _byte(worst), min(losses, 7) * (ONE // 2)

    least = greatest = 0
    for side in range(6):
        other = rules.neighbours[cell, side]
        there, is_new = gain[other * MAX_PLAYERS + shade], seen[other] != pair
        least, greatest = min(least, there), max(greatest, there)
        beside[np.uint64(count)] = other
        shared[other] *= not is_new
        count += (board[other] == 0) & is_new
    out[_NEXT_DOOR], out[_NEXT_DOOR + 1] = _byte(least), _byte(greatest)
    _describe_sequel(pair, beside, count, shared, survey, out)


@inlined
def _describe_sequel(
    pair: np.uint16, beside: Array, count: int, shared: Array, survey: _Survey, out: Planes
) -> None:
    """What one more stone of the colour would do on each cell `beside` the joined group."""
    own = survey.joined[pair]
    worst = second_worst = best = losses = lost = averted = 0
    for index in range(count):
        other = beside[index]
        other_pair = other * MAX_PLAYERS + pair % MAX_PLAYERS
        there, before = survey.joined[other_pair], survey.gain[other_pair]
        merged = np.uint16(own + there - shared[other])
        after = _LOG[merged] - _LOG[own] + before - _LOG[there] + (shared[other] >> 16)
        second_worst = min(second_worst, max(worst, after))
        worst, best = min(worst, after), max(best, after)
        losses += after < -_ROUNDING
        lost += min(after, 0)
        averted += max(min(after, 0) - before, 0)
    at = _AFTERWARDS
    out[at], out[at + 1] = _byte(_LOG[np.uint64(count + 1)] // 2), ONE * (count == 0)
    out[at + 2], out[at + 3], out[at + 4] = _byte(worst), _byte(second_worst), _byte(best)
    out[at + 5], out[at + 6], out[at + 7] = min(losses, 7) * (ONE // 2), _byte(lost), _byte(averted)


@inlined
def _rounds_left(rules: Rules, row: Row) -> int:
    steps = rules.players * rules.players
    return int((rules.stones - row[PLACED] + steps - 1) // steps)


@inlined
def _best_other(rules: Rules, scores: Array, colour: int) -> int:
    best = -_HUGE
    for other in range(1, rules.players + 1):
        best = max(best, scores[other] - _HUGE * (other == colour))
    return best


@inlined
def _describe_step(rules: Rules, row: Row, scores: Array, out: Planes) -> int:
    """Returns the number of planes."""
    players, own = rules.players, colour_of(rules, row, row[PLAYER])
    out[(own - 1) * players + row[DUE] - 1] = ONE
    if players == 2:
        return 4
    best = _best_other(rules, scores, own)
    for colour in range(1, players + 1):
        threat = max(0, ONE - ONE * (best - scores[colour]) // _OUT_OF_THE_RACE) * (colour != own)
        at = players * players + 2 * (colour - 1)
        out[at], out[at + 1] = threat, threat * (colour == row[DUE])
    return int(players * (players + 2))


@inlined
def _describe_round(rules: Rules, row: Row, free: int, out: Planes) -> None:
    to_place, rounds = rules.stones - row[PLACED], _rounds_left(rules, row)
    out[0] = ONE
    for left in range(1, 4):
        out[left] = ONE * (rounds == left)
    out[4], out[5] = ONE * free // rules.cells, _byte(_LOG[to_place] // 4)
    out[6] = clipped(ONE * (free - to_place) // (to_place + 2))
    out[7], out[8], out[9] = ONE * row[SWAP_OPEN], ONE * may_swap(row), 4 * ONE // (rounds + 3)


@inlined
def _describe_prospects(free: Array, shade: int, gain: Array, out: Planes) -> None:
    best = second_best = worst = second_worst = losses = 0
    for cell in free:
        there = gain[cell * MAX_PLAYERS + shade]
        best, second_best = max(best, there), max(second_best, min(best, there))
        worst, second_worst = min(worst, there), min(second_worst, max(worst, there))
        losses += there < -_ROUNDING
    out[0], out[1], out[2] = _byte(best), _byte(second_best), _byte(worst)
    out[3], out[4] = _byte(second_worst), _byte(_LOG[losses + 1] // 2)


@inlined
def _describe_position(rules: Rules, row: Row, free: Array, survey: _Survey, facts: Planes) -> None:
    board, players = row[BOARD:], rules.players
    scores, total = scratch(np.int64, COLOUR_SLOTS), 0
    for colour in range(players + 1):
        scores[colour] = 0
    for cell in range(rules.cells):
        score = _LOG[survey.size[cell]] * ((survey.group[cell] == cell) & (board[cell] > 0))
        scores[board[cell]] += score
        total += score
    winning = leading_colour(rules, board)

    facts = facts[_describe_step(rules, row, scores, facts) :]
    _describe_round(rules, row, len(free), facts[players:])
    for colour in range(1, players + 1):
        facts[colour - 1] = _byte(scores[colour] - total // players)
        lead = scores[colour] - _best_other(rules, scores, colour)
        out = facts[players + _ROUND_PLANES + (colour - 1) * _COLOUR_PLANES :]
        out[0], out[1] = max(-ONE, min(_byte(4 * lead), ONE)), ONE * (colour == winning)
        _describe_prospects(free, colour - 1, survey.gain, out[2:])


@OMEGA.implements(graph.describe_graph)
def describe_graph(rules: Rules, row: Row, planes: Planes, facts: Planes) -> None:
    board, rounds = row[BOARD:], _rounds_left(rules, row)
    free, seen = scratch(np.uint16, MAX_ACTIONS), scratch(np.uint16, MAX_ACTIONS)
    count = 0
    for cell in range(rules.cells + 1):  # with the entry that stands for no neighbour
        seen[cell], free[np.uint64(count)] = _PAIRS, cell
        count += board[cell] == 0
    survey = _Survey(
        scratch(np.uint16, MAX_ACTIONS),
        scratch(np.uint16, MAX_ACTIONS),
        scratch(np.uint16, MAX_ACTIONS),
        scratch(np.uint16, MAX_ACTIONS),
        scratch(np.uint16, _LISTED),
        scratch(np.uint16, _TOUCHES),
        scratch(np.uint16, _PAIRS),
        scratch(np.int32, _PAIRS),
    )
    _survey(rules, board, free[:count], survey)

    for cell in free[:count]:
        out = planes[rules.square_of[cell]]
        _describe_cell(rules, board, cell, survey, rounds, out)
        for shade in range(rules.players):
            first = _CELL_PLANES + shade * _STONE_PLANES
            _describe_stone(rules, board, cell, shade, survey, seen, out[first:])
    _describe_position(rules, row, free[:count], survey, facts)
