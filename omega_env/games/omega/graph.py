"""Omega for the `graph` network. Stored networks read these features, so they never change.

The free cells are the nodes. For each colour, a node says what a stone there would join and gain,
and what a second stone beside the joined group would then gain, as `joins.py` works them out. The
names of the features call a group's liberties its room.
"""

from typing import Any

import numpy as np

from omega_env._utils.arrays import Array, Planes, Row
from omega_env.core import graph
from omega_env.core.graph import ONE, Features, clipped
from omega_env.core.row import BOARD, COLOUR_SLOTS, MAX_ACTIONS, PLAYER, colour_of
from omega_env.games.omega import joins
from omega_env.games.omega import rules as omega
from omega_env.games.omega.joins import FINE, LOG, NODE_ROWS
from omega_env.games.omega.rules import OMEGA
from omega_env.jit import inlined, scratch
from omega_env.jit.dispatch import Rules
from omega_env.jit.int_vectors import IntVector, load_ints, look_up, store_ints
from omega_env.jit.vectors import LANES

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

SHARE = ONE // np.maximum(np.arange(MAX_ACTIONS), 1).astype(np.int32)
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


@inlined
def _as_feature(logarithm: Any) -> Any:
    return clipped(logarithm + (1 << FINE - 1) >> FINE)


@inlined
def _put(block: Planes, feature: int, values: IntVector) -> None:
    store_ints(block, feature, 0, values)


@inlined
def _lay_out(rules: Rules, block: Planes, cells: Array, planes: Planes, at: int) -> None:
    """From a row for each feature to the planes of these cells, from plane `at` on."""
    for lane in range(len(cells)):
        out = planes[np.uint16(rules.square_of[np.uint16(cells[lane])]), at:]
        for feature in range(len(block)):
            out[feature] = block[feature, lane]


