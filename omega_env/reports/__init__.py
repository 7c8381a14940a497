"""A result as a `Report`, from which both the terminal's text and an HTML page are made."""

from omega_env.reports.charts import Axis, Curve, curve_chart, interval_chart
from omega_env.reports.report import Report, ReportSection, Table

__all__ = ["Axis", "Curve", "Report", "ReportSection", "Table", "curve_chart", "interval_chart"]
