"""Omega for the `graph` network. Stored networks read these features, so they never change.

The free cells are the nodes. For each colour, a node says what a stone there would join and gain,
and what a second stone beside the joined group would then gain. A gain is the change in the
logarithm of a colour's score. A group's liberties are the free cells beside it, which the names of
the features call its room.

`_find_joins` works out every stone's gain in one sweep, and the `_describe` functions read that.
The loops add and multiply flags in place of branching, since their branches cannot be predicted.
"""

from typing import NamedTuple

import numpy as np

from omega_env._utils.arrays import Array, Planes, Row
from omega_env.core import graph
from omega_env.core.graph import ONE, Features, clipped
from omega_env.core.row import BOARD, COLOUR_SLOTS, MAX_ACTIONS, MAX_PLAYERS, PLAYER, colour_of
from omega_env.games.omega import rules as omega
from omega_env.games.omega.rules import OMEGA
from omega_env.jit import inlined, scratch
from omega_env.jit.dispatch import Rules

_OF_THE_CELL = Features()
_FREE = _OF_THE_CELL.add("free")
_FREE_NEIGHBOURS = _OF_THE_CELL.add("free neighbours")
_HAS_FREE = _OF_THE_CELL.add_each(f"has {count} free neighbours" for count in range(3))
_PARTS = _OF_THE_CELL.add("parts its free neighbours")
_LOG_REGION = _OF_THE_CELL.add("log size of its free region")
_REGION_OF_2 = _OF_THE_CELL.add("free region of 2")
_REGION_OF_3 = _OF_THE_CELL.add("free region of 3")
_REGION_OF_4_OR_5 = _OF_THE_CELL.add("free region of 4 or 5")
_LAST_ROUND = _OF_THE_CELL.add("last round")
_LAST_BUT_ONE = _OF_THE_CELL.add("last round but one")
_NEARNESS = _OF_THE_CELL.add("nearness to the end")

# What a stone of one colour would do on the cell.
_OF_A_STONE = Features()
SIZES = "1", "2", "3 or more"
_JOINED_2 = _OF_A_STONE.add_each(f"joined size {size}" for size in (2, 3, 4, 5, "6 or more"))
_LOG_JOINED = _OF_A_STONE.add("log joined size")
_GAIN = _OF_A_STONE.add("gain")
_MERGES = _OF_A_STONE.add("merges")
_ROOM_SHARE = _OF_A_STONE.add_each(f"share of the room of groups of {size}" for size in SIZES)
_LAST_ROOM = _OF_A_STONE.add_each(f"last room of groups of {size}" for size in SIZES)
_LEAST_NEXT_DOOR = _OF_A_STONE.add("least gain next door")
_MOST_NEXT_DOOR = _OF_A_STONE.add("greatest gain next door")
_WORST_ELSEWHERE = _OF_A_STONE.add("worst other loss to its groups")
_LOSSES_ELSEWHERE = _OF_A_STONE.add("other losses to its groups")
_LOG_ROOM_AFTER = _OF_A_STONE.add("log room afterwards")
_NO_ROOM_AFTER = _OF_A_STONE.add("no room afterwards")
_WORST_AFTER = _OF_A_STONE.add("worst gain afterwards")
_SECOND_WORST_AFTER = _OF_A_STONE.add("second worst gain afterwards")
_BEST_AFTER = _OF_A_STONE.add("best gain afterwards")
_LOSSES_AFTER = _OF_A_STONE.add("losses afterwards")
_LOST_AFTER = _OF_A_STONE.add("sum of losses afterwards")
_AVERTED = _OF_A_STONE.add("sum of losses averted")

_OF_A_RIVAL = Features()  # with three or four players
_THREAT = _OF_A_RIVAL.add("threat")
_THREAT_IS_DUE = _OF_A_RIVAL.add("threat that is due")

_OF_THE_ROUND = Features()
_CONSTANT = _OF_THE_ROUND.add("one")
_ONE_ROUND_LEFT = _OF_THE_ROUND.add_each(f"{rounds} rounds left" for rounds in (1, 2, 3))
_FREE_SHARE = _OF_THE_ROUND.add("share of free cells")
_LOG_TO_PLACE = _OF_THE_ROUND.add("log stones to place")
_SPARE_CELLS = _OF_THE_ROUND.add("spare cells")
_SWAP_IS_OPEN = _OF_THE_ROUND.add("swap open")
_MAY_SWAP = _OF_THE_ROUND.add("may swap")
_END_IS_NEAR = _OF_THE_ROUND.add("end is near")

