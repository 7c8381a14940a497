"""Oomw, slowly and plainly. It shares no code with the package, which is checked against it."""

import math

import numpy as np


def spaces_of(size=None, columns=None, shape="staggered", board_map=None):
    if board_map is not None:
        rows = enumerate(board_map.split())
        return [(y, x) for y, marks in rows for x, mark in enumerate(marks) if mark == "."]
    size = size or (9 if shape == "staggered" else 6)
    squares = [(y, x) for y in range(size) for x in range(columns or size)]
    return [(y, x) for y, x in squares if shape == "grid" or (y + x) % 2 == 0]


def prospect_lead(board, fives, player):
    def prospect(colour):
        factors = {0: 5 / 8, colour: 1, 3 - colour: 1 / 8}
        return sum(math.prod(factors[board[space]] for space in five) for five in fives)

    return prospect(player + 1) - prospect(2 - player)


class Oomw:
    players = 2

    def __init__(self, max_turns=500, **board):
        self.spaces = spaces_of(**board)
        boxes = [
            [(y, x), (y - 1, x - 1), (y - 1, x + 1), (y + 1, x - 1), (y + 1, x + 1)]
            for y, x in self.spaces
        ]
        self.fives = [
            [self.spaces.index(space) for space in box]
            for box in boxes
            if all(space in self.spaces for space in box)
        ]
        self.max_turns = max_turns
        self.board = [0] * len(self.spaces)
        self.player = 0
        self.opening = []  # the rolls for the start; None once it is decided
        self.turns = 0
        self.face = None
        self.done = []  # the kinds of step taken in this turn

    def supply(self, player):
        return 24 - self.board.count(player + 1)

    @property
    def is_truncated(self):
        return self.turns >= self.max_turns

    @property
    def is_over(self):
        return 0 not in self.board or self.is_truncated

    @property
    def needs_roll(self):
        return self.face is None and not self.is_over

    def roll(self, face):
        if self.opening is None:
            self.face = face
            self._end_turn_if_stuck()
        elif not self.opening:
            self.opening, self.player = [face], 1
        elif face == self.opening[0]:
            self.opening, self.player = [], 0
        else:
            self.opening, self.player = None, 1 if face > self.opening[0] else 0

    def steps_left(self):
        """How many more steps of each kind the mover can make."""
        if self.face is None:
            return {}
        opposing, supply = self.board.count(2 - self.player), self.supply(self.player)
        asked = {
            1: {"replace": 1} if opposing or self.done == ["replace"] else {"place": 1},
            2: {"place": 2},
            3: {"place": 3},
            4: {"place": 4},
            5: {"remove": 1},
            6: {"remove": 2, "place": 2},
        }[self.face]
        possible = {
            "place": min(supply, self.board.count(0)),
            "replace": min(supply, opposing),
            "remove": opposing,
        }
        kinds = self.done[:1] or asked
        left = {kind: min(asked[kind] - len(self.done), possible[kind]) for kind in kinds}
        return {kind: steps for kind, steps in left.items() if steps}

    def legal_actions(self):
        wanted = {0 if kind == "place" else 2 - self.player for kind in self.steps_left()}
        return [space for space, colour in enumerate(self.board) if colour in wanted]

    def play(self, space):
        kind = "place" if not self.board[space] else "replace" if self.face == 1 else "remove"
        self.board[space] = 0 if kind == "remove" else self.player + 1
        self.done.append(kind)
        if 0 in self.board:
            self._end_turn_if_stuck()
        else:
            self.face = None

    def _end_turn_if_stuck(self):
        if not self.steps_left():
            self.face, self.done = None, []
            self.turns += 1
            self.player = 1 - self.player

    def beads_in(self, five, player):
        return [self.board[space] for space in five].count(player + 1)

    def scores(self):
        return [sum(self.beads_in(five, player) == 5 for five in self.fives) for player in (0, 1)]

    @property
    def winner(self):
        black, gold = self.scores()
        if 0 in self.board or black == gold:
            return None
        return 0 if black > gold else 1

    def margin(self, player):
        scores = self.scores()
        return scores[player] - scores[1 - player]

    exact_lead = margin

    def prospect_gain(self, player, space, fives):
        after = list(self.board)
        removes = self.board[space] == 2 - player and self.face != 1
        after[space] = 0 if removes else player + 1
        return prospect_lead(after, fives, player) - prospect_lead(self.board, fives, player)

    def planes(self, observer, features=False):
        order, left = (observer, 1 - observer), self.steps_left()
        facts = [
            left.get("place", 0),
            left.get("remove", 0) + left.get("replace", 0),
            (self.face or 0) * (1 if observer == self.player else -1),
            *(self.supply(player) for player in order),
        ]
        by_space = [[held == observer + 1, held == 2 - observer, not held] for held in self.board]
        lead = features and prospect_lead(self.board, self.fives, observer)
        for space, values in enumerate(by_space):
            values += facts
            if features:
                through = [five for five in self.fives if space in five]
                for player in order:
                    counts = [self.beads_in(five, player) for five in through]
                    values += [counts.count(4), counts.count(5)]
                gain = self.prospect_gain(observer, space, through)
                values += [min(round(32 * gain), 127), max(-127, min(round(8 * lead), 127))]
                values += [self.margin(observer), self.board.count(0)]
        rows, columns = (self.spaces - np.min(self.spaces, axis=0)).T
        planes = np.zeros((rows.max() + 1, columns.max() + 1, len(by_space[0])), int)
        planes[rows, columns] = by_space
        return planes
