"""The PettingZoo environment."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from gymnasium import spaces
from pettingzoo import AECEnv

from omega_env._utils.arrays import Array, Mask, Planes, Row, Stream
from omega_env._utils.errors import InputError, unknown
from omega_env.batching.checks import OwnsArrays
from omega_env.batching.random_steps import begin_games, replace_illegal
from omega_env.core import flow, interface
from omega_env.core.dice import with_script
from omega_env.core.game import Game
from omega_env.core.painting import paint
from omega_env.core.position import Action, Position, action_number, trusted_position
from omega_env.core.rng import FOR_DICE, make_streams
from omega_env.core.row import FINISHED, FORFEITED, PLAYER, STATUS, TO_MOVE, TRUNCATED
from omega_env.envs.options import EnvOptions, checked_mode, read_start, render_metadata, rendered
from omega_env.jit import kernel
from omega_env.jit.dispatch import Rules

__all__ = ["BoardGameEnv"]


@kernel
def step_and_mask(rules: Rules, row: Row, action: int, dice: Stream, mask: Mask) -> int:
    """Play and roll, fill the next mover's `mask` and return the STATUS; or return ILLEGAL."""
    if not flow.allows(rules, row, action):
        return flow.ILLEGAL
    interface.play(rules, row, action)
    flow.roll_while_due(rules, row, dice)
    flow.fill_mask(rules, row, mask)
    return int(np.int64(row[STATUS]))


@kernel
def paint_and_mask(rules: Rules, row: Row, observer: int, flat: Planes, mask: Mask) -> None:
    """The plain planes, and the mask if it is the observer's move. Otherwise that is left alone."""
    paint(rules, row, observer, flat)
    if observer == row[PLAYER]:
        flow.fill_mask(rules, row, mask)


_ONLY_GAME = np.zeros(1, np.int64)
_NOT_RUNNING = "no game is running; call reset() first"


