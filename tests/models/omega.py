"""Omega, slowly and plainly. It shares no code with the package, which is checked against it."""

import functools
import math
from fractions import Fraction

import numpy as np


def centres(size=5, shape="hexagon", board_map=None):
    """The (row, x) of each cell in reading order. Cells in a row are 1 apart."""
    if shape == "rhombus":
        board_map = "\n".join(["." * size] * size)
    if board_map is not None:
        return tuple(
            (row, column - row / 2)
            for row, marks in enumerate(board_map.split())
            for column, mark in enumerate(marks)
            if mark == "."
        )
    if shape == "hexagon":
        lengths = [*range(size, 2 * size), *range(2 * size - 2, size - 1, -1)]
    else:
        lengths = range(1, size + 1)
    return tuple((row, i - (n - 1) / 2) for row, n in enumerate(lengths) for i in range(n))


@functools.cache
def touching(cells):
    points = [(row * math.sqrt(3) / 2, x) for row, x in cells]
    return [[j for j, q in enumerate(points) if 0 < math.dist(p, q) < 1.1] for p in points]


class Omega:
    is_truncated = False

    def __init__(self, players=2, pie_rule=False, **board):
        self.cells = centres(**board)
        self.neighbours = touching(self.cells)
        self.players = players
        self.pie_rule = pie_rule
        self.board = [0] * len(self.cells)
        self.colours = list(range(1, players + 1))  # by player
        self.colour_to_move = 1
        self.due = 1
        self.history = []
        self.swap = len(self.cells)

    @property
    def player(self):
        return self.colours.index(self.colour_to_move)

    @property
    def is_over(self):
        before_whites_turn = self.colour_to_move == 1 and self.due == 1
        return before_whites_turn and self.board.count(0) < self.players**2

    def legal_actions(self):
        if self.is_over:
            return []
        free = [cell for cell, colour in enumerate(self.board) if not colour]
        return [*free, self.swap] if self.pie_rule and len(self.history) == 2 else free

    def play(self, action):
        self.history.append(action)
        if action == self.swap:
            self.colours.reverse()
            return
        self.board[action] = self.due
        self.due = self.due % self.players + 1
        if self.due == 1:
            self.colour_to_move = self.colour_to_move % self.players + 1

    def group(self, cell):
        found = [cell]
        for member in found:
            for other in self.neighbours[member]:
                if self.board[other] == self.board[cell] and other not in found:
                    found.append(other)
        return found

    def score(self, colour):
        product, counted = 1, set()
        for cell, content in enumerate(self.board):
            if content == colour and cell not in counted:
                group = self.group(cell)
                counted.update(group)
                product *= len(group)
        return product

    def scores(self):
        return [self.score(colour) for colour in self.colours]

    @property
    def winner(self):
        if not self.is_over:
            return None
        return self.colours.index(max(self.colours, key=lambda c: (self.score(c), c)))

    def exact_lead(self, player):
        scores = self.scores()
        return Fraction(scores.pop(player), max(scores))

    def margin(self, player):
        return math.log(self.exact_lead(player))

    def planes(self, observer, features=False):
        own = self.colours[observer]
        order = [(own - 1 + seat) % self.players + 1 for seat in range(self.players)]
        facts = [
            *(self.due == colour for colour in order),
            *(own == colour for colour in range(1, self.players + 1)),
            self.pie_rule and len(self.history) <= 2,
        ]
        by_cell = [[*(held == colour for colour in [*order, 0]), *facts] for held in self.board]
        if features:
            for cell, values in enumerate(by_cell):
                values += self._features(cell, order)
        squares = np.array([(row, x + row / 2) for row, x in self.cells])
        rows, columns = (squares - squares.min(axis=0)).astype(int).T
        planes = np.zeros((rows.max() + 1, columns.max() + 1, len(by_cell[0])), int)
        planes[rows, columns] = by_cell
        return planes

    def _features(self, cell, order):
        held = self.board[cell]
        sizes, gains = [], []
        for colour in order:
            before = self.score(colour)
            self.board[cell] = held or colour
            sizes.append(len(self.group(cell)) if self.board[cell] == colour else 0)
            gains.append(round(16 * math.log(self.score(colour) / before)))
            self.board[cell] = held
        leads = [round(16 * self.margin(self.colours.index(colour))) for colour in order]
        group = self.group(cell)
        free_beside = {n for member in group for n in self.neighbours[member] if not self.board[n]}
        room = len(free_beside if held else group)
        unused = len(self.board) % self.players**2
        turns_left = math.ceil((self.board.count(0) - unused) / self.players)
        return [max(-127, min(value, 127)) for value in (*sizes, *gains, *leads, room, turns_left)]
