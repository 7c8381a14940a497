"""Games between a learner and its opponents, under the single, vector and SB3 environments."""

import math
from collections.abc import Callable, Mapping, Sequence
from numbers import Real
from typing import Any

import numpy as np
from gymnasium import spaces
from numpy.typing import ArrayLike

from omega_env._utils.arrays import Array, Flags, Floats, Ints, Mask, Streams
from omega_env._utils.errors import InputError, true_or_false, whole_number
from omega_env.agents.names import AgentLike, as_agent
from omega_env.batching.checks import checked_actions, checked_batch_size
from omega_env.batching.positions import positions_of
from omega_env.batching.random_steps import replace_illegal
from omega_env.core import flow
from omega_env.core.dice import with_script
from omega_env.core.game import Game
from omega_env.core.position import Position
from omega_env.core.rng import FOR_AGENTS, FOR_DICE, below, make_streams, uniform
from omega_env.core.row import FINISHED, FORFEITED, NOBODY, STATUS, TRUNCATED, WINNER
from omega_env.envs import options as common
from omega_env.envs.games import LearnerGames, await_learner
from omega_env.jit import kernel
from omega_env.jit.dispatch import Rules

#: One opponent, or several with weights. Each game draws one, who takes all the other seats.
Opponent = AgentLike | Mapping[Any, float]

_SHARED_ATTRIBUTES = ("opponent", "render_mode")  # by the games of a vector environment
_SHARED_METHODS = ("set_opponent", "set_opponent_weights")


@kernel
def _draw_sides(
    rules: Rules, games: Ints, seat: int, bounds: Array, streams: Streams, seats: Ints, rivals: Ints
) -> None:
    for game in games:
        seats[game] = below(streams[game], rules.players) if seat == NOBODY else seat
        draw = uniform(streams[game]) * bounds[-1]
        rivals[game] = 0
        while bounds[rivals[game]] < draw:
            rivals[game] += 1


def _bounds_of(weights: Sequence[float], opponents: int) -> Array:
    listed = weights.tolist() if hasattr(weights, "tolist") else weights
    if not isinstance(listed, Sequence) or len(listed) != opponents:
        raise InputError(f"expected a list of {opponents} weights, not {weights!r}")
    usable = all(isinstance(one, Real) and 0 <= float(one) < math.inf for one in listed)
    if not usable or not 0 < sum(listed) < math.inf:
        raise InputError(
            f"each opponent needs a finite weight of 0 or more, and one above 0, not {list(listed)}"
        )
    return np.cumsum(listed, dtype=np.float64)


