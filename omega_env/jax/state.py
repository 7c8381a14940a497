"""The state of a JAX environment, and its way back to positions and pictures."""

import dataclasses
import functools
import importlib
import importlib.util
import math
import os
from typing import Any

import jax
import numpy as np
from jax import Array

from omega_env._utils.errors import InputError
from omega_env._utils.files import save
from omega_env.core.game import Game
from omega_env.core.jax_rules import RULES, JaxRules, Pytree, Table, rules_name
from omega_env.core.position import Position
from omega_env.render.layout import lay_out
from omega_env.render.svg import to_svg


@functools.lru_cache(maxsize=64)
def rules_of(game: Game) -> JaxRules[Any, Any]:
    package = type(game).__module__.rpartition(".")[0]
    if package and importlib.util.find_spec(module := f"{package}.jax_rules"):
        importlib.import_module(module)
    if (name := rules_name(type(game))) not in RULES:
        raise InputError(
            f"the game {name!r} has no JAX rules; add them with omega_env.jax.register_rules, "
            "or use make_batch"
        )
    return RULES[name](game)


RULES.watch(lambda _: rules_of.cache_clear())  # rules may be registered anew


class State(Pytree):
    """One game, with the fields of `pgx.State`. Under `vmap` each gains a leading axis.

    Attributes:
        current_player: int32, who is to move. A turn may be several steps by one player.
        observation: int8 (H, W, C), the planes as that player sees them.
        rewards: float32 (players,), what the latest step paid each player.
        terminated: bool, whether the game is finished or forfeited.
        truncated: bool, whether it was stopped at the turn limit.
        legal_action_mask: bool (actions,), which is all true once the game has ended.
    """

    current_player: Array
    observation: Array
    rewards: Array
    terminated: Array
    truncated: Array
    legal_action_mask: Array
    _step_count: Array
    _table: Table
    _game: Game = dataclasses.field(metadata={"static": True})

    @property
    def env_id(self) -> str:
        """The game's name."""
        return self._game.name

    def to_position(self) -> Position:
        """This one game as a `Position`, for pictures, exact scores and agents. Not under `jit`."""
        if np.ndim(self.current_player):
            raise InputError("this state is a batch of games, so use to_positions()")
        return self.to_positions()[0]

    def to_positions(self) -> list[Position]:
        """A `Position` for each game of a batch, or of the states that `scan` has stacked."""
        rules, tables = rules_of(self._game), jax.device_get(self._table)
        arrays, structure = jax.tree.flatten(tables)
        return [
            Position(self._game, rules.row_of(structure.unflatten(each[at] for each in arrays)))
            for at in np.ndindex(np.shape(tables.player))
        ]

    def to_svg(self) -> str:
        """A picture of the game, or of a batch's games in rows."""
        scenes = [position.scene() for position in self.to_positions()]
        if len(scenes) == 1:
            return to_svg(scenes[0])
        width, height = np.max([lay_out(scene)[:2] for scene in scenes], axis=0)
        columns = math.ceil(math.sqrt(len(scenes)))
        tiles = "".join(
            f'<g transform="translate({index % columns * width} {index // columns * height})">\n'
            f"{to_svg(scene)}</g>\n"
            for index, scene in enumerate(scenes)
        )
        size = f'width="{columns * width}" height="{math.ceil(len(scenes) / columns) * height}"'
        return f'<svg xmlns="http://www.w3.org/2000/svg" {size}>\n{tiles}</svg>\n'

    def save_svg(self, filename: str | os.PathLike[str]) -> None:
        """Write the picture that `to_svg` gives."""
        save(filename, self.to_svg().encode())

    def _repr_html_(self) -> str:
        return self.to_svg()


def check_game(state: State, game: Game) -> None:
    if not isinstance(state, State):
        raise InputError(f"expected a state, as from env.init, not a {type(state).__name__}")
    if state._game != game:
        raise InputError(f"the state is of {state._game!r}, and this env plays {game!r}")
