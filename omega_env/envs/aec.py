"""The PettingZoo environment."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from gymnasium import spaces
from pettingzoo import AECEnv

from omega_env.arrays import Array, Mask, Stream
from omega_env.batching.paying import Payer
from omega_env.batching.planes import Observer
from omega_env.core import flow
from omega_env.core.dice import with_script
from omega_env.core.game import Game
from omega_env.core.position import Action, Position, action_number
from omega_env.core.rng import FOR_DICE, make_streams
from omega_env.core.row import FINISHED, FORFEITED, PLAYER, STATUS, TRUNCATED
from omega_env.envs.options import game_for, raises_on_illegal, read_start
from omega_env.errors import InputError, unknown
from omega_env.render import FRAMES_PER_SECOND, RENDER_MODES, checked_mode, render

_ONLY_GAME = np.zeros(1, np.int64)


class BoardGameEnv(AECEnv):
    """Agents `player_0`, `player_1`, ... take one step for each stone or bead.

    Action: a cell's number, or one more for the swap under the pie rule.
    Observation: `{"observation": planes, "action_mask": mask}`; the mask is 0 out of turn.
    Reward: 0 until the end. Then the winner gets 1 and the others share -1; a draw pays 0.

    It makes its own checks of order and legality, since a chain of wrappers would cost
    several times what a step does.
    """

    def __init__(
        self,
        game: str | Game,
        *,
        features: bool = False,
        planes: str | None = None,
        flat: bool = False,
        reward: str = "win",
        shaped: bool = False,
        illegal: str = "forfeit",
        render_mode: str | None = None,
        **game_options: Any,
    ) -> None:
        super().__init__()
        self.game = game_for(game, game_options)
        self.render_mode = checked_mode(render_mode)
        self.metadata = {
            "name": f"{self.game.name}_v{self.game.version}",
            "render_modes": list(RENDER_MODES),
            "render_fps": FRAMES_PER_SECOND,
            "is_parallelizable": False,
        }
        self._observer = Observer(self.game, features, flat, planes)
        self._payer = Payer(self.game, reward, shaped)
        self._raises = raises_on_illegal(illegal)

        self.possible_agents = [f"player_{player}" for player in range(self.game.players)]
        self._players = {agent: player for player, agent in enumerate(self.possible_agents)}
        self.action_spaces = {agent: spaces.Discrete(self.game.actions) for agent in self._players}
        self.observation_spaces = {
            agent: spaces.Dict(
                observation=self._observer.make_space(),
                action_mask=spaces.Box(0, 1, (self.game.actions,), np.int8),
            )
            for agent in self._players
        }
        self.state_space = self._observer.make_space()

        self.agents: list[str] = []
        self.position = Position(self.game)
        self.infos: dict[str, dict[str, Any]] = {}
        self._dice: Stream = np.zeros(1, np.uint64)  # seeded by the first reset
        self._is_started = False

    def observation_space(self, agent: str) -> spaces.Dict:
        return self.observation_spaces[agent]

    def action_space(self, agent: str) -> spaces.Discrete[np.int64]:
        return self.action_spaces[agent]

    def reset(self, seed: int | None = None, options: dict[str, Any] | None = None) -> None:
        """`options` may hold a start, as `position`, `moves` or `diagram`, and scripted `rolls`."""
        start, rolls = read_start(self.game, options)
        carries_on = seed is None and self._is_started
        stream = self._dice[None, :1] if carries_on else make_streams([seed], FOR_DICE)
        dice = with_script(stream, rolls, slice(None))
        row = np.empty_like(start)
        flow.begin_games(self.game.rules, start, row[None], dice, _ONLY_GAME)
        position = Position(self.game, row)
        if position.is_over:
            raise InputError("from this start, the game ends before anyone can move")
        self.position, self._dice = position, dice[0]
        self._paid = np.zeros((1, self.game.players))

        self.agents = self.possible_agents[:]
        self.rewards = dict.fromkeys(self.agents, 0.0)
        self._cumulative_rewards = dict.fromkeys(self.agents, 0.0)
        self.terminations = dict.fromkeys(self.agents, False)
        self.truncations = dict.fromkeys(self.agents, False)
        self.infos = {agent: {"action_mask": self._empty_mask()} for agent in self.agents}
        self._is_started = self._is_live = True
        self._skip_agent_selection = None
        self.agent_selection = self.agents[self.position.player]
        self._pass_to_mover()
        if self.render_mode == "human":
            self.render()

    def step(self, action: Action | None) -> None:
        if not self.agents:
            raise InputError("no game is running; call reset() first")
        if not self._is_live:
            self._was_dead_step(action)
            return
        rules, row = self.game.rules, self.position.row
        number = action_number(self.game, action)
        status = flow.try_step(rules, row, number, self._dice, True)
        if status == flow.ILLEGAL:
            if self._raises:
                raise self.position.refusal(number)
            flow.forfeit(self.game, row)
            status = FORFEITED

        if status >= FINISHED or self._payer.shaped:
            self._pay()
        if status >= FINISHED:
            self._end()
        else:
            self._pass_to_mover()
        if self.render_mode == "human":
            self.render()

    def _pass_to_mover(self) -> None:
        row = self.position.row
        mover = self.possible_agents[row.item(PLAYER)]
        if mover != self.agent_selection:
            self.infos[self.agent_selection] = {"action_mask": self._empty_mask()}
            self.agent_selection = mover
        mask = np.empty(self.game.actions, np.int8)
        flow.mask_of(self.game.rules, row, mask)
        self.infos[mover] = {"action_mask": mask}

    def _pay(self) -> None:
        rewards = self._payer.pay(self.position.row[None], self._paid)
        self.rewards = dict(zip(self.agents, rewards[0].tolist(), strict=True))
        self._cumulative_rewards[self.agent_selection] = 0.0
        self._accumulate_rewards()

    def _end(self) -> None:
        self._is_live = False
        is_truncated = bool(self.position.row[STATUS] == TRUNCATED)
        self.terminations = dict.fromkeys(self.agents, not is_truncated)
        self.truncations = dict.fromkeys(self.agents, is_truncated)
        # A float, because a score can pass what the tensors of other libraries hold.
        self.infos = {
            agent: {"action_mask": self._empty_mask(), "score": float(score)}
            for agent, score in zip(self.agents, self.position.scores(), strict=True)
        }
        following = (self._players[self.agent_selection] + 1) % self.game.players
        self.agent_selection = self.possible_agents[following]

    def _empty_mask(self) -> Mask:
        return np.zeros(self.game.actions, np.int8)

    def observe(self, agent: str) -> dict[str, Array]:
        row = self.position.row
        mask = self._empty_mask()
        player = self._players.get(agent)
        if player is None:
            raise unknown("agent", agent, self.possible_agents)
        if player == row.item(PLAYER):
            flow.mask_of(self.game.rules, row, mask)
        return {"observation": self._observer.observe_one(row, player), "action_mask": mask}

    def last(self, observe: bool = True) -> tuple[Any, float, bool, bool, dict[str, Any]]:
        if not self.agents:
            raise InputError("no game is running; call reset() first")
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
            raise InputError("no game is running; call reset() first")
        while self.agents and max_iter > 0:
            max_iter -= 1
            yield self.agent_selection

    def state(self) -> Array:
        """The whole position, as `player_0` observes it: nothing is hidden in these games."""
        return self._observer.observe_one(self.position.row, 0)

    def render(self) -> str | Array | None:
        return render(self.position, self.render_mode)

    def close(self) -> None:
        """There is nothing to release."""