class Matches(LearnerGames):
    """docs/environments.md describes the options."""

    def __init__(
        self,
        game: str | Game,
        games: int,
        *,
        opponent: Opponent = "random",
        seat: int | str | None = "random",
        full_infos: bool = False,
        allow_pickle: bool = False,
        **options: Any,
    ) -> None:
        self._options = shared = common.EnvOptions(game, **options)
        self.observer = shared.observer
        count = checked_batch_size("num_envs", games, shared.game, self.observer.bytes)
        super().__init__(shared.game, count, opponents=[])
        self.full_infos = true_or_false("full_infos", full_infos)
        self._allow_pickle = true_or_false("allow_pickle", allow_pickle)
        any_seat = seat is None or (isinstance(seat, str) and seat == "random")
        last_seat = self.game.players - 1
        self._seat = NOBODY if any_seat else whole_number("seat", seat, 0, last_seat)

        self._paid = np.zeros((self.count, self.game.players))
        self._played = np.full(self.count, NOBODY, np.int64)
        self._replaced = np.zeros(self.count, np.bool_)
        self._is_started = False
        self.set_opponent(opponent)
        # Entropy is drawn at the first reset, so that copies of a new env play different games.
        self.is_seeded = False

    def set_opponent(self, opponent: Opponent, new_games_only: bool = False) -> None:
        keeps_rivals = true_or_false("new_games_only", new_games_only)
        mix = opponent.items() if isinstance(opponent, Mapping) else [(opponent, 1.0)]
        agents: list[Any] = [as_agent(one, self._allow_pickle) for one, _ in mix]
        for agent in agents:
            agent.check(self.game)
        self._bounds = _bounds_of([weight for _, weight in mix], len(agents))
        former, self.opponent, self.opponents = self.opponents, opponent, agents
        if self._is_started and keeps_rivals:
            playing = [former[rival] for rival in self.rivals.tolist()]
            for agent in playing:
                if agent not in agents:
                    agents.append(agent)  # past the last bound, so no new game draws it
            self.rivals[:] = [agents.index(agent) for agent in playing]
        elif self._is_started:
            rules, unused = self.game.rules, np.empty_like(self.seats)
            _draw_sides(rules, self.everyone, 0, self._bounds, self.streams, unused, self.rivals)

    def draw_sides(self, games: Ints) -> None:
        rules = self.game.rules
        _draw_sides(rules, games, self._seat, self._bounds, self.streams, self.seats, self.rivals)

    def set_weights(self, weights: Sequence[float]) -> None:
        self._bounds = _bounds_of(weights, len(self._bounds))

    def seed(self, seed: int | None) -> None:
        super().seed(seed)
        self.is_seeded = True

    def seed_each(self, seeds: Mapping[int, int]) -> None:
        if not self.is_seeded:
            self.seed(None)
        games, values = list(seeds), list(seeds.values())
        self.dice[games, :1] = make_streams(values, FOR_DICE)
        self.streams[games] = make_streams(values, FOR_AGENTS)

    def reset(
        self,
        games: Ints,
        options: Mapping[str, Any] | None = None,
        seeds: Mapping[int, int] | None = None,
    ) -> None:
        """Start these games, and play each up to the learner's first step. `seeds` are by game."""
        start, rolls, opening = common.read_start(self.game, options, self._options.opening)
        if seeds or not self.is_seeded:
            self.seed_each(seeds or {})
        if rolls or self.dice.shape[1] > 1:
            self.dice = with_script(self.dice, rolls, games)
        self._paid[games] = 0
        self._played[games], self._replaced[games] = NOBODY, False
        self._is_started = True
        self.deal(games, start, opening)

    def step(self, actions: ArrayLike, games: Ints | None = None) -> tuple[Floats, Flags, Flags]:
        """Play the learner's actions, in all games or only in `games`, and the replies."""
        chosen = checked_actions(actions, self.count)
        games = self.everyone if games is None else games
        if not self._is_started or not await_learner(self.rows, self.seats, games):
            raise InputError("no game is running; call reset() first")
        if self._options.illegal == "raise":
            self.refuse_illegal(games, chosen[games])
        elif self._options.illegal == "random":
            self._played = chosen = chosen.copy()
            self._replaced[:] = False
            replace_illegal(self.game.rules, self.rows, self.dice, games, chosen, self._replaced)
        self.play(games, chosen[games])
        self.let_opponents_move()

        rewards = self._options.payer.pay(self.rows, self._paid)[self.everyone, self.seats]
        if self._options.penalty:
            rewards[self._replaced] -= self._options.penalty
        status = self.rows[:, STATUS]
        truncated = status == TRUNCATED
        return rewards, (status >= FINISHED) ^ truncated, truncated

    def observe(self, games: Ints | None = None) -> tuple[Array, Mask]:
        if games is None:
            return self.observer.observe(self.rows, self.seats)
        return self.observer.observe(self.rows[games], self.seats[games])

    def masks(self) -> Mask:
        return flow.masks_of(self.game.rules, self.rows, self.game.actions)

    def results(self) -> dict[str, Array]:
        """For games that are over: the learner's `outcome` (1, 0 or -1), and any `forfeit`."""
        winners, forfeits = self.rows[:, WINNER], self.rows[:, STATUS] == FORFEITED
        lost = forfeits | (winners != NOBODY)
        return {"outcome": np.where(winners == self.seats, 1, -1 * lost), "forfeit": forfeits}

    def constant_infos(self) -> dict[str, Array]:
        """What the options put in every info, besides the mask."""
        infos = self.results() if self.full_infos else {}
        if self._options.illegal == "random":
            infos.update(illegal=self._replaced.copy(), played=self._played.copy())
        return infos

    def position(self, game: int) -> Position:
        index = whole_number("a game's number", game, -self.count, self.count - 1)
        return positions_of(self.game, self.rows)[index]

    def state_dict(self) -> dict[str, Array]:
        """The live arrays that the games' future depends on, for a checkpoint to save or fill."""
        sides = {"seats": self.seats, "rivals": self.rivals, "paid": self._paid}
        return {"rows": self.rows, "dice": self.dice, "streams": self.streams, **sides}


