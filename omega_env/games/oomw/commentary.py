"""Oomw in words."""

from omega_env.core.commentary import Commentary, Rule
from omega_env.core.game import Game
from omega_env.core.position import Position
from omega_env.games.oomw.board import BEADS
from omega_env.games.oomw.layout import OPENING, ROLL, STEPS, TURNS
from omega_env.plurals import counted

_REMOVE_ONE = 5  # the only roll that beads in hand cannot serve


class OomwCommentary(Commentary):
    margin = "a player's number of fives less the opponent's"

    def rules(self, game: Game) -> list[Rule]:
        return [
            Rule(
                "A five",
                "Five of your beads in an X, as on a die: a centre and its four diagonal "
                "neighbours. Fives may share beads.",
            ),
            Rule("Start", f"Each player has {BEADS} beads. Both roll, and the higher goes first."),
            Rule("Roll 1", "Replace an opposing bead with yours, or place one if there is none."),
            Rule("2, 3, 4", "Place that many beads on empty spaces."),
            Rule("5", "Remove an opposing bead. It goes back to its owner's hand."),
            Rule("6", "Remove two opposing beads, or place two of yours."),
            Rule("Skipping", "Do as much of a roll as you can. If nothing, your turn is skipped."),
            Rule(
                "The end",
                "When the board is full, whoever has more fives wins, and equal counts draw. "
                f"After {counted(game.options['max_turns'], 'turn')}, play stops with no winner.",
            ),
        ]

    def task(self, position: Position) -> str:
        status = super().task(position)
        is_under_way = position.row[STEPS] and not position.is_over
        return status.replace(" bead", " more bead") if is_under_way else status

    def result(self, end: Position) -> str:
        if end.is_truncated:
            turns = counted(end.game.options["max_turns"], "turn")
            return f"The board is not full after {turns}, so nobody wins."
        fewer, more = sorted(end.scores())
        if end.winner is None:
            return f"The board is full, and each player has {counted(more, 'five')}."
        winner, loser = _titles(end, end.winner)
        return f"The board is full, and {winner} has {counted(more, 'five')} to {loser}'s {fewer}."

    def roll(self, before: Position, face: int, after: Position) -> str:
        roller, other = _titles(before, before.player)
        if before.row[TURNS] != OPENING:
            lack = (
                f"{other} has no bead to remove" if face == _REMOVE_ONE else "has no bead in hand"
            )
            return f"{roller} rolled {face} but {lack}, so the turn was skipped."
        if before.player == 0:
            return ""  # told together with the second player's roll
        if after.row[TURNS] == OPENING:
            return f"Both rolled {face} for the start, and rolled again."
        starter, _ = _titles(after, after.player)
        return (
            f"For the start, {other} rolled {before.row[ROLL]} and {roller} rolled {face}, "
            f"so {starter} goes first."
        )


def _titles(position: Position, player: int) -> tuple[str, str]:
    """This player's, then the opponent's."""
    game, row = position.game, position.row
    return game.title_of(row, player), game.title_of(row, 1 - player)