_OF_A_COLOUR = Features()
_NARROW_LEAD = _OF_A_COLOUR.add("narrow lead")
_IS_WINNING = _OF_A_COLOUR.add("is winning")
_BEST = _OF_A_COLOUR.add("best gain")
_SECOND_BEST = _OF_A_COLOUR.add("second best gain")
_WORST = _OF_A_COLOUR.add("worst gain")
_SECOND_WORST = _OF_A_COLOUR.add("second worst gain")
_LOG_LOSSES = _OF_A_COLOUR.add("log cells that lose")

_CELL_PLANES, _STONE_PLANES = len(_OF_THE_CELL.names), len(_OF_A_STONE.names)
_ROUND_PLANES, _COLOUR_PLANES = len(_OF_THE_ROUND.names), len(_OF_A_COLOUR.names)
_RIVAL_PLANES = len(_OF_A_RIVAL.names)

# Logarithms are whole numbers, so that every machine gives the same planes.
FINE = 8  # bits below a plane's last
LOG = np.round(np.log(np.maximum(np.arange(2 * MAX_ACTIONS), 1)) * (ONE << FINE)).astype(np.int32)

_NO_GROUP = omega.MAX_CELLS  # of size 0
_PAIRS = MAX_ACTIONS * MAX_PLAYERS  # of a cell and a colour
_TOUCHED = 3  # the most groups of one colour that a cell can touch
_TOUCHES = _PAIRS * _TOUCHED
_LIBERTIES = MAX_ACTIONS * 7

SHARE = ONE // np.maximum(np.arange(MAX_ACTIONS), 1).astype(np.uint16)
ROUNDING = 4  # a loss no larger than this is the logarithms' own error
_HUGE = 2**24
OUT_OF_THE_RACE = 3 * (ONE << FINE) // 2  # behind the best rival


def omega_graph(players: int) -> graph.Graph:
    return graph.Graph(
        cell_features=(*_OF_THE_CELL.names, *_OF_A_STONE.for_each_colour(players)),
        step_features=(
            *(f"step {step} of the round" for step in range(players**2)),
            *(_OF_A_RIVAL.for_each_colour(players) if players > 2 else ()),
        ),
        position_features=(
            *(f"standing {colour}" for colour in range(1, players + 1)),
            *_OF_THE_ROUND.names,
            *_OF_A_COLOUR.for_each_colour(players),
        ),
        offsets=omega.NEIGHBOURS,
        shows_recent=False,
    )


class _Joins(NamedTuple):
    """A group goes by its first cell, and a pair is `cell * MAX_PLAYERS + colour - 1`."""

    group: Array  # by cell; free cells form groups too
    size: Array  # by group
    liberty_count: Array  # by group: how many free cells it touches
    liberty_start: Array  # by group: where `liberties` lists them
    liberties: Array
    touched: Array  # for each pair, the groups of that colour beside the cell
    joined: Array  # by pair: the size of the group that a stone there would be in
    gain: Array  # by pair


@inlined
def _find_joins(rules: Rules, board: Row, free: Array, joins: _Joins) -> None:
    group, size, liberty_count, liberty_start, liberties, touched, joined, gain = joins
    omega.find_groups(rules, board, group, size)
    size[_NO_GROUP] = liberty_count[_NO_GROUP] = liberty_start[_NO_GROUP] = 0
    for pair in range((rules.cells + 1) * MAX_PLAYERS):
        gain[pair] = 0
    listed = 0
    for cell in range(rules.cells):
        liberty_count[cell], liberty_start[cell] = 0, listed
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
                    gain[pair] -= LOG[size[first]]
                    liberties[liberty_start[first] + liberty_count[first]] = cell
                    liberty_count[first] += 1
        for pair in range(cell * MAX_PLAYERS, cell * MAX_PLAYERS + rules.players):
            gain[pair] += LOG[joined[pair]]


@inlined
def _as_feature(logarithm: int) -> int:
    return clipped(logarithm + (1 << FINE - 1) >> FINE)


@inlined
def _size_and_log(size: int) -> int:
    """A group's size and, above sixteen bits, its logarithm, so that one sum adds up both."""
    return int(LOG[size] << 16 | size)


