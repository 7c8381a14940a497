"""Masked PPO against `random` on the vector env, in one file of plain PyTorch, for copying."""

import argparse
from collections import Counter
from typing import Any, NamedTuple

import gymnasium
import numpy as np
import torch
from gymnasium.vector import AutoresetMode, VectorEnv
from torch import Tensor, nn
from torch.distributions import Categorical

import omega_env

ENVS = 32
ROLLOUT_STEPS = 32  # for each env, between updates
EPOCHS = 4
MINIBATCH = 256
LEARNING_RATE = 1e-2
GAMMA = 0.9
GAE_LAMBDA = 0.3  # low, since the shaped reward already says what each step did
CLIP = 0.2
VALUE_WEIGHT = 0.5
ENTROPY_WEIGHT = 0.01
MATCH_SEED = 1_000_000  # far from the seeds that training uses

Envs = VectorEnv[Any, Any, Any]


class Network(nn.Module):
    """A convolution whose weights all cells share, with one logit for each cell."""

    def __init__(self, game: omega_env.Game, planes: int, width: int = 16) -> None:
        super().__init__()
        self.squares = game.grid.square_of.tolist()
        self.own = nn.Conv2d(planes, width, kernel_size=1)
        self.around = nn.Conv2d(planes, width, kernel_size=3, padding=1)
        self.policy = nn.Linear(width, 1, bias=False)
        self.value = nn.Linear(width, 1)
        nn.init.zeros_(self.policy.weight)  # start with no preference

    def forward(self, planes: Tensor, masks: Tensor) -> tuple[Categorical, Tensor]:
        planes = planes.permute(0, 3, 1, 2).float()
        planes = planes / (1 + planes.abs() / 4)  # counts run to 127, and flags only to 1
        squares = (self.own(planes) + self.around(planes) / 9).permute(0, 2, 3, 1).flatten(1, 2)
        cells = squares[:, self.squares].relu()
        # Not -inf: a game that has just ended has no legal action, which would give NaN.
        logits = self.policy(cells).squeeze(-1).masked_fill(masks == 0, -1e9)
        return Categorical(logits=logits), self.value(cells.mean(dim=1)).squeeze(-1)


class Rollout(NamedTuple):
    """Every field starts with the axes (step, env)."""

    planes: Tensor
    masks: Tensor
    actions: Tensor
    log_probs: Tensor
    values: Tensor
    rewards: Tensor
    next_values: Tensor
    ended: Tensor


@torch.no_grad()
def collect(network: Network, envs: Envs, planes: Tensor, masks: Tensor) -> tuple[Rollout, Any]:
    """A rollout from this observation on, and the observation that follows it."""
    steps = []
    policy, values = network(planes, masks)
    for _ in range(ROLLOUT_STEPS):
        actions = policy.sample()
        before = planes, masks, actions, policy.log_prob(actions), values
        observations, rewards, terminated, truncated, infos = envs.step(actions.numpy())
        planes, masks = torch.as_tensor(observations), torch.as_tensor(infos["action_mask"])
        policy, values = network(planes, masks)

        next_values = values * torch.as_tensor(~terminated)
        for index in np.flatnonzero(truncated):  # stopped, not over: its last position has value
            last_planes = torch.as_tensor(infos["final_obs"][index])
            next_values[index] = network(last_planes[None], masks[index, None])[1]
        ended = torch.as_tensor(terminated | truncated)
        steps.append((*before, torch.as_tensor(rewards).float(), next_values, ended))
    return Rollout(*map(torch.stack, zip(*steps, strict=True))), (planes, masks)


def estimate_advantages(rollout: Rollout) -> Tensor:
    advantages = rollout.rewards + GAMMA * rollout.next_values - rollout.values
    for step in reversed(range(len(advantages) - 1)):
        advantages[step] += GAMMA * GAE_LAMBDA * ~rollout.ended[step] * advantages[step + 1]
    return advantages


def update(network: Network, optimizer: torch.optim.Optimizer, rollout: Rollout) -> None:
    advantages = estimate_advantages(rollout).flatten()
    data = Rollout(*(field.flatten(0, 1) for field in rollout))
    returns = advantages + data.values
    advantages = (advantages - advantages.mean()) / (advantages.std() + 1e-8)
    for _ in range(EPOCHS):
        for rows in torch.randperm(len(returns)).split(MINIBATCH):
            policy, values = network(data.planes[rows], data.masks[rows])
            ratios = (policy.log_prob(data.actions[rows]) - data.log_probs[rows]).exp()
            clipped = ratios.clamp(1 - CLIP, 1 + CLIP)
            gain = torch.minimum(ratios * advantages[rows], clipped * advantages[rows])
            value_error = (values - returns[rows]).square()
            loss = VALUE_WEIGHT * value_error - gain - ENTROPY_WEIGHT * policy.entropy()
            optimizer.zero_grad()
            loss.mean().backward()
            nn.utils.clip_grad_norm_(network.parameters(), 0.5)
            optimizer.step()


def make_envs(game: omega_env.Game, count: int, **options: Any) -> Envs:
    return gymnasium.make_vec(
        f"omega_env/{game.title}-v0",
        count,
        opponent="random",
        features=True,
        autoreset_mode=AutoresetMode.SAME_STEP,  # so that every step is a real one
        **game.options,
        **options,
    )


@torch.no_grad()
def report(who: str, network: Network, game: omega_env.Game, games: int) -> None:
    envs = make_envs(game, games)
    planes, infos = envs.reset(seed=MATCH_SEED)
    # Only each env's first game counts, or short games would count more often.
    outcomes: dict[int, int] = {}
    while len(outcomes) < games:
        policy, _ = network(torch.as_tensor(planes), torch.as_tensor(infos["action_mask"]))
        planes, _, terminated, truncated, infos = envs.step(policy.mode.numpy())
        for index in np.flatnonzero(terminated | truncated).tolist():
            outcomes.setdefault(index, infos["final_info"]["outcome"][index])
    count = Counter(outcomes.values())
    print(
        f"{who} against random: {count[1]} wins, {count[0]} draws, {count[-1]} losses "
        f"({count[1] / games:.1%} of {games} games)"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--game", default="omega", help="omega or oomw")
    parser.add_argument("--size", type=int, help="of the board")
    for name, default in {"players": 2, "steps": 20_480, "games": 400, "seed": 0}.items():
        parser.add_argument(f"--{name}", type=int, default=default, help="default: %(default)s")
    flags = parser.parse_args()
    size = {} if flags.size is None else {"size": flags.size}
    try:
        game = omega_env.make_game(flags.game, players=flags.players, **size)
    except omega_env.InputError as error:
        parser.error(str(error))

    torch.manual_seed(flags.seed)
    envs = make_envs(game, ENVS, reward="margin", shaped=True)
    planes, infos = envs.reset(seed=flags.seed)
    network = Network(game, planes.shape[-1])
    optimizer = torch.optim.Adam(network.parameters(), LEARNING_RATE)

    report("Untrained", network, game, flags.games)
    observation = torch.as_tensor(planes), torch.as_tensor(infos["action_mask"])
    for _ in range(0, flags.steps, ENVS * ROLLOUT_STEPS):
        rollout, observation = collect(network, envs, *observation)
        update(network, optimizer, rollout)
    report("Trained", network, game, flags.games)


if __name__ == "__main__":
    main()
