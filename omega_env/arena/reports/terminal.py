"""Results for a terminal. Everything goes in as `Text`, so that no name is read as markup."""

import io

from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

from omega_env.arena.endgames import EndgameResult
from omega_env.arena.reports import wording
from omega_env.arena.reports.wording import Sheet, printable
from omega_env.arena.results import ArenaResult
from omega_env.arena.sequential import SprtResult
from omega_env.arena.whole_game import WholeGameResult
from omega_env.plurals import counted

_UNBOUNDED = 10_000  # columns


def to_text(result: ArenaResult) -> str:
    """What `omega arena` prints, without colour."""
    text = io.StringIO()
    print_arena(Console(file=text, force_terminal=False, force_jupyter=False), result)
    return text.getvalue()


def print_arena(console: Console, result: ArenaResult) -> None:
    say(console, wording.describe_game(result.game), "bold")
    say(console, wording.describe_arena(result))
    cross = wording.cross_sheet(result)
    if console.is_terminal and _natural_width(console, _table(cross)) > console.width:
        cross = wording.pairs_sheet(result)
    for sheet in (wording.ratings_sheet(result), cross, wording.seats_sheet(result)):
        console.print()
        say(console, sheet.title, "bold")
        show(console, sheet)
    _show_cautions(console, result)


def print_match(
    console: Console,
    result: ArenaResult,
    endgames: EndgameResult | None,
    whole_game: WholeGameResult | None = None,
) -> None:
    """The first agent's side of an arena of two."""
    standing = result.standings[result.agents[0]]
    say(console, " against ".join(map(printable, result.agents)), "bold")
    played = f"{counted(result.games, 'game')}, seed {result.settings['seed']}"
    say(console, f"{wording.describe_game(result.game)}, {played}\n")
    show(console, wording.match_sheet(result.game, standing))
    console.print()
    if result.pairs:
        say(console, wording.pairs_line(result.pairs))
    if standing.margin:
        say(console, f"Mean score margin: {wording.margin_text(standing.margin)}")
    _show_kept(console, "Won endgames kept", endgames)
    if whole_game:
        _show_kept(console, "Won positions of any stage, kept for a step", whole_game.one_step)
        _show_kept(console, "The same, kept to the end of the game", whole_game.to_the_end)
    _show_cautions(console, result)


def _show_kept(console: Console, label: str, found: EndgameResult | None) -> None:
    if found and found.positions:
        say(
            console,
            f"{label}: {found.kept:,} of {found.positions:,}, {found.rate:.1%} "
            f"({wording.percent_span(*found.interval)}); by chance {found.chance:.1%}",
        )


def _show_cautions(console: Console, result: ArenaResult) -> None:
    if lines := wording.caution_lines(result):
        say(console, "\n".join(["", *lines]), "bold red" if result.forfeits else "")


def print_sprt(console: Console, result: SprtResult) -> None:
    figures, meaning = wording.sprt_lines(result)
    say(console, f"\n{figures}")
    say(console, meaning, "bold")


def say(console: Console, line: str, style: str = "") -> None:
    console.print(Text(line, style), soft_wrap=True)


def show(console: Console, sheet: Sheet) -> None:
    table = _table(sheet)
    if not console.is_terminal:  # a file has no width to squeeze a table into
        console.width = _natural_width(console, table)
    console.print(table)


def _natural_width(console: Console, table: Table) -> int:
    return console.measure(table, options=console.options.update_width(_UNBOUNDED)).maximum


def _table(sheet: Sheet) -> Table:
    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, collapse_padding=True)
    for column, title in enumerate(sheet.header):
        if column < sheet.text_columns:
            table.add_column(Text(title), overflow="fold")
        else:
            table.add_column(Text(title), justify="right", no_wrap=True)
    for row in sheet.rows:
        table.add_row(*map(Text, row))
    return table
