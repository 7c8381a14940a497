"""The features of `graph.py` again, as array expressions for JAX.

Every prospect is a multiple of 2^-15, so these sums are exact in float32, in any order.
"""

import jax.numpy as jnp
import numpy as np
from jax import Array

from omega_env.core.graph import LIMIT, ONE
from omega_env.core.jax_rules import Features, look_up
from omega_env.games.oomw import graph
from omega_env.games.oomw.game import Oomw


def _rounded(number: Array) -> Array:
    return jnp.round(number).astype(jnp.int32).clip(-LIMIT, LIMIT)


def _prospect(own: Array, other: Array) -> Array:
    """What a five is worth to a player, by their beads in it and the opponent's."""
    return look_up(graph.PROSPECT.astype(np.float32).ravel(), own * len(graph.PROSPECT) + other)


def _blacks_lead(black: Array, gold: Array) -> Array:
    return _prospect(black, gold) - _prospect(gold, black)


def space_features(game: Oomw, board: Array, empty: Array) -> tuple[Features, Array]:
    """The features of each space, and black's lead in prospects."""
    # (5, spaces): the fives that each space is in, first as their centre. Past the last is none.
    fives = np.full((5, game.cells), len(game.fives))
    fives[np.arange(5), game.fives] = np.arange(len(game.fives))[:, None]
    exists = fives < len(game.fives)
    beads = [
        (board[game.fives.astype(np.int32)] == colour).sum(axis=1, dtype=jnp.int32)
        for colour in (1, 2)
    ]
    black, gold = (by_five[fives * exists] for by_five in beads)

    def gain_if(content: int) -> Array:
        blacks = black - (board == 1) + (content == 1)
        golds = gold - (board == 2) + (content == 2)
        return jnp.where(exists, _blacks_lead(blacks, golds) - _blacks_lead(black, gold), 0).sum(0)

    contents = dict(enumerate(graph.CONTENTS))
    features = {
        "space": jnp.bool(True),
        **{name: board == content for content, name in contents.items()},
        **{
            f"black's gain in prospects if {name}": _rounded(1.5 * ONE * gain_if(content))
            for content, name in contents.items()
        },
        "prospect of the five around it 1": _rounded(ONE * _prospect(black[0], gold[0]))
        * exists[0],
        "prospect of the five around it 2": _rounded(ONE * _prospect(gold[0], black[0]))
        * exists[0],
        "nearness to the end": 4 * ONE // (empty + 4),
        **{
            f"fives with {b} and {g}": ONE // 2 * (exists & (black == b) & (gold == g)).sum(axis=0)
            for b, g in graph.FILLINGS
        },
    }
    return features, _blacks_lead(*beads).sum()


def step_features(
    to_place: Array, to_take: Array, replaces: Array, lead: Array, empty: Array
) -> Features:
    """`lead` is the mover's."""
    chooses = (to_place > 0) & (to_take > 0)
    with_lead = chooses * (ONE * lead // 2).clip(-ONE, ONE)
    return {
        **{f"{beads} to place": to_place == beads for beads in range(1, 5)},
        **{f"{beads} to take": to_take == beads for beads in range(1, 3)},
        "replaces": replaces & (to_take > 0),
        "chooses": chooses,
        "chooses with a lead": with_lead,
        "can end the game with a lead": with_lead * (empty <= to_place),
    }


def position_features(
    player: Array, supply: Array, lead: Array, prospects: Array, empty: Array
) -> Features:
    """`lead` and `prospects` are black's."""
    narrow = graph.NARROW_LEAD
    return {
        "standing 1": (ONE * lead // 2).clip(-LIMIT, LIMIT),
        "standing 2": (-ONE * lead // 2).clip(-LIMIT, LIMIT),
        "one": jnp.bool(True),
        "gold moves": player == 1,
        "black's lead in prospects": _rounded(ONE / 2 * prospects),
        "empty spaces": empty * ONE // 16,
        **{f"supply {colour}": supply[colour - 1] * ONE // 16 for colour in (1, 2)},
        **{f"{count} empty spaces": empty == count for count in range(1, graph.FEW_EMPTY + 1)},
        **{
            f"supply of {beads} for {colour}": supply[colour - 1] == beads
            for colour in (1, 2)
            for beads in range(graph.LOW_SUPPLY)
        },
        **{
            f"black leads by {by}": lead.clip(-narrow, narrow) == by
            for by in range(-narrow, narrow + 1)
        },
    }
