"""AlphaZero for two-player Omega in one file, on the public batch API alone.

One batch holds the games of self-play. A second is the search's model of the rules: each
simulation sets it to one leaf of every tree and steps it. So that a few simulations are enough,
the search and its targets follow Gumbel AlphaZero (Danihelka and others, 2022), without its
sequential halving.
"""

import argparse
from collections import Counter, deque
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

import omega_env
from omega_env import Batch, BatchStep, Game

GAMES = 64  # of self-play in each iteration
SIMULATIONS = 12
CONSIDERED = 8  # actions that the root tries before it goes deeper
VALUE_SCALE = 5.0  # logits between the worst action found and the best
KEPT_ITERATIONS = 3
UPDATES = 32
MINIBATCH = 256
LEARNING_RATE = 1e-2
MATCH_SEED = 1_000_000  # far from the seeds that training uses

Array = NDArray[Any]


def softmax(logits: Array) -> Array:
    return torch.from_numpy(logits).softmax(dim=1).numpy()


class Network(nn.Module):
    """From the mover's planes to a logit for each cell, and the mover's expected result."""

    def __init__(self, game: Game, planes: int, width: int = 16) -> None:
        super().__init__()
        self.squares = game.grid.square_of.tolist()
        self.own = nn.Linear(planes, width)
        self.around = nn.Conv2d(width, width, kernel_size=3, padding=1)
        self.policy = nn.Linear(width, 1)
        self.value = nn.Linear(width, 1)

    def forward(self, planes: Tensor, masks: Tensor) -> tuple[Tensor, Tensor]:
        hidden = self.own(planes.float().asinh()).relu()  # counts run to 127, and flags to 1
        hidden = hidden + self.around(hidden.permute(0, 3, 1, 2)).permute(0, 2, 3, 1).relu()
        cells = hidden.flatten(1, 2)[:, self.squares]
        # Not -inf: a game that has ended has no legal action, which would give NaN.
        logits = self.policy(cells).squeeze(-1).masked_fill(masks == 0, -1e9)
        return logits, self.value(cells.mean(dim=1)).squeeze(-1).tanh()

    @torch.no_grad()
    def predict(self, step: BatchStep) -> tuple[Array, Array]:
        logits, values = self(
            torch.from_numpy(step.observation), torch.from_numpy(step.action_mask)
        )
        return logits.numpy(), values.numpy()


class Trees:
    """A search tree for each game. Arrays go by game, node and action; values are player 0's."""

    def __init__(self, network: Network, model: Batch, roots: Array) -> None:
        self.network, self.model = network, model
        self.games = np.arange(model.games)
        nodes = model.games, SIMULATIONS + 1
        edges = *nodes, model.game.actions
        self.states = np.zeros((*nodes, roots.shape[1]), roots.dtype)
        self.signs, self.earned, self.values = np.zeros((3, *nodes))
        self.logits, self.visits, self.totals = np.zeros((3, *edges))
        self.children = np.zeros(edges, int)
        self.add_node(0, model.set_state(roots), earned=0)

    def add_node(self, node: int, step: BatchStep, earned: Array | int) -> None:
        self.states[:, node] = self.model.get_state()
        self.signs[:, node] = 1 - 2 * step.player  # a player often moves twice in a row
        self.earned[:, node] = earned + step.rewards[:, 0]
        self.logits[:, node], values = self.network.predict(step)
        self.values[:, node] = (
            self.earned[:, node] + ~step.terminated * self.signs[:, node] * values
        )

    def improved_logits(self, nodes: Array | int) -> Array:
        """The network's logits plus each action's value; an untried one takes its node's."""
        at = self.games, nodes
        tried = self.totals[at] / np.maximum(self.visits[at], 1)
        values = (
            np.where(self.visits[at], tried, self.values[at][:, None]) * self.signs[at][:, None]
        )
        values -= values.min(axis=1, keepdims=True)
        spread = values.max(axis=1, keepdims=True) + 1e-6
        return np.asarray(self.logits[at] + VALUE_SCALE * values / spread)

    def choose(self, nodes: Array) -> Array:
        """The action whose share of the visits lags most behind the improved policy."""
        visits = self.visits[self.games, nodes]
        shares = visits / (1 + visits.sum(axis=1, keepdims=True))
        return np.asarray((softmax(self.improved_logits(nodes)) - shares).argmax(axis=1))

    def simulate(self, new_node: int, actions: Array) -> None:
        """Descend from these actions at the roots, add a leaf, and back its value up."""
        nodes, going, path = np.zeros_like(self.games), np.ones(len(self.games), bool), []
        while going.any():
            path.append((self.games[going], nodes[going], actions[going]))
            children = self.children[self.games, nodes, actions]
            going = children > 0
            nodes = np.where(going, children, nodes)
            actions = np.where(going, self.choose(nodes), actions)

        self.model.set_state(self.states[self.games, nodes], observe=False)
        self.add_node(new_node, self.model.step(actions), self.earned[self.games, nodes])
        self.children[self.games, nodes, actions] = new_node
        for edges in path:
            self.visits[edges] += 1
            self.totals[edges] += self.values[edges[0], new_node]


