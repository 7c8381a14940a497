import contextlib
import errno
import os
import time
from pathlib import Path

import pytest

from omega_env import InputError, MissingExtraError
from omega_env._utils.errors import import_extra
from omega_env._utils.files import check_output, read_text, write_atomically


def test_a_failed_write_leaves_the_old_file_and_no_litter(tmp_path, monkeypatch):
    def fail(descriptor):
        raise OSError(errno.ENOSPC, "disk full")

    path = tmp_path / "file"
    write_atomically(path, b"old")
    monkeypatch.setattr(os, "fsync", fail)
    with pytest.raises(OSError, match=r"disk full: .*\bfile'$"):
        write_atomically(path, b"new")
    assert path.read_bytes() == b"old"
    assert list(tmp_path.iterdir()) == [path]


@pytest.mark.parametrize(("refusals", "left"), [(3, b"new"), (100, b"old")])
def test_a_target_that_is_held_open_is_waited_for_briefly(tmp_path, monkeypatch, refusals, left):
    path, replace, waits = tmp_path / "file", Path.replace, []

    def held(source, target):
        if len(waits) < refusals:
            raise PermissionError(errno.EACCES, "in use by another process")
        return replace(source, target)

    path.write_bytes(b"old")
    monkeypatch.setattr(Path, "replace", held)
    monkeypatch.setattr(time, "sleep", waits.append)
    with contextlib.nullcontext() if left == b"new" else pytest.raises(PermissionError):
        write_atomically(path, b"new")
    assert [file.read_bytes() for file in tmp_path.iterdir()] == [left]
    assert sum(waits) < 2


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-32"])
@pytest.mark.parametrize("text", ["a", "# ±5%", " · · ·", "Zoë – “×2”", '<meta charset="koi8-r">é'])
def test_text_is_decoded_and_never_guessed_at(tmp_path, text, encoding):
    (tmp_path / "file").write_bytes(text.encode(encoding))
    assert read_text(tmp_path / "file", "it") == text + "\n"
    (tmp_path / "file").write_bytes("".encode(encoding))
    assert read_text(tmp_path / "file", "it") == ""


def test_a_missing_extra_says_how_to_get_it():
    with pytest.raises(MissingExtraError, match=r"needs no_such_module.*'\.\[train\]'"):
        import_extra("no_such_module", "train")


def test_text_that_names_an_encoding_is_not_taken_at_its_word(tmp_path):
    (tmp_path / "file").write_text("encoding: cp1252\nname: café\n", "utf-8")
    assert "café" in read_text(tmp_path / "file", "config")


def test_a_stray_byte_spoils_only_itself(tmp_path):
    (tmp_path / "file").write_bytes("name: Zoë  # caf".encode() + b"\xe9")
    assert read_text(tmp_path / "file", "it") == "name: Zoë  # caf\ufffd\n"


def test_an_output_is_tried_before_the_work_and_leaves_no_trace(tmp_path):
    (file := tmp_path / "file").touch()
    check_output(tmp_path / "new" / "deeper" / "out", overwrite=False)
    check_output(file, overwrite=True)
    assert list(tmp_path.iterdir()) == [file]
    for path, cause in (file, "already exists"), (file / "out", "write"), (tmp_path, "a folder"):
        with pytest.raises(InputError, match=cause):
            check_output(path, overwrite=False)
