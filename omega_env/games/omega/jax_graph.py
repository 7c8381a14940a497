"""The features of `graph.py` again, as array expressions for JAX.

An array by cell has the cells last. One by pair of cells has the other cell first, and a feature
reduces over that axis.
"""

import functools
from collections.abc import Callable, Iterable
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from omega_env.core.graph import LIMIT, ONE
from omega_env.core.jax_rules import CellGroups, Features, beside, by_colour, look_up, sharded_like
from omega_env.games.omega import graph, joins
from omega_env.games.omega.game import Omega
from omega_env.games.omega.rules import NEIGHBOURS

_NO_GROUP = -1


class _Stones(NamedTuple):
    """What a stone of one colour would join on each free cell."""

    touched: Array  # (3, cells): the groups, each once
    sizes: Array  # (3, cells): theirs, or 0
    logs: Array  # (3, cells): of those sizes
    joined: Array  # the size of the group that it would be in
    log_joined: Array
    gain: Array


def _log(size: Array) -> Array:
    table = jnp.asarray(sharded_like(size, joins.LOG))
    return table.at[size].get(mode="clip", wrap_negative_indices=False)


def _as_feature(logarithm: Array) -> Array:
    return ((logarithm + (1 << joins.FINE - 1)) >> joins.FINE).clip(-LIMIT, LIMIT)


def _total(terms: Iterable[Array]) -> Array:
    """The sum over a short first axis as plain additions, which XLA vectorises on a CPU."""
    return sum(terms, start=jnp.int32(0))


def _reduce(terms: dict[str, tuple[Callable[[Array, Array], Array], Array]]) -> Features:
    """Each array reduced over its first axis by its function, starting from 0.

    They share one pass, so that a CPU stores no array by pair.
    """

    def combine(one: Features, other: Features) -> Features:
        return {key: function(one[key], other[key]) for key, (function, _) in terms.items()}

    arrays = {key: array.astype(jnp.int32) for key, (_, array) in terms.items()}
    reduced: Features = jax.lax.reduce(arrays, dict.fromkeys(terms, np.int32(0)), combine, (0,))
    return reduced


def _runner_up(choose: Callable[[Array, Array], Array], values: Array, first: Array) -> Array:
    """The next that `choose` picks after `first`, over the first axis and two zeros."""
    found = _reduce(
        {"ties": (jnp.add, values == first), "next": (choose, values * (values != first))}
    )
    return jnp.where(found["ties"] > 1, first, found["next"])


