"""Weights that treat every colour alike, so that what one colour learns, all have learnt.

Most of a row's numbers belong to one colour each, and the rest to none. Two weights are tied if
exchanging colours turns one into the other. Tied weights start equal and get the mean of their
gradients, so they stay equal, and the network is stored and played like any other.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.utils.hooks import unserializable_hook

_COLOURED_SHARE = 3 / 4  # of a row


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


class Ties:
    """The sets of tied weights in a matrix, or in each of a stack of matrices."""

    def __init__(self, rows: Sequence[_Role], columns: Sequence[_Role]) -> None:
        found: dict[tuple[str | bool, ...], int] = {}
        keys = (
            (i.name, j.name, i.colour == j.colour, i.group == i.colour, i.group == j.colour)
            for i in rows
            for j in columns
        )
        sets = np.array([found.setdefault(key, len(found)) for key in keys])
        self._sets, self._sizes = torch.tensor(sets), torch.tensor(np.bincount(sets)[sets])

    @unserializable_hook  # type: ignore[untyped-decorator]  # a copied network registers it again
    def mean(self, tensor: Tensor) -> Tensor:
        """Each number replaced by the mean of those that are tied with it."""
        flat = tensor.reshape(-1, len(self._sets))
        sets = self._sets.to(tensor.device).expand_as(flat)
        totals = torch.zeros_like(flat).scatter_add_(1, sets, flat).gather(1, sets)
        return (totals / self._sizes.to(tensor.device)).view(tensor.shape)

    def equalise(self, tensor: Tensor) -> Tensor:
        """Random weights made equal where they are tied, with the same spread as before."""
        flat = tensor.reshape(-1, len(self._sets))
        return flat.index_select(1, self._sets.to(tensor.device)).view(tensor.shape)


def colour_ties(
    names: Sequence[str], features: Sequence[str], players: int, width: int
) -> dict[str, Ties]:
    """By the weights' names. What reads the step stays free, since the order of play matters."""
    own, sent, top = (_unit_roles(prefix, width, players) for prefix in ("own", "sent", "top"))
    colours = range(1, players + 1)
    roles = {
        "stem": (_feature_roles(features, players), own),
        "hops": (own, own + sent),
        "pools": (own, own),
        "biases": ([_Role("bias")], own),
        "gains": (own, [_Role("gain", colour) for colour in colours]),
        "groups": ([role._replace(group=colour) for colour in colours for role in own + top], own),
    }
    return {name: Ties(*roles[name]) for name in names if name in roles}