@inlined
def _describe_cell(
    rules: Rules, board: Row, cell: int, joins: _Joins, rounds: int, out: Planes
) -> None:
    free = arcs = 0
    was_free = board[rules.neighbours[cell, 5]] == 0
    for side in range(6):
        is_free = board[rules.neighbours[cell, side]] == 0
        free += is_free
        arcs += is_free > was_free
        was_free = is_free
    region = joins.size[joins.group[cell]]
    out[_FREE] = ONE
    out[_FREE_NEIGHBOURS] = free * ONE // 4
    for count in range(3):
        out[_HAS_FREE + count] = ONE * (free == count)
    out[_PARTS] = ONE * (arcs > 1)
    out[_LOG_REGION] = _as_feature(LOG[region] // 4)
    out[_REGION_OF_2] = ONE * (region == 2)
    out[_REGION_OF_3] = ONE * (region == 3)
    out[_REGION_OF_4_OR_5] = ONE * (region >> 1 == 2)
    out[_LAST_ROUND] = ONE * (rounds == 1)
    out[_LAST_BUT_ONE] = ONE * (rounds == 2)
    out[_NEARNESS] = 4 * ONE // (rounds + 3)


@inlined
def _describe_stone(
    rules: Rules, board: Row, cell: int, colour: int, joins: _Joins, seen: Array, out: Planes
) -> None:
    """`colour` counts from 0. `seen` is by cell, and holds the pairs done so far."""
    _, size, liberty_count, liberty_start, liberties, touched, joined, gain = joins
    pair = np.uint16(cell * MAX_PLAYERS + colour)
    own, at = joined[pair], pair * _TOUCHED
    if own > 1:
        out[_JOINED_2 + min(own, 6) - 2] = ONE
        out[_LOG_JOINED] = _as_feature(LOG[own] // 2)
        out[_GAIN] = _as_feature(gain[pair])
        out[_MERGES] = ONE * (touched[at + 1] != _NO_GROUP)

    # List the joined group's liberties: those of the groups which it takes in, then the cell's own.
    # Each entry's `shared` is the sum of the `_size_and_log` of those groups that it touches.
    around, shared = scratch(np.uint16, MAX_ACTIONS), scratch(np.int64, MAX_ACTIONS)
    count = worst = losses = 0
    seen[cell] = pair
    for slot in range(_TOUCHED):
        first = touched[at + slot]
        if first == _NO_GROUP:
            break
        kind, packed = min(size[first], 3) - 1, _size_and_log(size[first])
        out[_ROOM_SHARE + kind] += SHARE[liberty_count[first]]
        out[_LAST_ROOM + kind] += ONE * (liberty_count[first] == 1)
        for index in range(np.uint64(liberty_count[first])):
            other = liberties[liberty_start[first] + index]
            is_new, other_gain = seen[other] != pair, gain[other * MAX_PLAYERS + colour]
            seen[other], around[np.uint64(count)] = pair, other
            shared[other] = packed + shared[other] * (not is_new)
            count += is_new
            worst = min(worst, other_gain * is_new)
            losses += is_new & (other_gain < -ROUNDING)
    out[_WORST_ELSEWHERE] = _as_feature(worst)
    out[_LOSSES_ELSEWHERE] = min(losses, 7) * (ONE // 2)

    least = greatest = 0
    for side in range(6):
        other = rules.neighbours[cell, side]
        other_gain, is_new = gain[other * MAX_PLAYERS + colour], seen[other] != pair
        least, greatest = min(least, other_gain), max(greatest, other_gain)
        around[np.uint64(count)] = other
        shared[other] *= not is_new
        count += (board[other] == 0) & is_new
    out[_LEAST_NEXT_DOOR] = _as_feature(least)
    out[_MOST_NEXT_DOOR] = _as_feature(greatest)
    _describe_second_stone(pair, around, count, shared, joins, out)


@inlined
def _describe_second_stone(
    pair: np.uint16, around: Array, count: int, shared: Array, joins: _Joins, out: Planes
) -> None:
    """What one more stone of the colour would do on each cell beside the joined group."""
    own = joins.joined[pair]
    worst = second_worst = best = losses = lost = averted = 0
    for index in range(count):
        other = around[index]
        other_pair = other * MAX_PLAYERS + pair % MAX_PLAYERS
        other_size, before = joins.joined[other_pair], joins.gain[other_pair]
        merged = np.uint16(own + other_size - shared[other])
        after = LOG[merged] - LOG[own] + before - LOG[other_size] + (shared[other] >> 16)
        second_worst = min(second_worst, max(worst, after))
        worst, best = min(worst, after), max(best, after)
        losses += after < -ROUNDING
        lost += min(after, 0)
        averted += max(min(after, 0) - before, 0)
    out[_LOG_ROOM_AFTER] = _as_feature(LOG[np.uint64(count + 1)] // 2)
    out[_NO_ROOM_AFTER] = ONE * (count == 0)
    out[_WORST_AFTER] = _as_feature(worst)
    out[_SECOND_WORST_AFTER] = _as_feature(second_worst)
    out[_BEST_AFTER] = _as_feature(best)
    out[_LOSSES_AFTER] = min(losses, 7) * (ONE // 2)
    out[_LOST_AFTER] = _as_feature(lost)
    out[_AVERTED] = _as_feature(averted)


@inlined
def _rounds_left(rules: Rules, row: Row) -> int:
    steps = rules.players * rules.players
    return int((rules.stones - row[omega.PLACED] + steps - 1) // steps)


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
    steps = players * players
    out[(own - 1) * players + row[omega.DUE] - 1] = ONE
    if players == 2:
        return int(steps)
    best = _best_other(rules, scores, own)
    for colour in range(1, players + 1):
        threat = max(0, ONE - ONE * (best - scores[colour]) // OUT_OF_THE_RACE) * (colour != own)
        of_rival = out[steps + (colour - 1) * _RIVAL_PLANES :]
        of_rival[_THREAT] = threat
        of_rival[_THREAT_IS_DUE] = threat * (colour == row[omega.DUE])
    return int(steps + players * _RIVAL_PLANES)


@inlined
def _describe_round(rules: Rules, row: Row, free: int, out: Planes) -> None:
    to_place, rounds = rules.stones - row[omega.PLACED], _rounds_left(rules, row)
    out[_CONSTANT] = ONE
    for left in range(1, 4):
        out[_ONE_ROUND_LEFT + left - 1] = ONE * (rounds == left)
    out[_FREE_SHARE] = ONE * free // rules.cells
    out[_LOG_TO_PLACE] = _as_feature(LOG[to_place] // 4)
    out[_SPARE_CELLS] = clipped(ONE * (free - to_place) // (to_place + 2))
    out[_SWAP_IS_OPEN] = ONE * row[omega.SWAP_OPEN]
    out[_MAY_SWAP] = ONE * omega.may_swap(row)
    out[_END_IS_NEAR] = 4 * ONE // (rounds + 3)


@inlined
def _describe_prospects(free: Array, colour: int, gain: Array, out: Planes) -> None:
    """The best and the worst gains on the board. `colour` counts from 0."""
    best = second_best = worst = second_worst = losses = 0
    for cell in free:
        other_gain = gain[cell * MAX_PLAYERS + colour]
        best, second_best = max(best, other_gain), max(second_best, min(best, other_gain))
        worst, second_worst = min(worst, other_gain), min(second_worst, max(worst, other_gain))
        losses += other_gain < -ROUNDING
    out[_BEST] = _as_feature(best)
    out[_SECOND_BEST] = _as_feature(second_best)
    out[_WORST] = _as_feature(worst)
    out[_SECOND_WORST] = _as_feature(second_worst)
    out[_LOG_LOSSES] = _as_feature(LOG[losses + 1] // 2)


@inlined
def _describe_position(rules: Rules, row: Row, free: Array, joins: _Joins, facts: Planes) -> None:
    board, players = row[BOARD:], rules.players
    scores, total = scratch(np.int64, COLOUR_SLOTS), 0
    for colour in range(players + 1):
        scores[colour] = 0
    for cell in range(rules.cells):
        score = LOG[joins.size[cell]] * ((joins.group[cell] == cell) & (board[cell] > 0))
        scores[board[cell]] += score
        total += score
    winning = omega.leading_colour(rules, board)

    facts = facts[_describe_step(rules, row, scores, facts) :]
    _describe_round(rules, row, len(free), facts[players:])
    for colour in range(1, players + 1):
        facts[colour - 1] = _as_feature(scores[colour] - total // players)
        lead = scores[colour] - _best_other(rules, scores, colour)
        out = facts[players + _ROUND_PLANES + (colour - 1) * _COLOUR_PLANES :]
        out[_NARROW_LEAD] = max(-ONE, min(_as_feature(4 * lead), ONE))
        out[_IS_WINNING] = ONE * (colour == winning)
        _describe_prospects(free, colour - 1, joins.gain, out)


@OMEGA.implements(graph.describe_graph)
def describe_graph(rules: Rules, row: Row, planes: Planes, facts: Planes) -> None:
    board, rounds = row[BOARD:], _rounds_left(rules, row)
    free, seen = scratch(np.uint16, MAX_ACTIONS), scratch(np.uint16, MAX_ACTIONS)
    count = 0
    for cell in range(rules.cells + 1):  # with the entry that stands for no neighbour
        seen[cell], free[np.uint64(count)] = _PAIRS, cell
        count += board[cell] == 0
    joins = _Joins(
        group=scratch(np.uint16, MAX_ACTIONS),
        size=scratch(np.uint16, MAX_ACTIONS),
        liberty_count=scratch(np.uint16, MAX_ACTIONS),
        liberty_start=scratch(np.uint16, MAX_ACTIONS),
        liberties=scratch(np.uint16, _LIBERTIES),
        touched=scratch(np.uint16, _TOUCHES),
        joined=scratch(np.uint16, _PAIRS),
        gain=scratch(np.int32, _PAIRS),
    )
    _find_joins(rules, board, free[:count], joins)

    for cell in free[:count]:
        out = planes[rules.square_of[cell]]
        _describe_cell(rules, board, cell, joins, rounds, out)
        for colour in range(rules.players):
            first = _CELL_PLANES + colour * _STONE_PLANES
            _describe_stone(rules, board, cell, colour, joins, seen, out[first:])
    _describe_position(rules, row, free[:count], joins, facts)
