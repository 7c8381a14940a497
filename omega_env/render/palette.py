"""The colours of everything but the stones, which each game chooses."""

PAPER = "#f4f0e6"
TILE = "#d3c9b3"
INK = "#1d1f23"
MUTED = "#6b6557"
ACCENT = "#007a63"
WHITE = "#fafafa"
EVERY_COLOUR = (PAPER, TILE, INK, MUTED, ACCENT, WHITE)


def channels(colour: str) -> tuple[int, int, int]:
    red, green, blue = bytes.fromhex(colour.removeprefix("#"))
    return red, green, blue


def contrasting(colour: str) -> str:
    """A colour that can be read on top of this one."""
    red, green, blue = channels(colour)
    return INK if 0.3 * red + 0.59 * green + 0.11 * blue > 110 else WHITE
