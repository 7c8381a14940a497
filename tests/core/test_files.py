import os

import pytest

from omega_env import MissingExtraError
from omega_env.errors import import_extra
from omega_env.files import write_atomically


def test_a_failed_write_leaves_the_old_file_and_no_litter(tmp_path, monkeypatch):
    def fail(descriptor):
        raise OSError("disk full")

    path = tmp_path / "file"
    write_atomically(path, b"old")
    monkeypatch.setattr(os, "fsync", fail)
    with pytest.raises(OSError, match="disk full"):
        write_atomically(path, b"new")
    assert path.read_bytes() == b"old"
    assert list(tmp_path.iterdir()) == [path]


def test_a_missing_extra_says_how_to_get_it():
    with pytest.raises(MissingExtraError, match=r"needs no_such_module.*'\.\[train\]'"):
        import_extra("no_such_module", "train")
