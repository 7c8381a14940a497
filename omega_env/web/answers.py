"""What the server says to each request, as plain values. Nothing that a page sends is trusted."""

import dataclasses
import functools
import itertools
import json
import time
from collections.abc import Sequence
from typing import Any

import numpy as np

from omega_env._utils.errors import InputError, whole_number
from omega_env.agents.names import parse_name
from omega_env.analysis.games import GameAnalysis, batches_of, review, study
from omega_env.analysis.positions import Analyst, after, default_analyst, exact_values
from omega_env.analysis.report import Annotator, turn_points
from omega_env.core.game import Game
from omega_env.core.position import Position
from omega_env.games import game_class, game_options, game_versions, make_game, self_contained
from omega_env.records.files import Numbering
from omega_env.records.game_record import GameRecord, RecordParser, field_in, names_in
from omega_env.records.lines import lines_of_bytes
from omega_env.render.layout import Bounds, contrasting, pointers
from omega_env.reports import describe_game
from omega_env.web.playthrough import HUMAN, Playthrough
from omega_env.web.roster import Roster

Answer = dict[str, Any]

_SECONDS_PER_ANSWER = 0.4  # how often long work reports its progress


class Question:
    """A JSON object that holds a game so far: `game`, `options`, `moves` and `rolls`."""

    def __init__(self, body: bytes, seed: int | None) -> None:
        try:
            self.fields = fields = json.loads(body)
        except (ValueError, RecursionError):
            fields = None
        if not isinstance(fields, dict):
            raise InputError("the request must be one JSON object")
        options = self_contained(field_in(fields, "options", dict))
        self.game = _game(field_in(fields, "game", str), json.dumps(options))
        self.play = self.playthrough(fields, seed)
        self.position = self.play.position
        self.forfeit = None if fields.get("forfeit") is None else field_in(fields, "forfeit", str)
        if self.forfeit is not None:
            self.position = self.play.record((), self.forfeit).final_position()

    @property
    def agent(self) -> str:
        return str(self.fields.get("agent"))

    def playthrough(self, line: object, seed: int | None = None) -> Playthrough:
        fields = line if isinstance(line, dict) else {}
        moves, rolls = field_in(fields, "moves", list), field_in(fields, "rolls", list)
        return Playthrough(self.game, moves, rolls, seed)

    def record(self) -> GameRecord:
        """The game, with its `agents`, the `authors` of its moves and its `opening`."""
        fields, steps = self.fields, len(self.play.moves)
        agents = names_in(fields, "agents", self.game.players, "player")
        return dataclasses.replace(
            self.play.record(agents, self.forfeit),
            opening=whole_number("opening", fields.get("opening", 0), 0, steps),
            authors=names_in(fields, "authors", steps, "move") if fields.get("authors") else (),
        )


@functools.lru_cache(maxsize=32)
def _game(name: str, options: str) -> Game:
    """The options are JSON, which unlike a tuple tells 1 from 1.0 and from true in a cache."""
    return make_game(name, **json.loads(options))


def describe_menu(first: Game, seats: Sequence[str], roster: Roster) -> dict[str, Any]:
    start, asked = _exact_name(first), _unusual_options(first)
    names = [_exact_name(game_class(name)) for name in game_versions()]
    return {
        "games": [_entry(name, asked if name == start else {}) for name in names],
        "human": HUMAN,
        "agents": roster.names,
        "descriptions": {name: parse_name(name).summary for name in roster.names},
        "start": {"game": start, "options": first.options, "seats": seats},
    }


def _exact_name(game: Game | type[Game]) -> str:
    """The name by which a tab asks for this version of a game."""
    return f"{game.name}_v{game.version}" if game.version else game.name


