"""Results as pages, tables and charts, for a terminal, a notebook or a paper."""

from omega_env.reports.charts import Axis, CurveChart, interval_chart
from omega_env.reports.report import HeatCell, Report, ReportSection, ReportTable, describe_game
from omega_env.reports.results import Plotted, Reported, report_of

__all__ = [
    "Axis",
    "CurveChart",
    "HeatCell",
    "Plotted",
    "Report",
    "ReportSection",
    "ReportTable",
    "Reported",
    "describe_game",
    "interval_chart",
    "report_of",
]
