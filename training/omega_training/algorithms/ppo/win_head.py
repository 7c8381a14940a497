"""Teaching a PPO network who is winning, for search and for the play page.

PPO's critic predicts rewards, and only in the learner's own seat against its training
opponents. So the win logits are fitted on the side, to whole games of the network against
itself. A network with a head for them has that head fitted alone. Any other is fitted whole,
while its policy and its critic are held to what they were, as in the auxiliary phase of
Phasic Policy Gradient (Cobbe et al., 2021).
"""

from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn import functional

from omega_env.batching.batch import Batch
from omega_env.batching.rewards import win_probabilities_of
from omega_training.models.masking import masked_log_softmax, sample_actions
from omega_training.models.model import Model
from omega_training.models.optimiser import Optimiser

GAMES = 64
_UPDATES = 16
_LARGEST_BATCH = 256  # for a whole network


class _Seen(NamedTuple):
    inputs: Tensor  # the planes, or the summary where the network gives one
    masks: Tensor
    log_policy: Tensor
    critic: Tensor


@torch.no_grad()
def _play(model: Model, seed: int) -> tuple[_Seen, Tensor]:
    """Each position, and the win probabilities that its game ended with, by seat."""
    players = model.game.players
    batch = Batch(model.game, GAMES, planes=model.planes, threads=1)
    step, is_live = batch.reset(seed), torch.ones(GAMES, dtype=torch.bool)
    results, seen, games, movers = torch.zeros(GAMES, players), [], [], []
    while is_live.any():
        planes, masks = (torch.from_numpy(part).to(model.device) for part in step[:2])
        outputs = model(planes)
        log_policy = masked_log_softmax(outputs.logits, masks)
        inputs = planes if outputs.summary is None else outputs.summary
        seen.append([part[is_live] for part in (inputs, masks, log_policy, outputs.values[:, 0])])
        games.append(is_live.nonzero()[:, 0])
        movers.append(torch.from_numpy(step.player)[is_live])
        step = batch.step(sample_actions(log_policy).cpu().numpy())
        has_ended = is_live & torch.from_numpy(step.terminated | step.truncated)
        results[has_ended] = torch.from_numpy(win_probabilities_of(step.rewards))[has_ended]
        is_live &= ~has_ended
    by_seat = (torch.cat(movers)[:, None] + torch.arange(players)) % players
    targets = results[torch.cat(games)].gather(1, by_seat).to(model.device)
    return _Seen(*map(torch.cat, zip(*seen, strict=True))), targets


def _whole_network(model: Model, seen: _Seen) -> tuple[Tensor, Tensor]:
    """The win logits, and how far the policy and the critic have drifted."""
    outputs = model(seen.inputs)
    log_policy, critic = masked_log_softmax(outputs.logits, seen.masks), outputs.values[:, 0]
    drift = functional.kl_div(log_policy, seen.log_policy, reduction="batchmean", log_target=True)
    wins = outputs.win_logits
    if wins is None:  # the other seats' values are free, and a softmax needs no more
        wins = torch.cat([critic.detach()[:, None], outputs.values[:, 1:]], dim=1)
    return wins, drift + functional.mse_loss(critic, seen.critic)


def fit_win_head(model: Model, optimiser: Optimiser, seed: int) -> float:
    """Return the mean loss."""
    seen, targets = _play(model, seed)
    has_summary, losses = seen.inputs.is_floating_point(), []
    for chosen in torch.randperm(len(targets)).chunk(_UPDATES):
        if has_summary:
            wins = model.network.get_submodule("win_head")(seen.inputs[chosen])
            drift = wins.new_zeros(())
        else:
            chosen = chosen[:_LARGEST_BATCH]
            wins, drift = _whole_network(model, _Seen(*(part[chosen] for part in seen)))
        loss = functional.cross_entropy(wins, targets[chosen])
        optimiser.zero_grad()
        (loss + drift).backward()
        optimiser.step()
        losses.append(loss.item())
    return sum(losses) / len(losses)