class BoardGameEnv(OwnsArrays, AECEnv):
    """Agents `player_0`, `player_1`, ... take one step for each stone or bead.

    An action is a cell's number or name, or one more number for the swap under the pie rule. An
    observation is `{"observation": planes, "action_mask": mask}`, and the mask is 0 out of turn.
    It makes its own checks, since a chain of wrappers would cost several times what a step does.
    The `options` are the game's own, such as `size`, and those in docs/environments.md.
    """

    # Whether the caller can reach the live position, and so may have written to its row.
    _is_lent = False

    def __init__(self, game: str | Game, *, render_mode: str | None = None, **options: Any) -> None:
        super().__init__()
        self._options = EnvOptions(game, **options)
        self._game = game = self._options.game
        self._observer = self._options.observer
        self.render_mode = checked_mode(render_mode)
        self.metadata = render_metadata(name=game.versioned_name, is_parallelizable=False)

        self.possible_agents = [f"player_{player}" for player in range(game.players)]
        self._players = {agent: player for player, agent in enumerate(self.possible_agents)}
        self.action_spaces = {agent: spaces.Discrete(game.actions) for agent in self._players}
        self.observation_spaces = {
            agent: spaces.Dict(
                observation=self._observer.make_space(),
                action_mask=spaces.Box(0, 1, (game.actions,), np.int8),
            )
            for agent in self._players
        }
        self.state_space = self._observer.make_space()

        self.agents: list[str] = []
        self.infos: dict[str, dict[str, Any]] = {}
        # Checking a start compiles much that a plain loop never runs, and ours need no check.
        is_sound = game._is_built_in
        self._position = trusted_position(game, game.start()) if is_sound else Position(game)
        self._dice: Stream = np.zeros(1, np.uint64)  # seeded by the first reset
        self._is_started = self._awaits_step = False

    @property
    def game(self) -> Game:
        return self._game

    @property
    def position(self) -> Position:
        """The live position, until the next `reset`. Assigning one starts a game from it."""
        self._is_lent = True
        return self._position

    @position.setter
    def position(self, position: Position) -> None:
        if not self._is_started:
            raise InputError(_NOT_RUNNING)
        row, _, _ = read_start(self._game, {"position": position}, 0)
        if row[STATUS] != TO_MOVE:
            raise InputError("this position waits for a roll; roll it, or pass it to reset()")
        self._is_lent = True
        self._start_from(position)

    def _check_lent_row(self) -> None:
        try:  # it is copied if it has been made read-only
            self._position.row = self._game.checked_row(self._position.row)
        except InputError:
            problem = "env.position.row was written to, and is no longer legal; call reset()"
            raise InputError(problem) from None

    def observation_space(self, agent: str) -> spaces.Dict:
        return self.observation_spaces[agent]

    def action_space(self, agent: str) -> spaces.Discrete[np.int64]:
        return self.action_spaces[agent]

    def reset(self, seed: int | None = None, options: dict[str, Any] | None = None) -> None:
        """`options` may give a `position`, `moves` or a `diagram`, and scripted `rolls`."""
        start, rolls, opening = read_start(self._game, options, self._options.opening)
        carries_on = seed is None and self._is_started
        stream = self._dice[None, :1] if carries_on else make_streams([seed], FOR_DICE)
        dice, row = with_script(stream, rolls, slice(None)), np.empty_like(start)
        begin_games(self._game, start, row[None], dice, _ONLY_GAME, opening)
        if row[STATUS] >= FINISHED:
            raise InputError("from this start, the game ends before anyone can move")
        self._dice, self._is_lent = dice[0], False
        self._start_from(trusted_position(self._game, row))

    def _start_from(self, position: Position) -> None:
        self._position = position
        self._paid = np.zeros((1, self._game.players))
        self.agents = self.possible_agents[:]
        self.rewards = dict.fromkeys(self.agents, 0.0)
        self._cumulative_rewards = dict.fromkeys(self.agents, 0.0)
        self.terminations = dict.fromkeys(self.agents, False)
        self.truncations = dict.fromkeys(self.agents, False)
        self.infos = {agent: {"action_mask": self._empty_mask()} for agent in self.agents}
        self._is_started, self._awaits_step = True, False
        self._skip_agent_selection = None
        self.agent_selection = self.agents[position.player]
        self._pass_to_mover(position.action_mask())
        if self._options.illegal == "random":
            self._latest_steps = {agent: {"illegal": False, "played": -1} for agent in self.agents}
            self._report_latest_steps()
        if self.render_mode == "human":
            self.render()

    def step(self, action: Action | None) -> None:
        """Take the selected agent's action, which is None once its game has ended."""
        self._awaits_step = False
        if not self.agents:
            raise InputError(_NOT_RUNNING)
        agent = self.agent_selection
        if self.terminations[agent] or self.truncations[agent]:
            self._was_dead_step(action)
            return
        if agent != self._mover:
            raise InputError(f"{self._mover} is to move, so agent_selection cannot be {agent!r}")
        if self._is_lent:
            self._check_lent_row()
        game, row = self._game, self._position.row
        played = number = action_number(game, action)
        mask = np.empty(game.actions, np.int8)
        status = step_and_mask(game.rules, row, number, self._dice, mask)
        if status == flow.ILLEGAL:
            played, status = self._answer_illegal(number, mask)

        if status >= FINISHED or self._options.payer.shaped or self._options.penalty:
            self._pay(self._options.penalty * (played != number))
        if status >= FINISHED:
            self._end()
        else:
            self._pass_to_mover(mask)
        if self._options.illegal == "random":
            self._latest_steps[agent] = {"illegal": played != number, "played": played}
            self._report_latest_steps()
        if self.render_mode == "human":
            self.render()

    def _answer_illegal(self, action: int, mask: Mask) -> tuple[int, int]:
        """The action that counts, and the status after it. If play goes on, it fills `mask`."""
        rules, row = self._game.rules, self._position.row
        if self._options.illegal == "raise" or row[STATUS] != TO_MOVE:
            raise self._position.refusal(action)
        if self._options.illegal == "forfeit":
            flow.forfeit(self._game, row)
            return action, FORFEITED
        actions, replaced = np.array([action], np.int64), np.empty(1, np.bool_)
        replace_illegal(rules, row[None], self._dice[None], _ONLY_GAME, actions, replaced)
        return actions.item(), step_and_mask(rules, row, actions.item(), self._dice, mask)

    def _report_latest_steps(self) -> None:
        for agent, info in self.infos.items():
            self.infos[agent] = info | self._latest_steps[agent]

    def _pass_to_mover(self, mask: Mask) -> None:
        self._mover = mover = self.possible_agents[self._position.row.item(PLAYER)]
        if mover != self.agent_selection:
            self.infos[self.agent_selection] = {"action_mask": self._empty_mask()}
            self.agent_selection = mover
        self.infos[mover] = {"action_mask": mask}

    def _pay(self, penalty: float) -> None:
        rewards = self._options.payer.pay(self._position.row[None], self._paid)
        self.rewards = dict(zip(self.agents, rewards[0].tolist(), strict=True))
        self.rewards[self.agent_selection] -= penalty
        self._cumulative_rewards[self.agent_selection] = 0.0
        self._accumulate_rewards()

    def _end(self) -> None:
        is_truncated = bool(self._position.row[STATUS] == TRUNCATED)
        self.terminations = dict.fromkeys(self.agents, not is_truncated)
        self.truncations = dict.fromkeys(self.agents, is_truncated)
        # A float, because a score can pass what the tensors of other libraries hold.
        self.infos = {
            agent: {"action_mask": self._empty_mask(), "score": float(score)}
            for agent, score in zip(self.agents, self._position.scores(), strict=True)
        }
        following = (self._players[self.agent_selection] + 1) % self._game.players
        self.agent_selection = self.possible_agents[following]

    def _empty_mask(self) -> Mask:
        return np.zeros(self._game.actions, np.int8)

    def observe(self, agent: str) -> dict[str, Array]:
        """What any agent sees, in or out of turn."""
        if self._is_lent:
            self._check_lent_row()
        if (player := self._players.get(agent)) is None:
            raise unknown("agent", agent, self.possible_agents)
        observer, row, mask = self._observer, self._position.row, self._empty_mask()
        if observer.is_plain and not observer.flat:
            painted = np.empty(observer.size, np.int8)
            paint_and_mask(self._game.rules, row, player, painted, mask)
            return {"observation": painted.reshape(observer.shape), "action_mask": mask}
        if player == row.item(PLAYER):
            flow.mask_of(self._game.rules, row, mask)
        return {"observation": observer.observe_one(row, player), "action_mask": mask}

    def last(self, observe: bool = True) -> tuple[Any, float, bool, bool, dict[str, Any]]:
        if not self.agents:
            raise InputError(_NOT_RUNNING)
        agent = self.agent_selection
        return (
            self.observe(agent) if observe else None,
            self._cumulative_rewards[agent],
            self.terminations[agent],
            self.truncations[agent],
            self.infos[agent],
        )

    def agent_iter(self, max_iter: int = 2**63) -> Iterator[str]:
        if not self._is_started:
            raise InputError(_NOT_RUNNING)
        return _Turns(self, max_iter)

    def _turns(self, most: int) -> Iterator[str]:
        while self.agents and most > 0:
            most -= 1
            self._awaits_step = True
            yield self.agent_selection
            if self._awaits_step and most > 0:
                raise InputError("a loop over agent_iter() must call step() or reset() each time")

    def state(self) -> Array:
        """The whole position, as `player_0` observes it: nothing is hidden in these games."""
        if self._is_lent:
            self._check_lent_row()
        return self._observer.observe_one(self._position.row, 0)

    def render(self) -> str | Array | None:
        """The board as text or pixels, by `render_mode`. The human mode prints the text."""
        if self._is_lent:
            self._check_lent_row()
        return rendered(self._position, self.render_mode)

    def close(self) -> None:
        """There is nothing to release."""


class _Turns(Iterator[str]):
    """Each loop over it starts anew, as over PettingZoo's own, and runs in a quick generator."""

    def __init__(self, env: BoardGameEnv, most: int) -> None:
        self._env, self._most = env, most
        self._running = iter(self)

    def __iter__(self) -> Iterator[str]:
        return self._env._turns(self._most)

    def __next__(self) -> str:
        return next(self._running)
