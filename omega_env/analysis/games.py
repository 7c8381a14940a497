"""A played game, annotated step by step."""

import contextlib
import functools
from dataclasses import dataclass
from typing import Any, NamedTuple

from omega_env.agents.protocol import BatchAgent
from omega_env.analysis.moves import (
    Analyst,
    default_analyst,
    exact_shares,
    exact_values,
    final_shares,
)
from omega_env.arena.entrants import AgentLike, Entrant, enter_all
from omega_env.arena.running import Progress
from omega_env.core.position import Position
from omega_env.errors import InputError, whole_number
from omega_env.records.game_record import GameRecord, stored_game
from omega_env.workers import map_tasks

ANALYSIS_VERSION = 1
#: The least loss of winning chances that is called a mistake.
MISTAKE = 0.15
MAX_LINE = 32


@dataclass(frozen=True)
class Step:
    """One move of a game, and what the analyst makes of it.

    Attributes:
        number: Its place in the game, from 1.
        player: Who made it.
        action: The action that was played.
        win_probabilities: Each player's chance of the win before it, which is what the best
            action keeps.
        value: The mover's chance after it, before any roll that follows.
        best_value: The same after the best action. It is never below `value`.
        line: The best action, and then the best play that follows.
        is_exact: Whether all this is the solver's.
        is_opening: Whether the move was random, and not chosen by the player.
        shares_after: Each player's chance after it, of which `value` is the mover's.
    """

    number: int
    player: int
    action: int
    win_probabilities: tuple[float, ...]
    value: float
    best_value: float
    line: tuple[int, ...]
    is_exact: bool
    is_opening: bool
    shares_after: tuple[float, ...] = ()

    @property
    def best(self) -> int:
        """The best action. It is the one played, if that is as good as any."""
        return self.line[0]

    @property
    def loss(self) -> float:
        """The chance of the win that the move gave away."""
        return self.best_value - self.value

    @property
    def is_mistake(self) -> bool:
        """Whether the player chose the move, and it lost at least `MISTAKE`."""
        return self.loss >= MISTAKE and not self.is_opening


@dataclass(frozen=True)
class GameAnalysis:
    """An annotated game.

    Attributes:
        record: The game.
        agent: The name of the agent that analysed it.
        seed: The seed of that agent's random numbers.
        steps: One for each move.
    """

    record: GameRecord
    agent: str
    seed: int
    steps: tuple[Step, ...]

    @property
    def mistakes(self) -> list[Step]:
        """The steps that are mistakes, the worst first, and among equals the latest."""
        found = (step for step in self.steps if step.is_mistake)
        return sorted(found, key=lambda step: (-step.loss, -step.number))

    @property
    def win_probabilities(self) -> list[tuple[float, ...]]:
        """Each player's chance before each step, and then the result if the game is over."""
        final = self.record.final_position()
        result = [tuple(final_shares(final).tolist())] if final.is_over else []
        return [step.win_probabilities for step in self.steps] + result

    def to_dict(self) -> dict[str, Any]:
        """What `omega analyse --json` prints."""
        game, names = self.record.game, self.record.game.action_names
        return {
            "version": ANALYSIS_VERSION,
            **stored_game(game),
            "agents": list(self.record.agents),
            "winner": self.record.final_position().winner,
            "analyst": self.agent,
            "seed": self.seed,
            "steps": [
                {
                    "number": step.number,
                    "player": step.player,
                    "move": names[step.action],
                    "win_probabilities": [round(share, 4) for share in step.win_probabilities],
                    "value": round(step.value, 4),
                    "best": names[step.best],
                    "best_value": round(step.best_value, 4),
                    "line": [names[action] for action in step.line],
                    "loss": round(step.loss, 4),
                    "exact": step.is_exact,
                    "opening": step.is_opening,
                }
                for step in self.steps
            ],
            "mistakes": [step.number for step in self.mistakes],
        }


class Move(NamedTuple):
    """The step numbered `number` of a game, in which `action` was played in `position`."""

    position: Position
    number: int
    action: int
    is_opening: bool


def analyse_game(
    record: GameRecord,
    agent: AgentLike | None = None,
    seed: int = 0,
    *,
    line: int = 4,
    workers: int | None = 1,
    ray: str | None = None,
    progress: Progress | None = None,
) -> GameAnalysis:
    """Annotate each move of a game with who is winning, the best move, and what it lost.

    Args:
        record: A game, finished or not, as from `omega_env.records.read_records`.
        agent: An agent that estimates who wins, or its name. By default, `default_analyst`.
            The solver overrules it wherever it reaches.
        seed: Fixes the agent's random numbers.
        line: The most steps in a best line.
        workers: As for `open_pool`. It changes nothing in the result.
        ray: Likewise.
        progress: Called with the number of steps done, and the number in all.
    """
    if not isinstance(record, GameRecord):
        kind = type(record).__name__
        raise InputError(f"analyse_game takes a GameRecord, as from read_records, not a {kind}")
    if not record.moves:
        raise InputError("this game has no moves to analyse")
    seed, line = whole_number("seed", seed, 0), whole_number("line", line, 1, MAX_LINE)
    [(name, entrant)] = enter_all(
        [default_analyst(record.game) if agent is None else agent]
    ).items()
    positions = record.positions()
    Analyst(entrant.agent, seed).check(positions[0])

    moves = [
        Move(positions[at], at + 1, action, at < record.opening)
        for at, action in enumerate(record.moves)
    ]
    steps, task = [], functools.partial(_annotate_as, entrant, seed, line)
    with contextlib.closing(map_tasks(task, moves, workers, ray)) as annotated:
        for step in annotated:
            steps.append(step)
            if progress:
                progress(len(steps), len(moves))
    return GameAnalysis(record, name, seed, tuple(sorted(steps, key=lambda step: step.number)))


def _annotate_as(entrant: Entrant, seed: int, line: int, move: Move) -> Step:
    """An entrant, unlike its agent, can be sent to any worker."""
    return annotate(move, entrant.agent, seed, line)


def annotate(move: Move, agent: BatchAgent, seed: int, line: int = 1) -> Step:
    """One step, which owes nothing to the others. The play page asks for them one at a time."""
    position, played, mover = move.position, move.action, move.position.player
    analyst = Analyst(agent, seed << 20 | move.number)
    preferred, _ = analyst.view(position)
    exact = exact_values(position)
    # Both moves are valued one step on, so that neither a roll nor a deeper search counts as loss.
    shares = {
        action: analyst.shares_after(position, action)
        if exact is None
        else exact_shares(position, exact[action])
        for action in dict.fromkeys((played, preferred))
    }
    best = max(shares, key=lambda action: shares[action][mover])
    return Step(
        number=move.number,
        player=mover,
        action=played,
        win_probabilities=tuple(shares[best].tolist()),
        value=float(shares[played][mover]),
        best_value=float(shares[best][mover]),
        line=analyst.line(position, best, line),
        is_exact=exact is not None,
        is_opening=move.is_opening,
        shares_after=tuple(shares[played].tolist()),
    )
