"""Stops every command that writes again and again, and checks that nothing is lost or left over.

Each subject first runs unbroken. It then meets Ctrl-C, SIGTERM and SIGKILL, sent to its process
group before a file replacement or at a random moment, and with `--small-disk` a disk that fills.
Unless killed, it must end with one line and the right status, and leave nothing hidden. Run again,
it must then give the unbroken result. Processes are forked from a parent that has imported and
compiled everything, so this needs POSIX.
"""

import argparse
import contextlib
import itertools
import logging
import os
import random
import shutil
import signal
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, NamedTuple

from benchmarks.soak_subjects import Outcome, Subject, subjects
from omega_env.cli import main as omega

_LARGEST_SMALL_DISK = 2**28  # bytes, since it is filled to the brim
_INPUTS = ("selfplay", "arena")


class _Fault(NamedTuple):
    """A signal before a replacement or after some seconds; or else only so many bytes of room."""

    signal: int = 0
    replacement: int = 0
    seconds: float = 0
    room: int = 0


class _Unbroken(NamedTuple):
    outcome: Outcome
    seconds: float
    replacements: int
    size: int


@contextlib.contextmanager
def _before_each_replacement(folder: Path, action: Callable[[], object]) -> Iterator[None]:
    replace = os.replace

    def watched(source: Any, target: Any) -> None:
        if Path(target).absolute().is_relative_to(folder):
            action()
        replace(source, target)

    os.replace = watched  # type: ignore[assignment]
    try:
        yield
    finally:
        os.replace = replace


def _command(subject: Subject, folder: Path, log: Path, is_again: bool = False) -> int:
    again = subject.again if is_again and (folder / subject.begun).exists() else ""
    os.environ["MINARI_DATASETS_PATH"] = str(folder)
    with (
        log.open("w", buffering=1) as said,
        contextlib.redirect_stdout(said),
        contextlib.redirect_stderr(said),
        contextlib.chdir(folder),
    ):
        return omega(f"{subject.words} {again}".split())


def _unbroken(subject: Subject, scratch: Path) -> _Unbroken:
    for name in (f"{subject.name}-warm-up", subject.name):
        (folder := scratch / name).mkdir()
        count, started = itertools.count(), time.perf_counter()
        with _before_each_replacement(folder, count.__next__):
            if _command(subject, folder, scratch / "log"):
                raise RuntimeError(f"{subject.name} failed: {(scratch / 'log').read_text()}")
    seconds, size = time.perf_counter() - started, sum(f.stat().st_size for f in folder.rglob("*"))
    return _Unbroken(subject.outcome(folder), seconds, next(count), size)


def _status_under(fault: _Fault, subject: Subject, folder: Path, log: Path) -> int:
    """Run in a child with a process group of its own."""
    if child := os.fork():
        os.setpgid(child, child)
        if fault.seconds:
            time.sleep(fault.seconds)
            os.killpg(child, fault.signal)
        return os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
    count, status = itertools.count(1), 0

    def signal_if_due() -> None:
        if next(count) == fault.replacement:
            os.killpg(0, fault.signal)

    try:
        os.setpgid(0, 0)
        signal.signal(signal.SIGINT, signal.default_int_handler)  # a shell's `&` ignores it
        signal.signal(signal.SIGTERM, signal.SIG_IGN)  # but for the time that the command runs
        with _before_each_replacement(folder, signal_if_due):
            status = _command(subject, folder, log)
    except Exception as error:
        log.write_text(f"Traceback: {error!r}")
        status = 1
    finally:
        os._exit(status)


@contextlib.contextmanager
def _filled(disk: Path, room: int) -> Iterator[None]:
    ballast = disk / "ballast"
    ballast.write_bytes(bytes(shutil.disk_usage(disk).free - room) if room else b"")
    try:
        yield
    finally:
        ballast.unlink()


def _trial(
    fault: _Fault, subject: Subject, expected: Outcome, disk: Path, log: Path
) -> tuple[bool, list[str]]:
    """Whether the fault stopped the command, which may finish first, and what went wrong."""
    folder = Path(tempfile.mkdtemp(dir=disk))
    with _filled(disk, fault.room):
        status = _status_under(fault, subject, folder, log)
    harm = []
    if status and fault.signal != signal.SIGKILL:
        said = log.read_text()
        ends = [line for line in said.splitlines() if line.startswith(("omega: e", "omega: i"))]
        if status != (130 if fault.signal else 2) or len(ends) != 1 or "Traceback" in said:
            harm.append(f"status {status}, after {said[-500:]!r}")
        harm += [f"left {file.name}" for file in folder.rglob(".*")]
    subject.kept(folder)
    if _command(subject, folder, log, is_again=True):
        return bool(status), [*harm, f"could not go on: {log.read_text()[-500:]!r}"]
    found = subject.outcome(folder)
    shutil.rmtree(folder)
    differing = [key for key in expected | found if found.get(key) != expected.get(key)]
    return bool(status), harm + [f"{key} differs" for key in differing]


def _faults(
    subject: Subject, whole: _Unbroken, has_small_disk: bool, rng: random.Random
) -> Iterator[_Fault]:
    """Each kind in turn, without end."""
    signals = [signal.SIGINT, signal.SIGTERM, *[signal.SIGKILL] * subject.is_resumable]
    while True:
        for number in signals:
            if whole.replacements and rng.random() < 0.5:
                yield _Fault(number, replacement=rng.randint(1, whole.replacements))
            else:
                yield _Fault(number, seconds=rng.uniform(0.02, whole.seconds))
        if has_small_disk:
            yield _Fault(room=rng.randint(1, whole.size))


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.soak", description=__doc__)
    parser.add_argument("--faults", type=int, default=20, help="for each subject (default: 20)")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--only", nargs="+", metavar="SUBJECT", help="as ppo, arena or dataset")
    parser.add_argument(
        "--small-disk", type=Path, metavar="FOLDER", help="an empty tmpfs of 64 to 256 MiB to fill"
    )
    args = parser.parse_args()
    if args.small_disk and shutil.disk_usage(args.small_disk).total > _LARGEST_SMALL_DISK:
        parser.error(f"{args.small_disk} is on too large a disk to fill")
    logging.getLogger("tensorboard").setLevel(logging.ERROR)  # it reports each resume
    rng, harmful = random.Random(args.seed), 0
    with tempfile.TemporaryDirectory() as name:
        scratch = Path(name)
        disk = (args.small_disk or scratch).absolute()
        for subject in subjects(scratch):
            if args.only and subject.name not in args.only:
                if subject.name in _INPUTS:
                    _unbroken(subject, scratch)
                continue
            whole, stops, before = _unbroken(subject, scratch), 0, harmful
            faults = _faults(subject, whole, bool(args.small_disk), rng)
            for fault in itertools.islice(faults, args.faults):
                is_stopped, harm = _trial(fault, subject, whole.outcome, disk, scratch / "log")
                stops += is_stopped
                if harm:
                    harmful += 1
                    print(f"{subject.name}, {fault}: {'; '.join(harm)}")
            counts = f"{args.faults} faults, {stops} stopped it, {harmful - before} did harm"
            print(f"{subject.name}: {counts}", flush=True)
    return 1 if harmful else 0


if __name__ == "__main__":
    sys.exit(main())