def _entry(game: str, asked: dict[str, Any]) -> dict[str, Any]:
    """`combinations` lists the values that go together, which the game's constructor decides."""
    kind, choices = game_class(game), _choices(game, asked)
    names = [choice["name"] for choice in choices]
    every = itertools.product(*(choice["values"] for choice in choices))
    return {
        "name": game,
        "title": f"{kind.title} v{kind.version}" if kind.version else kind.title,
        "options": choices,
        "combinations": [
            values for values in every if _made(game, dict(zip(names, values, strict=True)))
        ],
    }


def _choices(game: str, asked: dict[str, Any]) -> list[dict[str, Any]]:
    """The game's own menu, widened to take in what the command line asked for."""
    menu, defaults = game_class(game).menu, game_options(game)
    choices = []
    for option in dict.fromkeys([*menu, *asked]):
        chosen = asked.get(option, defaults[option])
        values = list(dict.fromkeys([*menu.get(option, ()), defaults[option], chosen]))
        choices.append({"name": option, "values": values, "chosen": chosen})
    return choices


def _unusual_options(game: Game) -> dict[str, Any]:
    """Only those that matter: one that follows from the others would pin the menu down."""
    options = game.options
    for option in game.options:
        fewer = {key: value for key, value in options.items() if key != option}
        if _made(game.versioned_name, fewer) == game:
            options = fewer
    return options


def _made(game: str, options: dict[str, Any]) -> Game | None:
    try:
        return make_game(game, **options)
    except ValueError:  # an outside game need not raise our own kind
        return None


def view(question: Question, roster: Roster) -> Answer:
    position, play = question.position, question.play
    game, scene = play.game, position.scene()
    names, is_played_out = game.action_names, position.is_over and question.forfeit is None
    return {
        "title": game.title,
        "board": describe_game(game),
        "agents": [name for name in roster.names if roster.can_play(name, game)],
        "rules": game.commentary.rules(game),
        "default_agent": roster.default_for(game),
        "default_analyst": default_analyst(game),
        "levels": [level._asdict() for level in roster.levels_for(game)],
        "places": roster.places_for(game),
        "task": game.commentary.task(position),
        "scene": scene,
        "bounds": Bounds.of(scene)._asdict(),
        "pointers": list(pointers(scene)),
        "inks": [contrasting(colour.fill) for colour in scene.colours],
        "legal": [names[action] for action in position.legal_actions()],
        "targets": _targets(position),
        "extra_actions": names[game.cells :],
        "player": None if position.is_over else position.player,
        "winner": position.winner,
        "result": _result(position),
        "reason": game.commentary.result(position) if is_played_out else "",
        "movers": play.movers,
        "rolls": play.rolls,
        "events": [event._asdict() for event in play.events],
    }


def agent_move(question: Question, roster: Roster) -> Answer:
    action = roster.act(question.agent, question.position, len(question.play.moves))
    return {"move": question.game.action_names[action]}


def _targets(position: Position) -> dict[str, str]:
    """The cell for each legal action: its own, or the one that it fills, as a dropped disc does."""
    game, legal = position.game, position.legal_actions()
    cells = {action: action for action in legal if action < game.cells}
    for action in legal[len(cells) :]:
        changed = np.flatnonzero(after(position, action).board != position.board).tolist()
        if len(changed) == 1 and changed[0] not in cells.values():
            cells[action] = changed[0]
    names = [cell.name for cell in position.scene().cells]
    return {game.action_names[action]: names[cell] for action, cell in cells.items()}


def _result(position: Position) -> str:
    return position.game.verdict(position.row) if position.is_over else "Unfinished"


def saved_record(question: Question, roster: Roster) -> Answer:
    return {"text": question.record().to_line()}


def opened_records(data: bytes, name: str, done: int) -> Answer:
    """Some more of a record's games, after the first `done`, so that a large one opens at once."""
    lines = list(lines_of_bytes(data, name))
    numbering, parser, games = Numbering(), RecordParser(), []
    skimmed = [line for line, _ in numbering.skim(lines)]
    numbers, places = numbering.order(name)
    deadline = time.monotonic() + _SECONDS_PER_ANSWER
    for number, place in zip(numbers[done:].tolist(), places[done:], strict=True):
        games.append(_opened(number, parser.checked(skimmed[place])))
        if time.monotonic() > deadline:
            break
    warning = "The last line is cut short, and is left out." if lines[-1].is_torn else ""
    return {"games": games, "total": len(numbers), "warning": warning}


