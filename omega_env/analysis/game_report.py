"""An annotated game as a report."""

import dataclasses
from collections.abc import Sequence
from xml.etree.ElementTree import Element

from omega_env.analysis.games import MISTAKE, GameAnalysis, Step
from omega_env.arena.figures import Estimate
from omega_env.core.position import Position
from omega_env.drawing.svg import to_element
from omega_env.escaping import tag
from omega_env.reports import Axis, Report, Section, Table, curve_chart
from omega_env.reports.wording import describe_game

_MISTAKES_SHOWN = 3
_RESULTS = {0.0: "loses", 0.5: "draws", 1.0: "wins"}


def game_report(analysis: GameAnalysis) -> Report:
    """What `omega analyse` prints, and its page."""
    words, record = _Words(analysis), analysis.record
    final = record.final_position()
    result = record.game.verdict(final.row) if final.is_over else "Unfinished"
    method = f"{describe_game(record.game)}. {result}. {words.judge()}"
    sections = [
        Section("Who was winning", "Rings mark the mistakes.", pictures=[words.chart()]),
        Section(
            "Every step",
            "The mover's chance of the win before the step, and how much of it the move lost. "
            "The best line starts with the move played, if that is as good as any.",
            words.sheet(analysis.steps),
        ),
    ]
    if worst := analysis.mistakes[:_MISTAKES_SHOWN]:
        pictures = [part for step in worst for part in words.boards(step)]
        note = f"A mistake loses at least {MISTAKE:.0%} of the win. Each board marks its move."
        sections.insert(1, Section("Worst mistakes", note, words.sheet(worst), pictures))
    return Report(" v ".join(words.players), method, words.finding(), sections)


class _Words:
    def __init__(self, analysis: GameAnalysis) -> None:
        self._analysis, self._game = analysis, analysis.record.game
        self._positions = analysis.record.positions()
        # By their last colours, so that a swap does not rename a player halfway down a table.
        last = self._positions[-1].row
        self._colours = [self._game.title_of(last, at) for at in range(self._game.players)]
        seats = zip(analysis.record.agents, self._colours, strict=True)
        self.players = [f"{name} ({colour})" for name, colour in seats]

    def judge(self) -> str:
        analysis = self._analysis
        estimated = [step.number for step in analysis.steps if not step.is_exact]
        if not estimated:
            return "Every value is exact."
        if estimated[-1] == len(analysis.steps):
            return f"Estimated by {analysis.agent}."
        return f"Estimated by {analysis.agent}, and exact from step {estimated[-1] + 1}."

    def finding(self) -> str:
        chosen = [step for step in self._analysis.steps if not step.is_opening]
        step = max(reversed(chosen), key=lambda step: step.loss, default=None)
        if step is None or not round(step.loss, 2):
            return "No move that a player chose lost anything."
        played, best = (self._game.action_names[action] for action in (step.action, step.best))
        kind = "The worst mistake" if step.is_mistake else "Nobody made a mistake. The weakest move"
        start = f"{kind} is step {step.number}: {self._colours[step.player]} played"
        if step.is_exact:
            after, before = (_RESULTS[value] for value in (step.value, step.best_value))
            return f"{start} {played}, which {after}, where {best} {before}."
        return f"{start} {played} for {step.value:.0%}, where {best} keeps {step.best_value:.0%}."

    def sheet(self, steps: Sequence[Step]) -> Table:
        names = self._game.action_names
        rows = [
            [
                str(step.number),
                self._colours[step.player],
                names[step.action] + (" (lot)" if step.is_opening else " ?" * step.is_mistake),
                " ".join(names[action] for action in step.line),
                _chance(step.win_probabilities[step.player], step.is_exact),
                f"{step.loss:.0%}" if round(step.loss, 2) else "",
            ]
            for step in steps
        ]
        return Table(("step", "player", "move", "best line", "chance", "loss"), rows, 4)

    def chart(self) -> Element:
        shares = self._analysis.win_probabilities
        shown = self.players[: 1 if len(self.players) == 2 else None]
        curves = {
            name: [(done, Estimate(*[share[player]] * 3)) for done, share in enumerate(shares)]
            for player, name in enumerate(shown)
        }
        marks = [
            (step.number, shares[step.number][step.player % len(shown)])
            for step in self._analysis.mistakes
            if step.number < len(shares)
        ]
        across = Axis("steps played", "{:g}".format, (0, 5))
        return curve_chart(
            curves, across, Axis("Chance of the win", "{:.0%}".format, (0, 1)), marks
        )

    def boards(self, step: Step) -> list[Element]:
        before, names = self._positions[step.number - 1], self._game.action_names
        options = (("Played", step.action, step.value), ("Best", step.best, step.best_value))
        figures = [
            tag(
                "figure",
                tag("figcaption", f"{kind}: {names[action]}, {_chance(value, step.is_exact)}"),
                _board_after(before, action),
            )
            for kind, action, value in options
        ]
        heading = tag("h3", f"Step {step.number}: {before.scene().status}")
        return [heading, tag("div", *figures, class_="boards")]


def _chance(share: float, is_exact: bool) -> str:
    return _RESULTS[share] if is_exact else f"{share:.0%}"


def _board_after(position: Position, action: int) -> Element:
    scene = position.copy().play(action, roll=False).scene()
    cells = (dataclasses.replace(cell, recent=at == action) for at, cell in enumerate(scene.cells))
    return to_element(dataclasses.replace(scene, cells=tuple(cells)))
