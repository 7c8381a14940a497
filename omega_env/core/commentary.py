"""What a game tells the people who play it."""

from typing import Any, NamedTuple


class Rule(NamedTuple):
    """One entry of a rules card: a word or two, as "Scoring", and a plain sentence or two."""

    topic: str
    text: str


class Commentary:
    """The sentences with which `omega play` and the reports explain a game.

    These defaults suit any game. To say more, override some of them in a subclass, and make an
    instance of it your game's `commentary`. Each sentence is whole, with its full stop. `game` is
    the `Game`, and `position`, `before`, `after` and `end` are each a `Position`.

    Attributes:
        margin: What `Game.margin` measures, in words that can follow "A margin is".

    Example:
        >>> class PairsCommentary(Commentary):
        ...     def rules(self, game):
        ...         return [Rule("Scoring", "Two of your stones side by side score a point.")]
    """

    margin = "a player's lead in score over the best other player"

    def rules(self, game: Any) -> list[Rule]:
        """The rules card for `game` with its options. An empty one is not shown."""
        return []

    def task(self, position: Any) -> str:
        """The heading over the board, with no full stop: who is to do what, or the result."""
        return str(position.scene().status)

    def result(self, end: Any) -> str:
        """Why the game that is over at `end` came out as it did. Forfeits are not asked about."""
        return ""

    def move(self, before: Any, action: int) -> str:
        """What `action` does in `before`, if the board would not show it, and otherwise ""."""
        return ""

    def roll(self, before: Any, face: int, after: Any) -> str:
        """What came of a roll of `face` that gave nobody a move, or "" to pass over it."""
        return f"{before.game.title_of(before.row, before.player)} rolled {face}, with no move."
