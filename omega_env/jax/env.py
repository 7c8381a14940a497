"""An environment made of pure functions, with the conventions of Pgx."""

import functools
from collections.abc import Callable, Iterable
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from omega_env._utils.errors import InputError, one_of, true_or_false, whole_number
from omega_env.agents.names import AgentLike, as_agent
from omega_env.batching.planes import PLAIN, Observer
from omega_env.batching.positions import Positions, rows_of
from omega_env.batching.random_steps import checked_opening
from omega_env.batching.stepping import FORFEIT_MARGIN
from omega_env.core.game import Game
from omega_env.core.jax_rules import Table, sharded_like, usual_promotion
from omega_env.core.position import Action, Position, action_number
from omega_env.core.row import FINISHED, FORFEITED, NOBODY, TRUNCATED
from omega_env.envs.options import game_for
from omega_env.games import DEFAULT_GAME
from omega_env.jax.dice import Rolls, play_opening, roll_while_due
from omega_env.jax.network import leads_of
from omega_env.jax.planes import paint, paint_graph
from omega_env.jax.policy import Policy
from omega_env.jax.state import State, check_game, rules_of
from omega_env.networks.planes import GRAPH, GROUPS


def make(
    game: str | Game = DEFAULT_GAME,
    /,
    *,
    reward: str = "win",
    shaped: bool = False,
    flat: bool = False,
    features: bool = False,
    planes: str | None = None,
    opening: int = 0,
    **game_options: Any,
) -> "Env":
    """Make an environment whose `init`, `step` and `observe` are pure JAX functions.

    It plays one game, and `jax.vmap` makes it play many. The options are those of `BoardGameEnv`,
    but the planes must be "plain", "graph" or "groups", and the reward "win" or "margin".

    Example:
        >>> env = make("omega", size=5)
        >>> state = env.init(jax.random.key(0))
        >>> state = jax.jit(env.step)(state, 30)
    """
    made = game_for(game, game_options)
    planes = Observer(made, features, planes=planes).name
    return Env(made, reward=reward, shaped=shaped, flat=flat, planes=planes, opening=opening)


