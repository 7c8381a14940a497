"""Results for other programs: JSON and CSV."""

import csv
import io
import json
from typing import Any

from omega_env.arena.figures import Estimate, Tally
from omega_env.arena.results import ArenaResult
from omega_env.escaping import spreadsheet_text

_COLUMNS = (
    *("agent", "opponent", "seat", "games", "wins", "draws", "losses"),
    *("win_rate", "win_rate_low", "win_rate_high"),
    *("rating", "rating_low", "rating_high"),
    *("margin", "margin_low", "margin_high", "own_forfeits", "repeats"),
)


def to_json(result: ArenaResult) -> str:
    """What `omega arena --json` prints."""
    return json.dumps(result.to_dict(), indent=2) + "\n"


def to_csv(result: ArenaResult) -> str:
    """For each agent a row of totals, then one for each seat and one for each opponent."""
    text = io.StringIO()
    writer = csv.DictWriter(text, _COLUMNS, quoting=csv.QUOTE_NONNUMERIC)
    writer.writeheader()
    for name, rating in result.ratings.items():
        standing = result.standings[name]
        writer.writerow(
            _row(name, standing, own_forfeits=standing.own_forfeits, repeats=standing.repeats)
            | _cells("rating", rating)
            | _cells("margin", standing.margin)
        )
        for seat, tally in enumerate(standing.by_seat):
            writer.writerow(_row(name, tally, seat=seat))
        for other, tally in result.cross_table[name].items():
            writer.writerow(_row(name, tally, opponent=spreadsheet_text(other)))
    return text.getvalue()


def _row(agent: str, tally: Tally, **more: Any) -> dict[str, Any]:
    counts = {kind: getattr(tally, kind) for kind in ("games", "wins", "draws", "losses")}
    rate = tally.share(tally.wins) if tally.games else None
    return {"agent": spreadsheet_text(agent), **counts, **_cells("win_rate", rate), **more}


def _cells(name: str, estimate: Estimate | None) -> dict[str, float | None]:
    if estimate is None:
        return {}
    return dict(
        zip((name, f"{name}_low", f"{name}_high"), estimate.to_dict().values(), strict=True)
    )
