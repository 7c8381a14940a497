"""Teaching a PPO network who is winning, for search and for the play page.

PPO's critic predicts rewards, and only in the learner's own seat against its training
opponents. So the win head alone is fitted to whole games of the network against itself.
"""

import torch
from torch import Tensor
from torch.nn import functional

from omega_env.batching.batch import Batch
from omega_env.batching.rewards import win_probabilities_of
from omega_env.core.game import Game
from omega_training.models.board import BoardNetwork, action_columns, masked_log_softmax
from omega_training.models.optimiser import Optimiser

GAMES = 64
_UPDATES = 16


@torch.no_grad()
def _play(network: BoardNetwork, game: Game, seed: int) -> tuple[Tensor, Tensor]:
    """The summary of each position, and the shares of the win that followed, by seat."""
    columns, players = action_columns(game).to(network.device), game.players
    batch = Batch(game, GAMES, features=True, threads=1)
    step, is_live = batch.reset(seed), torch.ones(GAMES, dtype=torch.bool)
    shares, summaries, games, movers = torch.zeros(GAMES, players), [], [], []
    while is_live.any():
        planes, masks = (torch.from_numpy(part).to(network.device) for part in step[:2])
        prediction = network(planes, columns)
        summaries.append(prediction.summary[is_live])
        games.append(is_live.nonzero()[:, 0])
        movers.append(torch.from_numpy(step.player)[is_live])
        actions = torch.multinomial(masked_log_softmax(prediction.logits, masks).exp(), 1)
        step = batch.step(actions[:, 0].cpu().numpy())
        has_ended = is_live & torch.from_numpy(step.terminated | step.truncated)
        shares[has_ended] = torch.from_numpy(win_probabilities_of(step.rewards))[has_ended]
        is_live &= ~has_ended
    by_seat = (torch.cat(movers)[:, None] + torch.arange(players)) % players
    return torch.cat(summaries), shares[torch.cat(games)].gather(1, by_seat).to(network.device)


def fit_win_head(network: BoardNetwork, optimiser: Optimiser, game: Game, seed: int) -> float:
    """Return the mean loss."""
    summaries, shares = _play(network, game, seed)
    losses = []
    for chosen in torch.randperm(len(shares)).chunk(_UPDATES):
        loss = functional.cross_entropy(network.win_head(summaries[chosen]), shares[chosen])
        optimiser.zero_grad()
        loss.backward()
        optimiser.step()
        losses.append(loss.item())
    return sum(losses) / len(losses)