def cell_features(game: Omega, board: Array, groups: CellGroups, rounds: Array) -> Features:
    """What is the same for every colour."""
    is_free = beside(game, NEIGHBOURS, board == 0, False)
    free, region = _total(is_free), groups.size
    arcs = _total(is_free & ~jnp.roll(is_free, 1, axis=0))
    return {
        "free": board == 0,
        "free neighbours": free * ONE // 4,
        **{f"has {count} free neighbours": free == count for count in range(3)},
        "parts its free neighbours": arcs > 1,
        "log size of its free region": _as_feature(_log(region) // 4),
        "free region of 2": region == 2,
        "free region of 3": region == 3,
        "free region of 4 or 5": (region == 4) | (region == 5),
        "last round": rounds == 1,
        "last round but one": rounds == 2,
        "nearness to the end": 4 * ONE // (rounds + 3),
    }


def _touched(game: Omega, is_own: Array, is_free: Array, groups: CellGroups) -> tuple[Array, Array]:
    """(3, cells): the groups of one colour that each free cell touches, and their sizes."""
    around = beside(game, NEIGHBOURS, jnp.where(is_own, groups.first, _NO_GROUP), _NO_GROUP)
    sizes = beside(game, NEIGHBOURS, groups.size * is_own, 0)
    # Two neighbours in a row touch each other, so each such pair holds one group at most.
    first, second, third = touched = jnp.maximum(around[::2], around[1::2])
    is_new = is_free & jnp.stack([is_free, second != first, (third != first) & (third != second)])
    sizes = jnp.maximum(sizes[::2], sizes[1::2]) * is_new
    touched, sizes = jax.lax.optimization_barrier((jnp.where(is_new, touched, _NO_GROUP), sizes))
    return touched, sizes


def stone_features(
    game: Omega, board: Array, groups: CellGroups, colour: Array
) -> tuple[Features, Features]:
    """What a stone of one colour would do on each free cell, and the best and worst of that."""
    touched, sizes = _touched(game, board == colour, board == 0, groups)
    joined, logs = 1 + _total(sizes), _log(sizes)
    stones = jax.lax.optimization_barrier(  # stored, and not worked out again for each pair
        _Stones(touched, sizes, logs, joined, _log(joined), _log(joined) - _total(logs))
    )
    _, sizes, _, joined, log_joined, gain = stones
    shares, is_elsewhere, is_liberty, after = _second_stones(game, stones, board == 0)
    before = gain[:, None]
    over_others = _reduce(
        {
            **{f"liberties {slot}": (jnp.add, flags) for slot, flags in enumerate(shares)},
            "room": (jnp.add, is_liberty),
            "losses elsewhere": (jnp.add, is_elsewhere & _loses(before)),
            "worst elsewhere": (jnp.minimum, is_elsewhere * before),
            "worst": (jnp.minimum, after),
            "best": (jnp.maximum, after),
            "losses": (jnp.add, _loses(after)),
            "lost": (jnp.add, jnp.minimum(after, 0)),
            "averted": (jnp.add, is_liberty * jnp.maximum(jnp.minimum(after, 0) - before, 0)),
        }
    )
    # Working the pairs out again is quicker than storing them.
    again, found = jax.lax.optimization_barrier((stones, over_others))
    second_worst = _runner_up(
        jnp.minimum, _second_stones(game, again, board == 0)[-1], found["worst"]
    )

    liberties = jnp.stack([found[f"liberties {slot}"] for slot in range(len(sizes))])
    kinds = dict(zip(graph.SIZES, (sizes == 1, sizes == 2, sizes >= 3), strict=True))
    share, is_last = look_up(graph.SHARE, liberties), liberties == 1
    next_door = list(beside(game, NEIGHBOURS, gain, 0))
    of_cells = {
        **{f"joined size {size}": joined == size for size in (2, 3, 4, 5)},
        "joined size 6 or more": joined >= 6,
        "log joined size": _as_feature(log_joined // 2),
        "gain": _as_feature(gain),
        "merges": _total(sizes > 0) > 1,
        **{f"share of the room of groups of {n}": _total(of * share) for n, of in kinds.items()},
        **{f"last room of groups of {n}": ONE * _total(of & is_last) for n, of in kinds.items()},
        "least gain next door": _as_feature(functools.reduce(jnp.minimum, next_door, 0)),
        "greatest gain next door": _as_feature(functools.reduce(jnp.maximum, next_door, 0)),
        "worst other loss to its groups": _as_feature(found["worst elsewhere"]),
        "other losses to its groups": found["losses elsewhere"].clip(max=7) * (ONE // 2),
        "log room afterwards": _as_feature(_log(found["room"] + 1) // 2),
        "no room afterwards": found["room"] == 0,
        "worst gain afterwards": _as_feature(found["worst"]),
        "second worst gain afterwards": _as_feature(second_worst),
        "best gain afterwards": _as_feature(found["best"]),
        "losses afterwards": found["losses"].clip(max=7) * (ONE // 2),
        "sum of losses afterwards": _as_feature(found["lost"]),
        "sum of losses averted": _as_feature(found["averted"]),
    }
    best, worst = gain.max(initial=0), gain.min(initial=0)
    of_the_board = {
        "best gain": _as_feature(best),
        "second best gain": _as_feature(_runner_up(jnp.maximum, gain, best)),
        "worst gain": _as_feature(worst),
        "second worst gain": _as_feature(_runner_up(jnp.minimum, gain, worst)),
        "log cells that lose": _as_feature(_log(_loses(gain).sum(dtype=jnp.int32) + 1) // 2),
    }
    return of_cells, of_the_board


def _second_stones(
    game: Omega, own: _Stones, is_free: Array
) -> tuple[list[Array], Array, Array, Array]:
    """By pair, for a stone on a cell and a second on the other.

    Returns:
        For each group that the cell touches, whether the other does too; whether it touches any;
        whether it is a liberty of the joined group; and if so, the second stone's gain.
    """
    other = _Stones(*(array[..., None] for array in own))
    shares = [
        (size > 0) & functools.reduce(jnp.logical_or, [its == group for its in other.touched])
        for group, size in zip(own.touched, own.sizes, strict=True)
    ]
    is_elsewhere = (shares[0] | shares[1] | shares[2]) & ~np.eye(game.cells, dtype=bool)
    is_adjacent = (game.grid.neighbours(NEIGHBOURS)[..., None] == np.arange(game.cells)).any(axis=1)
    is_liberty = is_elsewhere | (is_adjacent & is_free[:, None])

    # The second stone joins this group and its own, of which those that they share count once.
    shared_size = _total(flag * size for flag, size in zip(shares, own.sizes, strict=True))
    shared_log = _total(flag * log for flag, log in zip(shares, own.logs, strict=True))
    merged = own.joined + other.joined - shared_size
    gain = _log(merged) - own.log_joined - (other.log_joined - other.gain) + shared_log
    return shares, is_elsewhere, is_liberty, jnp.where(is_liberty, gain, 0)


def _loses(gain: Array) -> Array:
    return gain < -graph.ROUNDING


def standing_features(
    game: Omega, board: Array, groups: CellGroups, own: Array, due: Array
) -> Features:
    """How each colour stands. `own` is the mover's colour."""
    colours = np.arange(1, game.players + 1, dtype=np.int32)
    logs = _log(groups.size) * (groups.first == np.arange(game.cells, dtype=np.int32))
    scores = (logs * (board == colours[:, None])).sum(axis=1)
    best_other = jnp.where(colours[:, None] == colours, -1, scores).max(axis=1)
    behind = (best_other * (colours == own)).sum() - scores
    threat = jnp.maximum(0, ONE - ONE * behind // graph.OUT_OF_THE_RACE) * (colours != own)
    return by_colour(
        {
            "standing": _as_feature(scores - scores.sum() // game.players),
            "narrow lead": _as_feature(4 * (scores - best_other)).clip(-ONE, ONE),
            "threat": threat,
            "threat that is due": threat * (colours == due),
        }
    )


def round_features(game: Omega, free: Array, to_place: Array, rounds: Array) -> Features:
    return {
        "one": jnp.bool(True),
        **{f"{left} rounds left": rounds == left for left in (1, 2, 3)},
        "share of free cells": ONE * free // game.cells,
        "log stones to place": _as_feature(_log(to_place) // 4),
        "spare cells": (ONE * (free - to_place) // (to_place + 2)).clip(-LIMIT, LIMIT),
        "end is near": 4 * ONE // (rounds + 3),
    }