class AgainstOpponents:
    """An environment whose opponents move inside its `step`."""

    _matches: Matches
    render_mode: str | None

    def _observe(self) -> tuple[Array, Mask]:
        if self.render_mode == "human":
            self.render()  # type: ignore[attr-defined]
        return self._matches.observe()

    @property
    def game(self) -> Game:
        return self._matches.game

    @property
    def opponent(self) -> Opponent:
        """The opponent as it was given. Assigning one calls `set_opponent`."""
        return self._matches.opponent

    @opponent.setter
    def opponent(self, opponent: Opponent) -> None:
        self.set_opponent(opponent)

    def set_opponent(self, opponent: Opponent, *, new_games_only: bool = False) -> None:
        """Replace the opponent from its next step on, or only from each game's next start."""
        self._matches.set_opponent(opponent, new_games_only)

    def set_opponent_weights(self, weights: Sequence[float]) -> None:
        """Reweigh the opponents, in the order in which they were given, from the next game on."""
        self._matches.set_weights(weights)


class SeededByGenerator(AgainstOpponents):
    """Ties the games' own random streams to Gymnasium's `np_random` and `np_random_seed`."""

    _np_random: np.random.Generator | None
    _np_random_seed: int | None

    @property
    def np_random(self) -> np.random.Generator:
        """Gymnasium's generator. Assigning one reseeds the games from it."""
        generator: np.random.Generator = super().np_random  # type: ignore[misc]
        return generator

    @np_random.setter
    def np_random(self, value: np.random.Generator) -> None:
        if not isinstance(value, np.random.Generator):
            raise InputError(f"np_random must be a numpy.random.Generator, not {value!r}")
        self._matches.seed(int(value.integers(2**63)))
        self._np_random, self._np_random_seed = value, -1

    def _first_seed(self, seed: int | None) -> int | None:
        """An unseeded first game takes `np_random_seed`, from which it can be played again."""
        if seed is not None:
            return whole_number("seed", seed, 0)
        return None if self._matches.is_seeded else self.np_random_seed  # type: ignore[attr-defined]


class ManyGames(AgainstOpponents):
    """A vector env, whose games answer by name as if each were a single env."""

    _assigned: dict[tuple[str, int], Any]

    def action_masks(self) -> Flags:
        """(num_envs, actions): the legal actions. A game that is over has none."""
        return self._matches.masks().view(np.bool_)

    def _get(self, name: str, game: int) -> Any:
        if name in _MEMBERS:
            return _MEMBERS[name](self, game)
        if name in _SHARED_ATTRIBUTES or name in _SHARED_METHODS:
            return getattr(self, name)
        if (name, game) in self._assigned:
            return self._assigned[name, game]
        raise AttributeError(f"the games of a native vector environment have no {name!r}")

    def _set(self, name: str, values: Sequence[Any], games: Sequence[int]) -> None:
        if name in _SHARED_ATTRIBUTES:
            self._refuse_some(name, games)
            if any(value != values[0] for value in values):
                raise InputError(f"the games share their {name}, so give one for all of them")
            setattr(self, name, values[0])
        elif name in (*common.ENVIRONMENT_OPTIONS, *self.game.options, *_MEMBERS):
            raise InputError(f"{name} cannot be set once the environment is made")
        else:
            self._assigned |= {(name, game): one for game, one in zip(games, values, strict=True)}

    def _call(self, name: str, games: Sequence[int], /, *args: Any, **kwargs: Any) -> list[Any]:
        """An attribute that cannot be called is returned as it is."""
        if name in _SHARED_METHODS:
            self._refuse_some("opponents", games)
            return [getattr(self, name)(*args, **kwargs)] * len(games)
        members = [self._get(name, game) for game in games]
        return [one(*args, **kwargs) if callable(one) else one for one in members]

    def _refuse_some(self, what: str, games: Sequence[int]) -> None:
        if len(set(games)) != self._matches.count:
            raise InputError(f"the games share their {what}, so change it for all of them")


#: The single env's attributes and methods, for game `i` of a vector env.
_MEMBERS: dict[str, Callable[[AgainstOpponents, int], Any]] = {
    "game": lambda env, i: env.game,
    "position": lambda env, i: env._matches.position(i),
    "seat": lambda env, i: int(env._matches.seats[i]),
    "observation_space": lambda env, i: env._matches.observer.make_space(),
    "action_space": lambda env, i: spaces.Discrete(env.game.actions),
    "metadata": lambda env, i: common.render_metadata(),
    "spec": lambda env, i: None,
    "action_masks": lambda env, i: lambda: env._matches.position(i).action_mask().view(np.bool_),
    "render": lambda env, i: lambda: common.rendered(env._matches.position(i), env.render_mode),
}
