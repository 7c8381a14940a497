"""An arena's result as a terminal table, JSON, CSV or an HTML page."""

from omega_env.arena.reports.data import to_csv, to_json
from omega_env.arena.reports.summaries import to_html, to_text

__all__ = ["to_csv", "to_html", "to_json", "to_text"]
