"""PPO by self-play, with one network in every seat, in one file of plain PyTorch, for copying."""

import argparse
from collections.abc import Callable
from typing import NamedTuple

import torch
from torch import Tensor, nn

import omega_env
from omega_env import Batch
from omega_env.arena import play_match
from omega_env.ladder import ladders, rate
from omega_training import make_network
from omega_training.network import PlanesNetwork

GAMES = 64
ROLLOUT_STEPS = 64  # of each game, between updates; with few, an update sees only part of a game
MINIBATCH = 1024
LEARNING_RATE = 2e-2  # it falls to 0
ENTROPY_WEIGHT = 0.25  # Omega does best with much
GAE_LAMBDA = 0.8
CLIP = 0.2
VALUE_WEIGHT = 3.0
MATCH_SEED = 1_000_000  # far from the seeds that training uses


class Rollout(NamedTuple):
    """Every field starts with the axes (step, game). Values and rewards are by player."""

    planes: Tensor
    masks: Tensor
    movers: Tensor
    actions: Tensor
    log_probs: Tensor
    values: Tensor
    rewards: Tensor
    ended: Tensor


def evaluate(
    network: nn.Module, planes: Tensor, masks: Tensor, movers: Tensor
) -> tuple[Tensor, Tensor]:
    """Log-probabilities, and values by player. The network's own count from the mover's seat."""
    logits, values = network(planes)[:2]
    players = values.shape[1]
    seats = (torch.arange(players) - movers[:, None]) % players
    return logits.masked_fill(masks == 0, -1e9).log_softmax(dim=1), values.gather(1, seats)


@torch.no_grad()
def collect(
    network: nn.Module, batch: Batch, seen: list[Tensor]
) -> tuple[Rollout, Tensor, list[Tensor]]:
    """A rollout from these planes, masks and movers; the values after it; and what is seen then."""
    steps = []
    log_policy, values = evaluate(network, *seen)
    for _ in range(ROLLOUT_STEPS):
        actions = log_policy.exp().multinomial(1)
        *following, rewards, terminated, truncated = map(torch.tensor, batch.step(actions[:, 0]))
        if truncated.any():  # stopped, not over: the last position still has its value
            last = torch.tensor(batch.final_observation([0] * batch.games))
            rewards[truncated] += network(last[truncated]).values
        log_probs = log_policy.gather(1, actions)
        steps.append((*seen, actions, log_probs, values, rewards, terminated | truncated))
        seen = following
        log_policy, values = evaluate(network, *seen)
    return Rollout(*map(torch.stack, zip(*steps, strict=True))), values, seen


def estimate_advantages(rollout: Rollout, last_values: Tensor) -> Tensor:
    """For every player, since one moves several times in a row and is paid on others' steps."""
    goes_on = ~rollout.ended[..., None]
    next_values = torch.cat([rollout.values[1:], last_values[None]])
    advantages = rollout.rewards + goes_on * next_values - rollout.values
    for step in reversed(range(len(advantages) - 1)):
        advantages[step] += GAE_LAMBDA * goes_on[step] * advantages[step + 1]
    return advantages


def ppo_loss(network: nn.Module, data: Rollout, advantages: Tensor) -> Tensor:
    log_policy, values = evaluate(network, data.planes, data.masks, data.movers)
    own = advantages.gather(1, data.movers[:, None])
    own = (own - own.mean()) / (own.std() + 1e-8)
    ratios = (log_policy.gather(1, data.actions) - data.log_probs).exp()
    gain = torch.minimum(ratios * own, ratios.clamp(1 - CLIP, 1 + CLIP) * own).mean()
    entropy = -(log_policy.exp() * log_policy).sum(dim=1).mean()
    value_error = (values - data.values - advantages).square().mean()
    return VALUE_WEIGHT * value_error - gain - ENTROPY_WEIGHT * entropy


def train(network: PlanesNetwork, seed: int, progress: Callable[[int], float]) -> None:
    """`progress` gives the share of the training that is done after so many steps."""
    batch = omega_env.make_batch(
        network.game, GAMES, planes=network.planes, reward="margin", shaped=True
    )
    optimiser = network.make_optimiser(LEARNING_RATE)
    seen, steps = [torch.tensor(part) for part in batch.reset(seed)[:3]], 0
    while (done := progress(steps)) < 1:
        for group in optimiser.param_groups:
            group["lr"] = LEARNING_RATE * (1 - done)
        rollout, last_values, seen = collect(network, batch, seen)
        advantages = estimate_advantages(rollout, last_values).flatten(0, 1)
        for rows in torch.randperm(len(advantages)).split(MINIBATCH):
            data = Rollout(*(field.flatten(0, 1)[rows] for field in rollout))
            optimiser.zero_grad()
            ppo_loss(network, data, advantages[rows]).backward()
            nn.utils.clip_grad_norm_(network.parameters(), 1.0)
            optimiser.step()
        steps += len(advantages)


def report(who: str, network: PlanesNetwork, games: int) -> None:
    match = play_match(network.game, network.agent(), "heuristic", games, MATCH_SEED)
    print(f"{who} against heuristic: {match.wins} wins, {match.draws} draws, {match.losses} losses")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--game", default="omega", help="omega or oomw")
    parser.add_argument("--size", type=int, help="of the board")
    for name, default in {"players": 2, "steps": 850_000, "games": 400, "seed": 0}.items():
        parser.add_argument(f"--{name}", type=int, default=default, help="default: %(default)s")
    flags = parser.parse_args()
    if min(flags.steps, flags.games) < 1:
        parser.error("--steps and --games must be at least 1")
    size = {} if flags.size is None else {"size": flags.size}
    try:
        game = omega_env.make_game(flags.game, players=flags.players, **size)
    except omega_env.InputError as error:
        parser.error(str(error))

    torch.manual_seed(flags.seed)
    network = make_network(game)
    report("Untrained", network, flags.games)
    train(network, flags.seed, lambda steps: steps / flags.steps)
    report("Trained", network, flags.games)
    if any(ladder.game == game for ladder in ladders()):
        print(f"Rating: {rate(network.agent(), game, seed=MATCH_SEED).rating:.0f}")


if __name__ == "__main__":
    main()
