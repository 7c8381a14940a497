"""Every kind of environment behind one small interface, so that one suite can check them all."""

import random
from typing import Any, NamedTuple

import gymnasium
import numpy as np

from omega_env import Dice, Position, make_batch, make_game
from omega_env.envs.aec import BoardGameEnv
from omega_env.games import game_class, game_names


def variants(name, choice):
    """A game by default, and with each option in turn set to this choice from its menu."""
    menu = game_class(name).menu
    changed = [make_game(name, **{option: values[choice]}) for option, values in menu.items()]
    return list(dict.fromkeys([make_game(name), *changed]))


VARIANTS = [game for name in game_names() for game in variants(name, -1)]


def gymnasium_id(game):
    kind = game_class(game if isinstance(game, str) else game.name)
    return f"omega_env/{kind.title}-v{kind.version}"


def pick(rng, mask):
    """A legal action, by the one method of `random` whose results Python keeps fixed."""
    legal = np.flatnonzero(mask)
    return int(legal[int(rng.random() * len(legal))])


def random_game(game, seed):
    """The moves and rolls of a whole game."""
    position, rng, dice, moves, rolls = Position(game), random.Random(seed), Dice(seed), [], []
    while not position.is_over:
        if position.needs_roll:
            rolls.append(position.roll(dice=dice))
        else:
            moves.append(pick(rng, position.action_mask()))
            position.play(moves[-1], roll=False)
    return moves, rolls


class View(NamedTuple):
    """What an environment hands out after a reset or a step. Arrays are not copied."""

    observation: Any
    mask: Any
    player: int  # the observer
    rewards: dict  # for each player whom the caller plays
    terminated: bool = False
    truncated: bool = False

    @property
    def is_over(self):
        return self.terminated or self.truncated

    def frozen(self):
        return (self.observation.tobytes(), self.mask.tobytes(), *self[2:])


class Table:
    def follow(self, view, seed, steps=10**6):
        """Yield `view`, and then the view after each random step up to the end of the game."""
        rng = random.Random(seed)
        yield view
        while not view.is_over and steps:
            self.before, self.action = self.position().copy(), pick(rng, view.mask)
            view, steps = self.step(self.action), steps - 1
            yield view

    def play(self, seed, steps=10**6):
        return [view.frozen() for view in self.follow(self.reset(seed), seed, steps)]

    def final_position(self):
        return self.position()


class Aec(Table):
    def __init__(self, game, **options):
        self.env = BoardGameEnv(game, **options)
        self.space = self.env.observation_space("player_0")["observation"]

    def reset(self, seed=None, **options):
        self.env.reset(seed=seed, options=options)
        return self._view()

    def step(self, action):
        self.env.step(action)
        return self._view()

    def _view(self):
        seen, _, terminated, truncated, info = self.env.last()
        assert np.array_equal(info["action_mask"], seen["action_mask"])
        player = self.env.possible_agents.index(self.env.agent_selection)
        rewards = dict(enumerate(self.env.rewards.values()))
        return View(*seen.values(), player, rewards, terminated, truncated)

    def position(self):
        return self.env.position


class Single(Table):
    def __init__(self, game, **options):
        self.env = gymnasium.make(gymnasium_id(game), game=game, **options).unwrapped
        self.space = self.env.observation_space

    def reset(self, seed=None, **options):
        observation, info = self.env.reset(seed=seed, options=options)
        return self._view(observation, 0.0, False, False, info)

    def step(self, action):
        return self._view(*self.env.step(action))

    def _view(self, observation, reward, terminated, truncated, info):
        mask, seat = info["action_mask"], self.env.seat
        assert np.array_equal(mask, self.env.action_masks())
        return View(observation, mask, seat, {seat: reward}, terminated, truncated)

    def position(self):
        return self.env.position


class _SecondOfTwo(Table):
    """Watches game 1, while game 0 takes its first legal action."""

    _other = 0

    def position(self):
        return self.env.position(1)

    def _actions(self, action):
        return [self._other, action]


class Vector(_SecondOfTwo):
    def __init__(self, game, **options):
        self.env = gymnasium.make_vec(gymnasium_id(game), 2, game=game, **options)
        self.space = self.env.single_observation_space

    def reset(self, seed=None, **options):
        observations, infos = self.env.reset(seed=seed, options=options)
        self._seat = self.position().player
        return self._view(observations, [0.0] * 2, [False] * 2, [False] * 2, infos)

    def step(self, action):
        return self._view(*self.env.step(self._actions(action)))

    def _view(self, observations, rewards, terminated, truncated, infos):
        masks, paid = infos["action_mask"], {self._seat: float(rewards[1])}
        assert np.array_equal(masks, self.env.action_masks())
        self._other = masks[0].argmax()
        return View(observations[1], masks[1], self._seat, paid, terminated[1], truncated[1])


class Batch(_SecondOfTwo):
    def __init__(self, game, **options):
        self.env = make_batch(game, 2, **options)
        shared = {key: options[key] for key in ("features", "flat") if key in options}
        self.space = Aec(self.env.game, **shared).space

    def reset(self, seed=None):
        return self._view(self.env.reset(seed))

    def step(self, action):
        return self._view(self.env.step(self._actions(action)))

    def _view(self, step):
        self._other = step.action_mask[0].argmax()
        observation, mask, player, rewards, *ends = (field[1] for field in step)
        return View(observation, mask, int(player), dict(enumerate(rewards.tolist())), *ends)

    def final_position(self):
        """The batch has restarted by now."""
        return self.before.copy().play(self.action)


KINDS = (Aec, Single, Vector, Batch)