class Env:
    """A game with the methods and attributes of `pgx.Env`. See `make` for the arguments.

    Attributes:
        game: The `Game`, which has the grid, the actions' names and the symmetries.
        id: The game's name.
        version: The version of its observations and rewards, as "v0".
        num_players: How many play.
        num_actions: The length of the mask.
        planes: The name of its planes.
        observation_shape: (H, W, C), or with `flat` their product alone.
    """

    def __init__(
        self,
        game: Game,
        *,
        reward: str = "win",
        shaped: bool = False,
        flat: bool = False,
        planes: str = PLAIN,
        opening: int = 0,
    ) -> None:
        self.game, self.id, self.version = game, game.name, f"v{game.version}"
        self.num_players, self.num_actions = game.players, game.actions
        self._rules = rules_of(game)
        self._pays_margin = one_of("reward for JAX", reward, ("win", "margin")) == "margin"
        self._shaped, self._flat = true_or_false("shaped", shaped), true_or_false("flat", flat)
        self._opening = checked_opening(game, opening)
        written = (PLAIN, GRAPH, GROUPS) if self._rules.has_graph else (PLAIN,)
        if planes not in written:
            raise InputError(
                f"in JAX, {game.title} has only the planes {', '.join(written)}; "
                f"for {planes!r}, use make_batch"
            )
        self.planes, observer = planes, Observer(game, planes=planes)
        self._scale = np.array([max(p.high, -p.low, 1) for p in observer.planes], np.float32)
        self.observation_shape = (observer.size,) if flat else observer.shape

    @usual_promotion()
    def init(self, key: Array, *, rolls: Rolls = ()) -> State:
        """A new game, rolled up to its first move. `rolls` are as in `step`."""
        bits = jax.random.key_data(key)
        start = sharded_like(bits, self._rules.table_of(self.game.start()))
        if self._opening:
            table = play_opening(self._rules, start, key, rolls, self._opening)
        else:
            table = roll_while_due(self._rules, start, key, rolls, begins=True)
        return sharded_like(bits, self._state(table))

    @usual_promotion()
    def step(
        self, state: State, action: Array | Action, key: Array | None = None, *, rolls: Rolls = ()
    ) -> State:
        """Take one action, and make the rolls that fall due after it.

        An action that is illegal or out of range forfeits the game. A game that has ended
        stays as it is, whatever the action, and pays nothing more.

        Args:
            state: One game's state.
            action: One integer. Outside `jit` it may also be a name, as "e5".
            key: A fresh random key. A game without dice needs none.
            rolls: Faces to use, in order, before any is drawn from the key. The rest are dropped.
        """
        action, before = self._checked_action(state, action), state._table
        goes_on = ~(state.terminated | state.truncated)
        within = action.clip(0, self.num_actions - 1)
        is_legal = (action == within) & state.legal_action_mask[within]
        winner = 1 - before.player if self.num_players == 2 else NOBODY
        stopped = before.replace(status=FORFEITED, winner=winner).where(goes_on, before)
        table = self._rules.play(before, within).where(goes_on & is_legal, stopped)
        table = roll_while_due(self._rules, table, key, rolls)

        after = self._state(table)
        paid = jnp.where(state._step_count > 0, self._returns(before), 0) if self._shaped else 0
        return after.replace(
            rewards=jnp.where(goes_on, self._returns(table) - paid, 0),
            # A wrapper, such as a time limit, may have ended the game through these alone.
            terminated=after.terminated | state.terminated,
            truncated=after.truncated | state.truncated,
            legal_action_mask=after.legal_action_mask | ~goes_on,
            _step_count=state._step_count + goes_on,
        )

    @usual_promotion()
    def observe(self, state: State, player_id: Array | int | None = None) -> Array:
        """The planes as a player sees them; by default, the player who is to move."""
        if isinstance(player_id, int | np.integer):
            whole_number("player_id", player_id, 0, self.num_players - 1)
        self._check_state(state)
        return self._observation(
            state._table, state.current_player if player_id is None else player_id
        )

    @usual_promotion()
    def from_position(self, position: Position, key: Array | None = None) -> State:
        """The state of a `Position`, with no steps counted. It needs the key if a roll is due."""
        if not isinstance(position, Position) or position.game != self.game:
            raise InputError(f"this needs a position of {self.game!r}, not {position!r}")
        table = self._rules.table_of(position.row)
        if position.needs_roll:
            table = roll_while_due(self._rules, table, key, ())
        return self._state(table)

    def from_positions(self, positions: Iterable[Position], key: Array | None = None) -> State:
        """A batch of states, as `from_position` makes one. Each game draws its own rolls."""
        given = positions if isinstance(positions, Positions) else Positions(positions)
        if given.game != self.game or not len(given):
            raise InputError(f"this needs positions of {self.game!r}, not {given!r}")
        each = jax.device_get([self._rules.table_of(row) for row in rows_of(given)])
        tables = jax.tree.map(lambda *fields: np.stack(fields), *each)
        states: State = self._states(tables, key, bool(given.needs_roll.any()))
        return states

    @functools.partial(jax.jit, static_argnums=(0, 3))
    @usual_promotion()
    def _states(self, tables: Table, key: Array | None, need_rolls: bool) -> State:
        if need_rolls:
            keys = None if key is None else jax.random.split(key, len(tables.player))
            roll = functools.partial(roll_while_due, self._rules, rolls=())
            tables = jax.vmap(roll)(tables, keys)
        states: State = jax.vmap(self._state)(tables)
        return states

    def policy(
        self, agent: AgentLike, *, on_host: bool = False, allow_pickle: bool = False
    ) -> Callable[..., Array]:
        """Any agent as a function `(states, key, where=True)`, for `jit`, `scan` and `vmap`.

        `random`, and a `graph` network with no search, run in JAX unless `on_host` is set. For any
        other agent, each call goes to the host once. Only the games that are not over and for
        which `where` holds get a move, and the others get action 0.
        A `.zip` can run any code as it loads, so it needs `allow_pickle`.

        Example:
            ```python
            opponent = env.policy("expert")
            actions = opponent(states, key, where=states.current_player != seats)
            ```
        """
        return Policy(self.game, as_agent(agent, allow_pickle), true_or_false("on_host", on_host))

    def _check_state(self, state: State) -> None:
        check_game(state, self.game)
        if jnp.ndim(state.current_player):
            raise InputError("the state is a batch of games; use jax.vmap, as jax.vmap(env.step)")

    def _checked_action(self, state: State, action: Array | Action) -> Array:
        self._check_state(state)
        if not isinstance(action, Array):
            # JAX would cut a number from the host down to 32 bits, which might make it legal.
            return jnp.int32(max(-1, min(action_number(self.game, action), self.num_actions)))
        if not action.ndim and jnp.isdtype(action.dtype, "integral"):
            return jnp.where(action.astype(jnp.int32) == action, action.astype(jnp.int32), -1)
        raise InputError(f"an action must be one whole number, not {action!r}")

    def _state(self, table: Table) -> State:
        is_over = table.status >= FINISHED
        return State(
            current_player=table.player,
            observation=self._observation(table, table.player),
            rewards=jnp.zeros(self.num_players, jnp.float32),
            terminated=is_over & (table.status != TRUNCATED),
            truncated=table.status == TRUNCATED,
            legal_action_mask=self._rules.legal(table) | is_over,
            _step_count=jnp.zeros((), jnp.int32),
            _table=table,
            _game=self.game,
        )

    def _returns(self, table: Table) -> Array:
        """float32 (players,): the total that each player has earned on reaching this position."""
        players, margin, shaped = self.num_players, self._pays_margin, self._shaped
        seats = jnp.arange(players)

        def win_for(player: Array) -> Array:
            return jnp.where(seats == player, np.float32(1), np.float32(-1 / (players - 1)))

        returns = jnp.where(table.winner == NOBODY, 0, win_for(table.winner))
        if margin or shaped:
            standings = self._rules.standings(table).astype(jnp.float32)
            leads = leads_of(standings[(seats - table.first_owner) % players])
            returns = jnp.where(jnp.where(table.status == FINISHED, margin, shaped), leads, returns)
        penalty = FORFEIT_MARGIN if margin else 1
        return jnp.where(table.status == FORFEITED, -penalty * win_for(table.player), returns)

    def _observation(self, table: Table, observer: Array | int) -> Array:
        if self.planes == PLAIN:
            planes = paint(self._rules, table, observer)
        else:
            planes = paint_graph(self._rules, table, observer, self.planes == GROUPS)
        return (planes / self._scale).ravel() if self._flat else planes
