"""Fitting text into a box without a font at hand."""

# In ems, and as wide as in the widest of the usual sans-serif fonts, since the viewer of an
# SVG picks the font.
_WIDTHS = dict.fromkeys(" ,.!filjrt", 0.34) | dict.fromkeys("×=mwMW", 0.86)
_USUAL_WIDTH = 0.64
_SHRINK = 0.95
LINE_SPACING = 1.15


def text_width(text: str, size: float) -> float:
    return size * sum(_WIDTHS.get(character, _USUAL_WIDTH) for character in text)


def fit(text: str, size: float, width: float, height: float) -> tuple[list[str], float]:
    """The lines of `text`, and the largest size up to `size` at which they fit the box."""
    while True:
        lines = _wrap(text, size, width)
        is_narrow = all(text_width(line, size) <= width for line in lines)
        if is_narrow and len(lines) * size * LINE_SPACING <= height:
            return lines, size
        size *= _SHRINK


def _wrap(text: str, size: float, width: float) -> list[str]:
    lines: list[str] = []
    room = 0.0
    for word in text.split():
        needed = text_width(f" {word}", size)
        if needed <= room:
            lines[-1] += f" {word}"
            room -= needed
        else:
            lines.append(word)
            room = width - text_width(word, size)
    return lines
