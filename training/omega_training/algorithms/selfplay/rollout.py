"""A few steps of every game at one table, and what the network should learn from them."""

import numpy as np

from omega_env.arrays import Array, Floats, Ints, Mask, Rows
from omega_env.compiling.jit import kernel, scratch
from omega_env.core.flow import masks_of
from omega_env.core.row import MAX_ACTIONS, NOBODY, PLAYER
from omega_training.algorithms.selfplay.losses import Steps, softmax
from omega_training.algorithms.selfplay.runners import Runner
from omega_training.algorithms.selfplay.settings import SelfPlay
from omega_training.algorithms.selfplay.table import Table
from omega_training.algorithms.selfplay.targets import advantages, by_seat


@kernel
def draw_actions(
    outputs: Floats, masks: Mask, draws: Array, actions: Ints, log_probabilities: Floats
) -> None:
    """Sample each policy, with `draws` from 0 to 1. Where it is not finite, the action is -1."""
    probabilities = scratch(np.float32, MAX_ACTIONS)
    for game in range(len(actions)):
        logits = outputs[game, : masks.shape[1]]
        shift, left, chosen = softmax(logits, masks[game], probabilities), draws[game], -1
        for action in range(len(logits)):
            chosen = action if (probabilities[action] > 0) & (left >= 0) else chosen
            left -= probabilities[action]
        actions[game], log_probabilities[game] = chosen, logits[chosen] - shift


@kernel
def _estimate(outputs: Floats, rows: Rows, estimates: Floats) -> None:
    """Write in (games, 2, players) the values and the win probabilities, by player."""
    players, by_seat = estimates.shape[2], scratch(np.float32, MAX_ACTIONS)
    for game in range(len(rows)):
        values = outputs[game, outputs.shape[1] - 2 * players :]
        softmax(values[players:], None, by_seat)
        for seat in range(players):
            player = (rows[game, PLAYER] + seat) % players
            estimates[game, 0, player], estimates[game, 1, player] = values[seat], by_seat[seat]


def _standardised(numbers: Floats) -> Floats:
    scaled: Floats = (numbers - numbers.mean()) / (numbers.std() + np.float32(1e-8))
    return scaled


class Roller:
    """Plays one table. What `roll` returns is overwritten by the next call."""

    def __init__(self, table: Table, runner: Runner, planes: int, settings: SelfPlay) -> None:
        self.table, self.runner = table, runner
        self._settings = settings
        shape = settings.rollout + 1, len(table.rows), table.game.grid.squares, planes
        self._planes = np.empty(shape, np.int8)

    def _mean_over_faces(self, actions: Ints) -> tuple[Ints, Floats]:
        """The games in which a roll follows the action, and their estimates before it is made."""
        games, rows = self.table.foresee(actions)
        estimates = np.empty((len(rows), 2, self.table.game.players), np.float32)
        if len(rows):
            planes = np.empty((len(rows), *self._planes.shape[2:]), np.int8)
            _estimate(self.runner.predict(rows, planes), rows, estimates)
        return games, estimates.reshape(-1, self.table.game.faces, *estimates.shape[1:]).mean(1)

    def roll(self, win_share: float, rng: np.random.Generator) -> Steps:
        game, rows, length = self.table.game, self.table.rows, self._settings.rollout
        estimates = np.empty((length + 1, len(rows), 2, game.players), np.float32)
        masks = np.empty((length, len(rows), game.actions), np.int8)
        movers, actions = np.empty((2, length, len(rows)), np.int64)
        log_probabilities, draws = np.empty(actions.shape, np.float32), rng.random(actions.shape)
        outcomes, before_rolls = [], []
        for step in range(length):
            outputs = self.runner.predict(rows, self._planes[step])
            _estimate(outputs, rows, estimates[step])
            movers[step], masks[step] = rows[:, PLAYER], masks_of(game.rules, rows, game.actions)
            draw_actions(outputs, masks[step], draws[step], actions[step], log_probabilities[step])
            self.table.refuse_illegal(
                self.table.everyone, actions[step], "the network, whose logits are not finite, in "
            )
            if game.faces and self._settings.average_rolls:
                before_rolls.append(self._mean_over_faces(actions[step]))
            outcomes.append(self.table.step(actions[step]))
        _estimate(self.runner.predict(rows, self._planes[length]), rows, estimates[length])

        rewards, ended, winners = map(np.stack, zip(*outcomes, strict=True))
        won = winners[..., None] == np.arange(game.players)
        wins = np.where(winners[..., None] == NOBODY, ended[..., None] / game.players, won)
        paid = np.stack([rewards, wins], axis=2, dtype=np.float32)
        for step, (games, expected) in enumerate(before_rolls):
            luck = estimates[step + 1, games] - expected
            paid[step, games] -= luck * ~ended[step, games, None, None]
        (for_reward, values), (for_win, win_probabilities) = (
            self._assess(estimates[:, :, kind], paid[:, :, kind], ended, movers) for kind in (0, 1)
        )
        mixed = _standardised((1 - win_share) * for_reward + win_share * for_win)
        taken = self._planes[:-1], masks, actions, log_probabilities
        parts = *taken, mixed, values, win_probabilities
        return Steps._make(part.reshape(-1, *part.shape[2:]) for part in parts)

    def _assess(
        self, estimates: Floats, paid: Floats, ended: Array, movers: Ints
    ) -> tuple[Floats, Floats]:
        """The movers' advantages, and each seat's targets, from the estimates by player."""
        own = advantages(estimates, paid, ended, self._settings.gae_lambda)
        every = advantages(estimates, paid, ended, self._settings.value_lambda) + estimates[:-1]
        return _standardised(by_seat(own, movers)[..., 0]), by_seat(every, movers)
