"""What holds for every result."""

import html

from IPython.lib.pretty import pretty

from omega_env._utils.text import printable

NAMES = ("=1+1", "_a $b^$", "<b>\x1b</b>")


def check_shows_itself(result):
    line, page, frame = repr(result), result._repr_html_(), result.to_frame()
    assert line.startswith(f"<{type(result).__name__}: ")
    assert line.isprintable() and len(line) < 350
    assert pretty(result) == line
    assert html.escape(printable(result.report().finding), quote=False) in page
    assert not any(part in page for part in ("<b>", "\x1b", "<script", "<html", " id="))
    assert len(frame) and frame.columns.is_unique
    kinds = {type(value) for row in result.report().rows for value in row.values()}
    assert kinds <= {str, int, float, bool, type(None)}
