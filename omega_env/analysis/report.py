"""An annotated game in words, and the reports of a game and of a position."""

import dataclasses
from collections.abc import Sequence
from xml.etree.ElementTree import Element

from omega_env._utils.text import percent, tag
from omega_env.analysis.games import MISTAKE, GameAnalysis, Step, board_winner
from omega_env.analysis.positions import PositionAnalysis, after
from omega_env.core.position import Position
from omega_env.render.svg import to_element
from omega_env.reports import Report, ReportSection, ReportTable, describe_game, report_of
from omega_env.reports.charts import Axis, CurveChart

#: How many of a game's costliest turns are listed, and how many of those are drawn.
_COSTLIEST_LISTED, _COSTLIEST_DRAWN = 5, 3
_STEP_COLUMNS = ("value", "best_value", "loss", "turn_loss", "is_exact", "is_opening", "is_mistake")


@report_of.register
def game_report(analysis: GameAnalysis) -> Report:
    """What `omega analyse` prints, and its page."""
    return Annotator(analysis).report()


@report_of.register
def position_report(analysis: PositionAnalysis) -> Report:
    scene, moves, is_exact = analysis.position.scene(), analysis.moves, analysis.is_exact
    chances = [[move, _chance(value, is_exact)] for move, value in moves.items()]
    board = tag("div", tag("figure", to_element(scene)), class_="boards")
    section = ReportSection("", table=ReportTable(("move", "chance"), chances), pictures=[board])
    method = f"{describe_game(analysis.position.game)}. The mover's chance after each move."
    rows = [{"move": move, "value": value, "is_exact": is_exact} for move, value in moves.items()]
    finding = "The best move is {}: {}.".format(*chances[0])
    return Report(scene.status, method, finding, [section], rows=rows)


def _distinct_names(agents: Sequence[str]) -> list[str]:
    """Players of one name are told apart, as "human 2" or "mcts:100 in seat 2"."""
    return [
        name if agents.count(name) == 1 else f"{name} {'in seat ' * name[-1:].isdigit()}{seat}"
        for seat, name in enumerate(agents, 1)
    ]


