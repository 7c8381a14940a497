"""What a result can do once it has a report: show itself, and become a table or a figure."""

import functools
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING

from omega_env._utils.errors import import_extra
from omega_env.reports.report import Report

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from pandas import DataFrame


@functools.singledispatch
def report_of(result: object) -> Report:
    """Each kind of result registers the function that makes its report."""
    raise NotImplementedError(f"no report is registered for {type(result).__name__}")


class Reported:
    """A result with a short `repr`, which shows its report in a notebook."""

    def report(self) -> Report:
        """Its words, tables and charts, to `print()` or to save with `to_html()`."""
        return report_of(self)

    def to_frame(self) -> "DataFrame":
        """Its figures as a tidy pandas table."""
        return _frame(self.report().rows)

    def __repr__(self) -> str:
        return f"<{type(self).__name__}: {self.report().summary}>"

    def _repr_html_(self) -> str:
        return self.report()._repr_html_()


class Plotted(Reported):
    """A result that also has curves."""

    def to_frame(self, curves: bool = False) -> "DataFrame":
        """Its figures as a tidy pandas table, or else a row for each point of its `curves`."""
        report = self.report()
        return _frame(report.curve_rows() if curves else report.rows)

    def plot(self, ax: "Axes | None" = None, x: str | None = None) -> "Axes":
        """Draw its curves with their 95% bands on `ax`, or on a new figure, and return the axes.

        For a curve of training, `x` is "steps" or "seconds".
        """
        chart = self.report().chart(x)
        if ax is None:
            pyplot = import_extra("matplotlib.pyplot", "notebook")
            ax = pyplot.figure(layout="constrained").add_subplot()
        return chart.plot(ax)


def _frame(rows: Sequence[Mapping[str, object]]) -> "DataFrame":
    return import_extra("pandas", "notebook").DataFrame(rows)
