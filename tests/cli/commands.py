"""Runs `omega` in the test's own process."""

from omega_env.cli import main


def output(capsys, *arguments):
    """What a command that succeeds prints."""
    status = main([str(argument) for argument in arguments])
    printed = capsys.readouterr()
    assert status == 0, printed.err
    return printed.out


def refusal(capsys, *arguments):
    """The one line with which a command refuses its input."""
    status = main([str(argument) for argument in arguments])
    printed = capsys.readouterr()
    [line] = (line for line in printed.err.splitlines() if not line.startswith("Compiling"))
    assert (status, printed.out) == (2, "")
    assert line.startswith("omega: error: ")
    return line
