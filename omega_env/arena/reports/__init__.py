"""An arena's result as a terminal table, JSON, CSV or an HTML page."""

from omega_env.arena.reports.data import to_csv, to_json
from omega_env.arena.reports.page import to_html
from omega_env.arena.reports.terminal import to_text

__all__ = ["to_csv", "to_html", "to_json", "to_text"]
