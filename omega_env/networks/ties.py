"""Which weights of a `symmetric` network are tied, so that what one colour learns, all have learnt.

Two weights are tied if exchanging colours turns one into the other. They start equal and get the
mean of their gradients, so the network is stored and played like any other.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from omega_env._utils.arrays import Ints

_COLOURED_SHARE = 3 / 4  # of a row's numbers belong to one colour each


class _Role(NamedTuple):
    """Of a row or a column of a matrix."""

    name: str
    colour: int = 0  # for none
    group: int = 0  # the colour of the group that has pooled it


def _feature_roles(names: Sequence[str], players: int) -> list[_Role]:
    """Features that a game names "gain 1", "gain 2" and so on, one for each colour, are alike."""
    roles = {name: _Role(name) for name in names}
    for stem in {name.rpartition(" ")[0] for name in names}:
        alike = {f"{stem} {colour}": _Role(stem, colour) for colour in range(1, players + 1)}
        if alike.keys() <= roles.keys():
            roles |= alike
    return [roles[name] for name in names]


def _unit_roles(prefix: str, width: int, players: int) -> list[_Role]:
    each = int(_COLOURED_SHARE * width) // players
    coloured = [(unit, colour) for colour in range(1, players + 1) for unit in range(each)]
    plain = [(unit, 0) for unit in range(each * players, width)]
    return [_Role(f"{prefix} {unit}", colour) for unit, colour in coloured + plain]


def _sets(rows: Sequence[_Role], columns: Sequence[_Role]) -> Ints:
    found: dict[tuple[str | bool, ...], int] = {}
    keys = (
        (i.name, j.name, i.colour == j.colour, i.group == i.colour, i.group == j.colour)
        for i in rows
        for j in columns
    )
    return np.array([found.setdefault(key, len(found)) for key in keys])


def colour_ties(features: Sequence[str], players: int, width: int) -> dict[str, Ints]:
    """By the weights' names, the number of the set that each entry of one hop's weights is in.

    What reads the step stays free, since the order of play matters.
    """
    own, sent, top = (_unit_roles(prefix, width, players) for prefix in ("own", "sent", "top"))
    colours = range(1, players + 1)
    pooled = [role._replace(group=colour) for colour in colours for role in own + top]
    return {
        "stem": _sets(_feature_roles(features, players), own),
        "hops": _sets(own, own + sent),
        "pools": _sets(own, own),
        "biases": _sets([_Role("bias")], own),
        "gains": _sets(own, [_Role("gain", colour) for colour in colours]),
        "groups": _sets(pooled, own),
    }
