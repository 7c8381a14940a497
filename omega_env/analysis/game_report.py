"""An annotated game in words, and as a report."""

import dataclasses
from collections.abc import Sequence
from xml.etree.ElementTree import Element

from omega_env.analysis.games import MISTAKE, GameAnalysis, Step
from omega_env.core.game import Game
from omega_env.core.position import Position
from omega_env.drawing.svg import to_element
from omega_env.escaping import tag
from omega_env.reports import Axis, Report, Section, Table, curve_chart
from omega_env.reports.wording import describe_game, percent

#: How many of a game's costliest moves are listed, and how many of those are drawn.
COSTLIEST_LISTED, _COSTLIEST_DRAWN = 5, 3

_RESULTS = {0.0: "loses", 0.5: "draws", 1.0: "wins"}


def game_report(analysis: GameAnalysis) -> Report:
    """What `omega analyse` prints, and its page."""
    return _GameReport(analysis).build()


def distinct_names(agents: Sequence[str]) -> list[str]:
    """Players of one name are told apart by their seats, as "human 1" and "human 2"."""
    return [f"{name} {at}" if agents.count(name) > 1 else name for at, name in enumerate(agents, 1)]


def points_lost(step: Step) -> int:
    """The loss in percentage points, so that it is the difference of the figures shown."""
    return round(100 * step.best_value) - round(100 * step.value)


def verdict(game: Game, step: Step) -> str:
    """As "played b3, which loses, where d6 wins"."""
    played, best = game.action_names[step.action], game.action_names[step.best]
    after, before = _chance(step.value, step), _chance(step.best_value, step)
    if step.is_opening:
        return f"had {played} drawn at random, for the opening"
    text = f"played {played}, which {after}" if step.is_exact else f"played {played} for {after}"
    if not points_lost(step):
        return f"{text}, and the analyst sees nothing better"
    return f"{text}, where {best} {before if step.is_exact else f'keeps {before}'}"


class _GameReport:
    def __init__(self, analysis: GameAnalysis) -> None:
        self._analysis, self._game = analysis, analysis.record.game
        self._positions = analysis.record.positions()
        self._names = distinct_names(analysis.record.agents)
        costly = (step for step in analysis.steps if points_lost(step) and not step.is_opening)
        ranked = sorted(costly, key=lambda step: (-step.loss, -step.number))
        self._costliest = ranked[:COSTLIEST_LISTED]

    def build(self) -> Report:
        final = self._positions[-1]
        result = self._game.verdict(final.row) if final.is_over else "Unfinished"
        sections = [
            Section(
                "Who was winning",
                "Rings mark the costliest moves, each on its player's line. A line jumps where a "
                "roll, or a look one step further, changes the estimate.",
                pictures=[self._chart()],
            ),
            Section(
                "Every step",
                "The mover's chance of the win before and after the move, and the difference. "
                "The best line starts with the move played, if that is as good as any.",
                self._table(self._analysis.steps),
            ),
        ]
        if self._costliest:
            note = f"A move that loses at least {percent(MISTAKE)} is a mistake, and has a '?'."
            drawn = self._costliest[:_COSTLIEST_DRAWN]
            pictures = [part for step in drawn for part in self._boards(step)]
            table = self._table(self._costliest)
            sections.insert(1, Section("Costliest moves", note, table, pictures))
        title = " v ".join(map(self._with_colours, range(self._game.players)))
        method = f"{describe_game(self._game)}. {result}. {self._source()}"
        return Report(title, method, self._finding(), sections)

    def _with_colours(self, player: int) -> str:
        """As "Ann (White)", or after a swap "Ann (White, then Black)"."""
        colours = (self._game.title_of(position.row, player) for position in self._positions)
        return f"{self._names[player]} ({', then '.join(dict.fromkeys(colours))})"

    def _before(self, step: Step) -> Position:
        return self._positions[step.number - 1]

    def _mover(self, step: Step) -> str:
        colour = self._game.title_of(self._before(step).row, step.player)
        return f"{self._names[step.player]} ({colour})"

    def _source(self) -> str:
        analysis = self._analysis
        estimated = [step.number for step in analysis.steps if not step.is_exact]
        if not estimated:
            return "Every value is exact."
        if estimated[-1] == len(analysis.steps):
            return f"Estimated by {analysis.agent}."
        return f"Estimated by {analysis.agent}, and exact from step {estimated[-1] + 1}."

    def _finding(self) -> str:
        if not self._costliest:
            return "No move that a player chose lost anything."
        step = self._costliest[0]
        kind = "The worst mistake" if step.is_mistake else "Nobody made a mistake. The weakest move"
        return f"{kind} is step {step.number}: {self._mover(step)} {verdict(self._game, step)}."

    def _table(self, steps: Sequence[Step]) -> Table:
        names, has_dice = self._game.action_names, bool(self._game.faces)
        words = ["step", "player", *["roll"] * has_dice, "move", "best line"]
        rows = [
            [
                str(step.number),
                self._mover(step),
                *([str(self._before(step).scene().die)] if has_dice else []),
                names[step.action] + (" (random)" if step.is_opening else " ?" * step.is_mistake),
                " ".join(names[action] for action in step.line),
                _chance(step.best_value, step),
                _chance(step.value, step),
                f"{points_lost(step)}%" if points_lost(step) and not step.is_opening else "",
            ]
            for step in steps
        ]
        return Table([*words, "before", "after", "loss"], rows, text_columns=len(words))

    def _chart(self) -> Element:
        points = []
        for step in self._analysis.steps:
            points += [(step.number - 1, step.win_probabilities), (step.number, step.shares_after)]
        curves = {
            self._with_colours(player): [
                (done, (shares[player], shares[player], shares[player])) for done, shares in points
            ]
            for player in range(self._game.players)
        }
        marks = [(step.number, step.value) for step in self._costliest]
        across, up = Axis("step", "{:g}".format, (0, 5)), Axis("Chance of the win", percent, (0, 1))
        return curve_chart(curves, across, up, marks)

    def _boards(self, step: Step) -> list[Element]:
        played = self._board(step, "Played", step.action, step.value)
        best = self._board(step, "Best", step.best, step.best_value)
        heading = tag("h3", f"Step {step.number}: {self._mover(step)}")
        return [heading, tag("div", played, best, class_="boards")]

    def _board(self, step: Step, kind: str, action: int, value: float) -> Element:
        """The position after `action`, which is marked."""
        before = self._before(step)
        scene = before.copy().play(action, roll=False).scene()
        picture = dataclasses.replace(
            scene,
            cells=tuple(
                dataclasses.replace(cell, recent=at == action)
                for at, cell in enumerate(scene.cells)
            ),
            scores=(),
            status=f"{kind}: {self._game.action_names[action]}, {_chance(value, step)}",
            due=0,
            die=before.scene().die,
        )
        scores = (
            tag("span", f"{self._names[score.player]}: {score.text}") for score in scene.scores
        )
        return tag("figure", to_element(picture), tag("figcaption", *scores))


def _chance(share: float, step: Step) -> str:
    return _RESULTS[share] if step.is_exact else f"{round(100 * share)}%"