class Annotator:
    """Puts an analysis into words, for the report and the play page alike."""

    def __init__(self, analysis: GameAnalysis) -> None:
        self._analysis, self._game = analysis, analysis.record.game
        self._positions = analysis.record.positions()
        self._names = _distinct_names(analysis.record.agents)
        self.costliest = analysis.costliest[:_COSTLIEST_LISTED]

    def report(self) -> Report:
        final, chart = self._positions[-1], self._chart()
        result = self._game.verdict(final.row) if final.is_over else "Unfinished"
        sections = [
            ReportSection(
                "Who was winning",
                "Rings mark the costliest turns, each on its player's line. A line is upright "
                "where a roll changed the chances.",
                pictures=[chart.to_element()],
            ),
            ReportSection(
                "Every step",
                "The mover's chance of the win before and after the move, and the difference. "
                "The best line starts with the move played, if that is as good as any.",
                self._table(self._analysis.steps),
            ),
        ]
        if self.costliest:
            note = (
                f"Each is shown by its costliest step. A '?' marks a mistake: a turn that loses "
                f"{percent(MISTAKE)}, or the worst of a loser whose turns add up to that."
            )
            drawn = self.costliest[:_COSTLIEST_DRAWN]
            pictures = [part for step in drawn for part in self._boards(step)]
            table = self._table(self.costliest)
            sections.insert(1, ReportSection("Costliest turns", note, table, pictures))
        title = " v ".join(map(self._with_colours, range(self._game.players)))
        method = f"{describe_game(self._game)}. {result}. {self._source()} {self.losses()}"
        rows = list(map(self._row, self._analysis.steps))
        return Report(title, method, self.finding(), sections, rows=rows, charts=[chart])

    def finding(self) -> str:
        if not self.costliest:
            return "No move that a player chose lost anything."
        step = self.costliest[0]
        if step is self._analysis.decisive:
            return f"The game was lost at step {step.number}: {self.verdict(step)}"
        winner, lead = board_winner(self._analysis.record), "The costliest turn"
        if winner not in (None, step.player):
            lead = "No single turn decided the game. The loser's costliest"
        return f"{lead} is at step {step.number}: {self.verdict(step)}"

    def losses(self) -> str:
        sums = zip(self._names, self._analysis.losses, strict=True)
        listed = ", ".join(f"{_points(loss)} by {name}" for name, loss in sums)
        return f"Percentage points given away in all: {listed}."

    def verdict(self, step: Step) -> str:
        """As "Ann (White) played b3, which loses, where d6 wins."."""
        played, best = self._game.action_names[step.action], self._game.action_names[step.best]
        if step.is_opening:
            return f"{self.mover(step)} had {played} drawn at random, for the opening."
        left = f", which {_after(step)}" if step.is_exact_after else f" for {_after(step)}"
        kept = _before(step) if step.is_exact else f"keeps {_before(step)}"
        other = f"where {best} {kept}" if _lost(step) else "and the analyst sees nothing better"
        text = f"{self.mover(step)} played {played}{left}, {other}."
        if turn_points(step) > _lost(step):
            return f"{text} The whole turn lost {turn_points(step)}%."
        return text

    def mover(self, step: Step) -> str:
        record, name = self._analysis.record, self._names[step.player]
        if record.authors and record.authors[step.number - 1] != record.agents[step.player]:
            name = record.authors[step.number - 1]
        return f"{name} ({self._game.title_of(self._position(step).row, step.player)})"

    def _with_colours(self, player: int) -> str:
        """As "Ann (White)", or after a swap "Ann (White, then Black)"."""
        colours = (self._game.title_of(position.row, player) for position in self._positions)
        return f"{self._names[player]} ({', then '.join(dict.fromkeys(colours))})"

    def _position(self, step: Step) -> Position:
        return self._positions[step.number - 1]

    def _source(self) -> str:
        analysis = self._analysis
        estimated = [step.number for step in analysis.steps if not step.is_exact]
        if not estimated:
            return "Every value is exact."
        if estimated[-1] == len(analysis.steps):
            return f"Estimated by {analysis.agent}."
        return f"Estimated by {analysis.agent}, and exact from step {estimated[-1] + 1}."

    def _table(self, steps: Sequence[Step]) -> ReportTable:
        names, has_dice = self._game.action_names, bool(self._game.faces)
        words = ["step", "player", *["roll"] * has_dice, "move", "best line"]
        rows = [
            [
                str(step.number),
                self.mover(step),
                *([str(self._position(step).scene().die)] if has_dice else []),
                names[step.action] + (" (random)" if step.is_opening else " ?" * step.is_mistake),
                " ".join(names[action] for action in step.line),
                _before(step),
                _after(step),
                *(f"{points}%" if points else "" for points in (_lost(step), turn_points(step))),
            ]
            for step in steps
        ]
        return ReportTable(
            [*words, "before", "after", "loss", "turn"], rows, text_columns=len(words)
        )

    def _row(self, step: Step) -> dict[str, object]:
        names = self._game.action_names
        return {
            "step": step.number,
            "player": step.player,
            "agent": self._analysis.record.agents[step.player],
            "move": names[step.action],
            "best": names[step.best],
            **{key: getattr(step, key) for key in _STEP_COLUMNS},
            **{f"win_probability_{at}": share for at, share in enumerate(step.win_probabilities)},
        }

    def _chart(self) -> CurveChart:
        points = []
        for step in self._analysis.steps:
            points += [(step.number - 1, step.win_probabilities), (step.number, step.shares_after)]
        curves = {
            self._with_colours(player): [
                (done, (shares[player], shares[player], shares[player])) for done, shares in points
            ]
            for player in range(self._game.players)
        }
        marks = [(step.number, step.value) for step in self.costliest]
        across, up = Axis("step", "{:g}".format, (0, 5)), Axis("Chance of the win", percent, (0, 1))
        return CurveChart(curves, across, up, marks)

    def _boards(self, step: Step) -> list[Element]:
        played = self._board(step, "Played", step.action, _after(step))
        best = self._board(step, "Best", step.best, _before(step))
        heading = tag("h3", f"Step {step.number}: {self.mover(step)}")
        return [heading, tag("div", played, best, class_="boards")]

    def _board(self, step: Step, kind: str, action: int, chance: str) -> Element:
        """The position after `action`, with the cells that it changed marked."""
        before, scene = self._position(step).scene(), after(self._position(step), action).scene()
        cells = tuple(
            dataclasses.replace(cell, recent=cell.colour != old.colour)
            for old, cell in zip(before.cells, scene.cells, strict=True)
        )
        status = f"{kind}: {self._game.action_names[action]}, {chance}"
        picture = dataclasses.replace(
            scene, cells=cells, scores=(), status=status, due=0, die=before.die
        )
        scores = (
            tag("span", f"{self._names[score.player]}: {score.text}") for score in scene.scores
        )
        return tag("figure", to_element(picture), tag("figcaption", *scores))


def turn_points(step: Step) -> int:
    """What the turn lost, in points. If this step lost it all, the two figures are one."""
    if not step.turn_loss:
        return 0
    return _points(step.turn_loss) if _points(step.turn_loss - step.loss) else _lost(step)


def _lost(step: Step) -> int:
    """The difference of the two figures shown."""
    return 0 if step.is_opening else _points(step.best_value) - _points(step.value)


def _points(share: float) -> int:
    return round(100 * share)


def _before(step: Step) -> str:
    return _chance(step.best_value, step.is_exact)


def _after(step: Step) -> str:
    return _chance(step.value, step.is_exact_after)


def _chance(share: float, is_exact: bool) -> str:
    return {0.0: "loses", 1.0: "wins"}.get(share, "draws") if is_exact else f"{_points(share)}%"