def search(
    network: Network, model: Batch, roots: Array, rng: np.random.Generator
) -> tuple[Array, Array]:
    """For each root, an action to play and a policy to learn."""
    trees = Trees(network, model, roots)
    noise = rng.gumbel(size=(model.games, model.game.actions))
    for node in range(1, SIMULATIONS + 1):
        if node <= CONSIDERED:  # the likeliest untried action, while a legal one is left
            actions = (trees.logits[:, 0] + noise - 1e3 * trees.visits[:, 0]).argmax(axis=1)
        else:
            actions = trees.choose(np.zeros(model.games, int))
        trees.simulate(node, actions)
    logits = trees.improved_logits(0)
    return (logits + noise).argmax(axis=1), softmax(logits)


def self_play(network: Network, game: Game, rng: np.random.Generator) -> list[Tensor]:
    """Planes, masks, policies and the mover's results, for every step of `GAMES` games."""
    batch = omega_env.make_batch(game, GAMES, features=True, autoreset=False)
    model = omega_env.make_batch(game, GAMES, features=True, autoreset=False)
    step, seen = batch.reset(), []
    while not step.terminated.all():  # all games of Omega on one board have the same length
        actions, policies = search(network, model, batch.get_state(), rng)
        seen.append((step.observation, step.action_mask, policies.astype(np.float32), step.player))
        step = batch.step(actions)
    planes, masks, policies, movers = map(np.stack, zip(*seen, strict=True))
    results = step.rewards[np.arange(GAMES), movers]
    return [torch.from_numpy(array).flatten(0, 1) for array in (planes, masks, policies, results)]


def learn(network: Network, optimiser: torch.optim.Optimizer, kept: deque[list[Tensor]]) -> float:
    planes, masks, policies, results = map(torch.cat, zip(*kept, strict=True))
    for chosen in torch.randint(len(planes), (UPDATES, MINIBATCH)):
        logits, values = network(planes[chosen], masks[chosen])
        loss = nn.functional.cross_entropy(logits, policies[chosen])
        loss = loss + nn.functional.mse_loss(values, results[chosen])
        optimiser.zero_grad()
        loss.backward()
        optimiser.step()
    return loss.item()


def play_random(who: str, network: Network, game: Game, games: int) -> None:
    """The network's likeliest moves, with no search, from each seat in half the games."""
    batch = omega_env.make_batch(game, games, features=True, autoreset=False)
    opponent, seats = omega_env.make_agent("random", MATCH_SEED), np.arange(games) % 2
    step = batch.reset()
    while not step.terminated.all():
        own = network.predict(step)[0].argmax(axis=1)
        step = batch.step(np.where(step.player == seats, own, opponent.act_batch(batch)))
    count = Counter(step.rewards[np.arange(games), seats].tolist())
    print(
        f"{who} against random: {count[1]} wins, {count[0]} draws, {count[-1]} losses "
        f"({count[1] / games:.1%} of {games} games)"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    for name, default in {"size": 4, "iterations": 6, "games": 400, "seed": 0}.items():
        parser.add_argument(f"--{name}", type=int, default=default, help="default: %(default)s")
    flags = parser.parse_args()
    try:
        game = omega_env.make_game("omega", size=flags.size)
        example = omega_env.make_batch(game, flags.games, features=True).reset()
    except omega_env.InputError as error:
        parser.error(str(error))

    torch.manual_seed(flags.seed)
    rng = np.random.default_rng(flags.seed)
    kept: deque[list[Tensor]] = deque(maxlen=KEPT_ITERATIONS)
    network = Network(game, example.observation.shape[-1])
    optimiser = torch.optim.Adam(network.parameters(), LEARNING_RATE)
    play_random("Untrained", network, game, flags.games)
    for iteration in range(1, flags.iterations + 1):
        kept.append(self_play(network, game, rng))
        print(f"iteration {iteration}: loss {learn(network, optimiser, kept):.2f}")
    play_random("Trained", network, game, flags.games)


if __name__ == "__main__":
    main()
