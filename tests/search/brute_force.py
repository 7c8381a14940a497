"""Answers by trying everything, through `Position` alone."""

import numpy as np

from omega_env import Position, make_game


def winner_of(position, known=None):
    """Who wins a two-player game without dice, with best play."""
    known = {} if known is None else known
    if position.is_over:
        return position.winner
    key = position.row[4:].tobytes()
    if key not in known:
        mover = position.player
        children = (position.copy().play(action) for action in position.legal_actions())
        wins = any(winner_of(child, known) == mover for child in children)
        known[key] = mover if wins else 1 - mover
    return known[key]


def winning_actions(position):
    known = {}
    return [
        action
        for action in position.legal_actions()
        if winner_of(position.copy().play(action), known) == position.player
    ]


def endgames(count, free, **options):
    """Random positions with this many free cells."""
    game = make_game("omega", **options)
    for seed in range(count):
        moves = np.random.default_rng(seed).permutation(game.cells)[: game.cells - free]
        yield Position.from_moves(game, moves)


def puzzles(count, free, **options):
    """Positions that the mover wins, but not with every action, with their winning actions."""
    found = []
    for position in endgames(400, free, **options):
        wins = winning_actions(position)
        if 0 < len(wins) < free:
            found.append((position, wins))
        if len(found) == count:
            return found
    raise AssertionError("too few puzzles")


def expected_share(position, player):
    """A player's share of the win with best play, in a game with dice and a turn limit."""
    if position.is_over:
        return 0.5 if position.winner is None else float(position.winner == player)
    if position.needs_roll:
        outcomes = [position.copy() for _ in range(6)]
        for face, outcome in enumerate(outcomes, 1):
            outcome.roll(face)
        return np.mean([expected_share(outcome, player) for outcome in outcomes])
    children = [position.copy().play(action, roll=False) for action in position.legal_actions()]
    best = max if position.player == player else min
    return best(expected_share(child, player) for child in children)
