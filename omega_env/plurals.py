"""A number with its noun, as in "1 bead" and "2 beads"."""


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}" + ("" if number == 1 else "s")
