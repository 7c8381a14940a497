"""A game review: one value for each position, carried back from the end of the game."""

import contextlib
import dataclasses
import functools
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from omega_env._utils.errors import InputError, whole_number
from omega_env.analysis.positions import (
    MAX_LINE,
    Analyst,
    Value,
    after,
    default_analyst,
    final_shares,
    has_mover,
    is_provable,
)
from omega_env.arena.entrants import AgentLike, Entrant, enter_all
from omega_env.arena.running import Progress
from omega_env.core.position import Position
from omega_env.records.game_record import GameRecord, stored_game
from omega_env.reports import Plotted
from omega_env.workers import map_tasks

ANALYSIS_VERSION = 1
#: The least loss of winning chances in one turn that is called a mistake.
MISTAKE = 0.15
#: A smaller loss is within the noise of a search, and is never named.
_NOTABLE = 0.01
#: An endgame is solved if the mover seems to have had this much more than the move kept.
_DOUBT = 0.02
_STEPS_PER_BATCH = 16

#: A position, and the action that was played in it.
Move = tuple[Position, int]


@dataclass(frozen=True)
class Step:
    """The `action` that a `player` took, and what the analyst makes of it.

    Attributes:
        number: Its place in the game, from 1.
        win_probabilities: Each player's chance of the win before it, which is what the best
            action keeps.
        value: The mover's chance after it, before any roll that follows.
        best_value: The same after the best action. It is never below `value`.
        line: The best action, and then the best play that follows.
        is_exact: Whether all this is proved.
        is_opening: Whether the move was random, and not chosen by the player.
        shares_after: Each player's chance after it, of which `value` is the mover's. Unless a
            roll follows, these are the next step's `win_probabilities`.
        is_exact_after: Whether `shares_after` is proved.
        turn_loss: On the costliest step of a turn, what the whole turn lost. Otherwise 0.
        is_mistake: Whether the player chose the move, and it or its turn lost at least 15%. A
            loser who gave that much away in all has a mistake in the costliest turn.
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
    is_exact_after: bool = False
    turn_loss: float = 0.0
    is_mistake: bool = False

    @property
    def best(self) -> int:
        """The best action. It is the one played, if that is as good as any."""
        return self.line[0]

    @property
    def loss(self) -> float:
        """The chance of the win that the move gave away."""
        return self.best_value - self.value


@dataclass(frozen=True, repr=False)
class GameAnalysis(Plotted):
    """A `record` with one of `steps` for each move, as the named `agent` found with `seed`."""

    record: GameRecord
    agent: str
    seed: int
    steps: tuple[Step, ...]

    @functools.cached_property
    def decisive(self) -> Step | None:
        """The step that lost the game: a loser's worst mistake since the winner last trailed."""
        if (winner := board_winner(self.record)) is None:
            return None
        mistakes = []
        for step in reversed(self.steps):
            if step.player != winner and step.turn_loss >= MISTAKE:
                mistakes.append(step)
            if step.win_probabilities[winner] < max(step.win_probabilities):
                break
        return max(mistakes, key=lambda step: step.turn_loss, default=None)

    @property
    def costliest(self) -> list[Step]:
        """The costliest step of each turn that lost anything, the worst turn first.

        The `decisive` step leads them, or else the worst turn of a player who did not win.
        """
        costly = [step for step in reversed(self.steps) if step.turn_loss >= _NOTABLE]
        costly.sort(key=lambda step: -step.turn_loss)
        winner = board_winner(self.record)
        lead = self.decisive or next((step for step in costly if step.player != winner), None)
        return sorted(costly, key=lambda step: step is not lead)

    @property
    def mistakes(self) -> list[Step]:
        """The steps that are mistakes: the first of `costliest`, and the rest from the worst."""
        found = [step for step in reversed(self.steps) if step.is_mistake]
        found.sort(key=lambda step: -max(step.loss, step.turn_loss))
        lead = self.costliest[:1]
        return sorted(found, key=lambda step: step not in lead)

    @property
    def losses(self) -> list[float]:
        """The sum of what each player's turns gave away."""
        players = range(self.record.game.players)
        return [sum(step.turn_loss for step in self.steps if step.player == one) for one in players]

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
                    "turn_loss": round(step.turn_loss, 4),
                    "exact": step.is_exact,
                    "opening": step.is_opening,
                }
                for step in self.steps
            ],
            "decisive": self.decisive and self.decisive.number,
            "mistakes": [step.number for step in self.mistakes],
            "losses": [round(loss, 4) for loss in self.losses],
        }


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
        seed: Fixes the agent's random numbers.
        line: The most steps in a best line.
        workers: As for `open_pool`, like `ray`. They change nothing in the result.
        progress: Called with the number of steps done, and the number in all.
    """
    if not isinstance(record, GameRecord):
        kind = type(record).__name__
        raise InputError(f"analyse_game takes a GameRecord, as from read_records, not a {kind}")
    if not record.moves:
        raise InputError("this game has no moves to analyse")
    seed, line = whole_number("seed", seed, 0), whole_number("line", line, 1, MAX_LINE)
    agent = default_analyst(record.game) if agent is None else agent
    [(name, entrant)] = enter_all([agent]).items()
    analyst, batches = Analyst(entrant.agent, seed), batches_of(record)
    analyst.ask_agent([batches[0][0][0]])  # a bad agent is refused before any worker starts

    done, task = 0, functools.partial(_study_as, entrant, seed, line)
    with contextlib.closing(map_tasks(task, batches, workers, ray)) as studied:
        for count, searched in studied:
            analyst.searched.update(searched)
            done += count
            if progress:
                progress(done, len(record.moves))
    return GameAnalysis(record, name, seed, review(analyst, record, line))


def batches_of(record: GameRecord) -> list[list[Move]]:
    moves = list(zip(record.positions(), record.moves, strict=False))
    return [moves[at : at + _STEPS_PER_BATCH] for at in range(0, len(moves), _STEPS_PER_BATCH)]


def _study_as(
    entrant: Entrant, seed: int, line: int, moves: Sequence[Move]
) -> tuple[int, dict[bytes, Value]]:
    """An entrant, unlike its agent, can be sent to any worker."""
    analyst = Analyst(entrant.agent, seed)
    study(analyst, moves, line)
    return len(moves), analyst.searched


def study(analyst: Analyst, moves: Sequence[Move], line: int = 1) -> None:
    """Make the searches that `review` will need for these moves, a batch for each ply."""
    ahead = [position for position, _ in moves]
    for _ in range(max(line, 3)):  # a turn of two steps is valued at the third position
        found = zip(ahead, analyst.search(ahead), strict=True)
        ahead = [after(position, value.best) for position, value in found if not value.is_exact]
        ahead = [position for position in ahead if has_mover(position)]
    for position, played in moves:
        analyst.value(after(position, played))
        if not (value := analyst.value(position)).is_exact:
            analyst.action_value(position, value.best)


def review(analyst: Analyst, record: GameRecord, line: int = 1) -> tuple[Step, ...]:
    """Value each position from the last to the first, and read the steps off those values."""
    positions = dataclasses.replace(record, forfeit=None).positions()
    played = [[action] for action in record.moves] + [[]]
    found: dict[int, tuple[Value, Value]] = {}
    for at in reversed(range(len(positions))):
        if not has_mover(positions[at]):
            continue
        was_proved = analyst.value(positions[at]).is_exact
        found[at] = _carry_back(analyst, positions[at], played[at])
        if _needs_proof(analyst, positions[at], *found[at], was_proved):
            for later in [one for one in found if not all(value.is_exact for value in found[one])]:
                found[later] = _carry_back(analyst, positions[later], played[later], solve=True)

    steps = []
    for at, action in enumerate(record.moves):
        mover, (best, chosen) = positions[at].player, found[at]
        step = Step(
            number=at + 1,
            player=mover,
            action=action,
            win_probabilities=tuple(best.shares.tolist()),
            value=float(chosen.shares[mover]),
            best_value=float(best.shares[mover]),
            line=analyst.line(positions[at], best, line),
            is_exact=best.is_exact and chosen.is_exact,
            is_opening=at < record.opening,
            shares_after=tuple(chosen.shares.tolist()),
            is_exact_after=chosen.is_exact,
        )
        steps.append(step)
    return _with_mistakes(_with_turn_losses(steps, positions), board_winner(record))


def _carry_back(
    analyst: Analyst, position: Position, played: list[int], solve: bool = False
) -> tuple[Value, Value]:
    """The values of the best action, which is the position's, and of the one played, if any.

    The best is the one played, unless the analyst's choice does better.
    """
    mover, known = position.player, analyst.value(position)
    options = [analyst.action_value(position, action) for action in played]
    if not any(option.is_win_for(mover) for option in options):
        if solve and not known.is_exact:
            known = analyst.solve(position) or known
        if known.is_exact:
            options.append(known)
        # A win is proved quickly. So if a proof took too long, the analyst's choice is likely none.
        elif not (solve and played):
            choices = dict.fromkeys([known.best, analyst.search([position])[0].best])
            options += [analyst.action_value(position, action) for action in choices]
    best = max(options, key=lambda option: (option.shares[mover], option.is_exact))
    best = best._replace(is_exact=best.is_win_for(mover) or (best.is_exact and known.is_exact))
    analyst.reviewed[position.key()] = best
    return best, options[0]


def _needs_proof(
    analyst: Analyst, position: Position, best: Value, chosen: Value, was_proved: bool
) -> bool:
    """Whether a move may have lost something here, and the solver could tell."""
    if best.is_exact and chosen.is_exact:
        return False
    mover, [searched] = position.player, analyst.search([position])
    hope = max(best.shares[mover], searched.shares[mover])
    return (was_proved or hope - chosen.shares[mover] >= _DOUBT) and is_provable(position)


def _with_turn_losses(steps: list[Step], positions: list[Position]) -> list[Step]:
    """A turn is a player's steps in a row, with no roll among them. Random ones are in none."""
    marked, turn = list(steps), []
    for step in (step for step in steps if not step.is_opening):
        turn.append(step)
        ahead = after(positions[step.number - 1], step.action)
        if step is steps[-1] or not has_mover(ahead) or ahead.player != step.player:
            worst = max(reversed(turn), key=lambda one: one.loss)
            loss = turn[0].best_value - step.value
            marked[worst.number - 1] = dataclasses.replace(worst, turn_loss=loss)
            turn = []
    return marked


def _with_mistakes(steps: list[Step], winner: int | None) -> tuple[Step, ...]:
    chosen = [step for step in steps if not step.is_opening]
    mistakes = {step.number for step in chosen if max(step.loss, step.turn_loss) >= MISTAKE}
    losers = set() if winner is None else {step.player for step in chosen} - {winner}
    for loser in losers:
        own = [step for step in reversed(chosen) if step.player == loser]
        worst = max(own, key=lambda step: step.turn_loss)
        if sum(step.turn_loss for step in own) >= MISTAKE and worst.turn_loss >= _NOTABLE:
            mistakes.add(worst.number)
    return tuple(dataclasses.replace(step, is_mistake=step.number in mistakes) for step in steps)


def board_winner(record: GameRecord) -> int | None:
    """Who won on the board. No move decides a forfeit."""
    return record.final_position().winner if record.forfeit is None else None