def _opened(number: int, record: GameRecord) -> Answer:
    game, last = record.game, record.final_position()
    # A colour alone does not say who won, since players may swap.
    who, verb = (last.winner, "wins") if record.forfeit is None else (last.player, "forfeits")
    return {
        "number": number,
        "game": _exact_name(game),
        "options": game.options,
        "moves": [game.action_names[move] for move in record.moves],
        "rolls": record.rolls,
        "forfeit": record.forfeit,
        "opening": record.opening,
        "agents": record.agents,
        "credited": record.authors,
        "result": _result(last),
        "outcome": None if who is None else (who, f"{verb} as {game.title_of(last.row, who)}"),
    }


def analysis(question: Question, roster: Roster) -> Answer:
    """The analyst's policy, and the solver's best moves. Chances come only from the review."""
    position, names = question.position, question.game.action_names
    if position.is_over:
        return {"policy": {}, "best": [], "exact": False, "estimates": True}
    with roster.agent(question.agent, len(question.play.moves), "analyse") as agent:
        policy, shares = agent.analyse(position.copy())
    policy, legal = np.nan_to_num(policy), position.legal_actions()
    exact = None if shares is None else exact_values(position)
    merits = policy if exact is None else exact
    best = [action for action in legal if merits[action] == merits[legal].max()]
    return {
        "policy": {names[action]: float(policy[action]) for action in legal},
        "best": [] if len(best) == len(legal) > 1 else [names[action] for action in best],
        "exact": exact is not None,
        "estimates": shares is not None,
    }


def game_review(question: Question, roster: Roster) -> Answer:
    """The review of `omega analyse`, or else how many of its batches are `done` so far.

    The `variations` are reviewed first, so that what they showed holds in this game too.
    """
    name, seed, record = question.agent, roster.seed or 0, question.record()
    lines = field_in(question.fields, "variations", list)
    variations = [question.playthrough(line).record(record.agents) for line in lines]
    deadline = time.monotonic() + _SECONDS_PER_ANSWER
    batches = [batch for one in (*variations, record) for batch in batches_of(one)]
    with roster.agent(name, job="analyse") as agent:
        analyst = Analyst(agent, seed, *_findings(roster, name, record.game))
        for done in range(field_in(question.fields, "done", int, 0), len(batches)):
            study(analyst, batches[done])
            if time.monotonic() > deadline:
                return {"done": done + 1, "total": len(batches) + 1}
        for variation in variations:
            review(analyst, variation)
        found = GameAnalysis(record, name, seed, review(analyst, record))
        last = analyst.value(question.position)

    words, game = Annotator(found), record.game
    steps = [
        {
            "number": step.number,
            "player": step.player,
            "mover": words.mover(step),
            "before": step.win_probabilities,
            "after": step.shares_after,
            "best": game.action_names[step.best],
            "points": turn_points(step),
            "verdict": words.verdict(step),
        }
        for step in found.steps
    ]
    return {
        "steps": steps,
        "shares": [*(step["before"] for step in steps), last.shares.tolist()],
        "best": None if question.position.is_over else game.action_names[last.best],
        "costliest": [step.number for step in words.costliest],
        "mistakes": [step.number for step in found.mistakes],
        "summary": f"{words.finding()} {words.losses()}" if steps else "",
        "colours": [question.position.colour_of(player) for player in range(game.players)],
    }


@functools.lru_cache(maxsize=8)
def _findings(roster: Roster, analyst: str, game: Game) -> tuple[dict[bytes, Any], ...]:
    """What was searched and solved is kept, so that one more move costs only its own searches."""
    return {}, {}
