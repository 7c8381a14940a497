"""Measuring a network during training, and telling which measurement is the better."""

import copy
import statistics
import sys

import torch

from omega_env.agents.network import NetworkAgent
from omega_env.arena import play_match
from omega_env.core.game import Game
from omega_training.config.schema import Evaluation
from omega_training.models.board import BoardNetwork
from omega_training.models.predictor import TorchPredictor
from omega_training.runs.logs import DRAWS, WINS, Row

# The best checkpoint is picked on these games, so they are not the ones that `omega eval` plays.
_SEED = 2**40


def evaluate(network: BoardNetwork, game: Game, settings: Evaluation) -> Row:
    """The shares of games won and drawn against each opponent."""
    player = copy.deepcopy(network)
    player.precision = torch.float32  # as it will play from its checkpoint
    agent = NetworkAgent(TorchPredictor(player, game))
    results: Row = {}
    for name in settings.opponents:
        match = play_match(game, agent, name, settings.games, _SEED)
        if match.forfeits:
            print(f"Left {name} out of the evaluation: {match.forfeits[0].reason}", file=sys.stderr)
        else:
            results[WINS + name] = match.wins / match.games
            results[DRAWS + name] = match.draws / match.games
    return results


def is_no_worse(new: Row, old: Row) -> bool:
    """By the mean score against the opponents that both have met. A draw counts half."""
    shared = [key.removeprefix(WINS) for key in new if key.startswith(WINS) and key in old]

    def score(row: Row) -> float:
        return statistics.fmean(row[WINS + name] + row[DRAWS + name] / 2 for name in shared)

    return not shared or score(new) >= score(old)
