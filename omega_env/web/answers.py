"""What the server says to each request, as plain values."""

from typing import Any

import numpy as np

from omega_env.core.position import Position
from omega_env.drawing.board import Bounds, pointers
from omega_env.drawing.palette import contrasting
from omega_env.errors import InputError
from omega_env.files import decode
from omega_env.records.game_record import GameRecord, numbered_games, parse_records
from omega_env.web.questions import Question
from omega_env.web.roster import Roster

Answer = dict[str, Any]


def view(question: Question) -> Answer:
    position, play = question.position, question.play
    scene, names = position.scene(), play.game.action_names
    return {
        "scene": scene,
        "bounds": Bounds.of(scene)._asdict(),
        "pointers": list(pointers(scene)),
        "inks": [contrasting(colour.fill) for colour in scene.colours],
        "legal": [names[action] for action in position.legal_actions()],
        "extra_actions": names[play.game.cells :],
        "player": None if position.is_over else position.player,
        "winner": position.winner,
        "movers": play.movers,
        "rolls": play.rolls,
        "idle_rolls": play.idle_rolls,
    }


def agent_move(question: Question, roster: Roster) -> Answer:
    action = roster.act(question.field("agent", str), question.position, len(question.play.moves))
    return {"move": question.play.game.action_names[action]}


def analysis(question: Question, roster: Roster) -> Answer:
    agent, position = question.field("agent", str), question.position
    if position.is_over:
        return {"policy": {}, "shares": _final_shares(position)}
    policy, shares = roster.analyse(agent, position, len(question.play.moves))
    chances, names = np.nan_to_num(policy).tolist(), position.game.action_names
    return {
        "policy": {names[action]: chances[action] for action in position.legal_actions()},
        "shares": None if shares is None else np.nan_to_num(shares).tolist(),
    }


def _final_shares(position: Position) -> list[float]:
    players = position.game.players
    if position.winner is None:
        return [1 / players] * players
    return [float(player == position.winner) for player in range(players)]


def saved_record(question: Question) -> Answer:
    agents, players = question.field("agents", list), question.play.game.players
    if len(agents) != players or not all(isinstance(name, str) for name in agents):
        raise InputError(f"the request's 'agents' must hold {players} names")
    return {"text": question.play.record(agents, question.forfeit).to_line()}


def opened_records(data: bytes) -> Answer:
    records = parse_records(decode(data, "the record"), "the record")
    if not records:
        raise InputError("the record holds no games")
    return {"games": [_opened(number, game) for number, game in numbered_games(records).items()]}


def _opened(number: int, record: GameRecord) -> Answer:
    game, last = record.game, record.final_position()
    return {
        "number": number,
        "game": game.name,
        "options": game.options,
        "moves": [game.action_names[move] for move in record.moves],
        "rolls": record.rolls,
        "forfeit": record.forfeit,
        "agents": record.agents,
        "result": game.verdict(last.row) if last.is_over else "Unfinished",
    }