@inlined
def _describe_cells(nodes: Array, first: int, rounds: int, out: Planes) -> None:
    """For the block of nodes from `first`. `out` has a row for each feature."""
    free = arcs = 0
    was_free = joins.colour_beside(nodes, 5, first) == 0
    for side in range(6):
        is_free = joins.colour_beside(nodes, side, first) == 0
        free += is_free
        arcs += is_free > was_free
        was_free = is_free
    region = load_ints(nodes, joins.REGION, first)
    _put(out, _FREE, ONE)
    _put(out, _FREE_NEIGHBOURS, free * (ONE // 4))
    for count in range(3):
        _put(out, _HAS_FREE + count, ONE * (free == count))
    _put(out, _PARTS, ONE * (arcs > 1))
    _put(out, _LOG_REGION, _as_feature(look_up(LOG, region) >> 2))
    _put(out, _REGION_OF_2, ONE * (region == 2))
    _put(out, _REGION_OF_3, ONE * (region == 3))
    _put(out, _REGION_OF_4_OR_5, ONE * (region >> 1 == 2))
    _put(out, _LAST_ROUND, ONE * (rounds == 1))
    _put(out, _LAST_BUT_ONE, ONE * (rounds == 2))
    _put(out, _NEARNESS, 4 * ONE // (rounds + 3))


@inlined
def _describe_stones(nodes: Array, first: int, out: Planes) -> None:
    joined = load_ints(nodes, joins.JOINED, first)
    for size in range(2, 7):
        _put(out, _JOINED_2 + size - 2, ONE * (min(joined, 6) == size))
    _put(out, _LOG_JOINED, _as_feature(look_up(LOG, joined) >> 1))
    _put(out, _GAIN, _as_feature(load_ints(nodes, joins.GAIN, first)))
    _put(out, _MERGES, ONE * (load_ints(nodes, joins.SIZE + 1, first) > 0))
    for kind in range(len(SIZES)):
        share = last_room = 0
        for slot in range(joins.MOST_TOUCHED):
            is_of_kind = min(load_ints(nodes, joins.SIZE + slot, first), 3) == kind + 1
            liberties = load_ints(nodes, joins.LIBERTIES + slot, first) * is_of_kind
            share += look_up(SHARE, liberties) * is_of_kind
            last_room += ONE * (liberties == 1)
        _put(out, _ROOM_SHARE + kind, share)
        _put(out, _LAST_ROOM + kind, last_room)


@inlined
def _describe_room(
    rules: Rules, nodes: Array, count: int, marks: Array, first: int, out: Planes
) -> None:
    """The joined group's liberties: what a stone would gain on each, now and afterwards."""
    room = least = greatest = worst_elsewhere = losses_elsewhere = 0
    worst = second_worst = best = losses = lost = averted = 0
    others = scratch(np.uint16, MAX_ACTIONS)
    for other in others[: joins.list_near(nodes, count, first, others)]:
        is_next_door, is_elsewhere, after = joins.second_stone(rules, nodes, marks, first, other)
        is_liberty, before = is_next_door | is_elsewhere, nodes[joins.GAIN, other]
        room += is_liberty
        least, greatest = min(least, before * is_next_door), max(greatest, before * is_next_door)
        worst_elsewhere = min(worst_elsewhere, before * is_elsewhere)
        losses_elsewhere += is_elsewhere * (before < -ROUNDING)
        after = after * is_liberty
        second_worst = min(second_worst, max(worst, after))
        worst, best = min(worst, after), max(best, after)
        losses += after < -ROUNDING
        lost += min(after, 0)
        averted += max(min(after, 0) - before, 0) * is_liberty
    _put(out, _LEAST_NEXT_DOOR, _as_feature(least))
    _put(out, _MOST_NEXT_DOOR, _as_feature(greatest))
    _put(out, _WORST_ELSEWHERE, _as_feature(worst_elsewhere))
    _put(out, _LOSSES_ELSEWHERE, min(losses_elsewhere, 7) * (ONE // 2))
    _put(out, _LOG_ROOM_AFTER, _as_feature(look_up(LOG, room + 1) >> 1))
    _put(out, _NO_ROOM_AFTER, ONE * (room == 0))
    _put(out, _WORST_AFTER, _as_feature(worst))
    _put(out, _SECOND_WORST_AFTER, _as_feature(second_worst))
    _put(out, _BEST_AFTER, _as_feature(best))
    _put(out, _LOSSES_AFTER, min(losses, 7) * (ONE // 2))
    _put(out, _LOST_AFTER, _as_feature(lost))
    _put(out, _AVERTED, _as_feature(averted))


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
def _describe_prospects(gains: Array, out: Planes) -> None:
    """The best and the worst gains on the board."""
    best = second_best = worst = second_worst = losses = 0
    for gain in gains:
        best, second_best = max(best, gain), max(second_best, min(best, gain))
        worst, second_worst = min(worst, gain), min(second_worst, max(worst, gain))
        losses += gain < -ROUNDING
    out[_BEST] = _as_feature(best)
    out[_SECOND_BEST] = _as_feature(second_best)
    out[_WORST] = _as_feature(worst)
    out[_SECOND_WORST] = _as_feature(second_worst)
    out[_LOG_LOSSES] = _as_feature(LOG[losses + 1] // 2)


@inlined
def _describe_position(rules: Rules, row: Row, free: int, stones: Array, facts: Planes) -> int:
    """Returns the first of the planes that are for each colour."""
    board, players, scores = row[BOARD:], rules.players, scratch(np.int64, COLOUR_SLOTS)
    total = 0
    for colour in range(1, players + 1):
        score = 0
        for cell in range(rules.cells):
            score += LOG[np.uint16(stones[cell])] * (board[cell] == colour)
        scores[colour] = score
        total += score

    standings = _describe_step(rules, row, scores, facts)
    _describe_round(rules, row, free, facts[standings + players :])
    by_colour = standings + players + _ROUND_PLANES
    for colour in range(1, players + 1):
        facts[standings + colour - 1] = _as_feature(scores[colour] - total // players)
        lead = scores[colour] - _best_other(rules, scores, colour)
        out = facts[by_colour + (colour - 1) * _COLOUR_PLANES :]
        out[_NARROW_LEAD] = max(-ONE, min(_as_feature(4 * lead), ONE))
        is_close = abs(lead) <= rules.cells  # each group's logarithm is rounded
        is_winning = colour == omega.leading_colour(rules, board) if is_close else lead > 0
        out[_IS_WINNING] = ONE * is_winning
    return int(by_colour)


@OMEGA.implements(graph.describe_graph)
def describe_graph(rules: Rules, row: Row, planes: Planes, facts: Planes) -> None:
    nodes = scratch(np.int32, NODE_ROWS, MAX_ACTIONS)
    marks = scratch(np.int32, MAX_ACTIONS, LANES)
    block = scratch(np.int8, _STONE_PLANES, LANES)
    stones = scratch(np.int32, MAX_ACTIONS)
    count = joins.find_nodes(rules, row[BOARD:], nodes, stones)
    cells = nodes[joins.CELL, :count]
    by_colour = facts[_describe_position(rules, row, count, stones, facts) :]
    for first in range(0, count, LANES):
        _describe_cells(nodes, first, _rounds_left(rules, row), block)
        _lay_out(rules, block[:_CELL_PLANES], cells[first : first + LANES], planes, 0)

    for cell in range(rules.cells + 1):
        store_ints(marks, cell, 0, 0)
    for colour in range(rules.players):
        joins.join(rules, nodes, count, stones, colour + 1)
        _describe_prospects(nodes[joins.GAIN, :count], by_colour[colour * _COLOUR_PLANES :])
        for first in range(0, count, LANES):
            joins.mark_touched(nodes, first, marks, True)
            _describe_stones(nodes, first, block)
            _describe_room(rules, nodes, count, marks, first, block)
            joins.mark_touched(nodes, first, marks, False)
            at = _CELL_PLANES + colour * _STONE_PLANES
            _lay_out(rules, block, cells[first : first + LANES], planes, at)
