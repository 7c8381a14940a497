"""The tutorial's notebook, which `jupytext --to ipynb docs/tutorial.md` writes."""

import re

import jupytext
import nbclient
import pytest

from tests.snippets import TUTORIAL

NOTEBOOK = TUTORIAL.with_suffix(".ipynb")


def cells_of(path):
    return [(cell.cell_type, cell.source) for cell in jupytext.read(path).cells]


def test_the_notebook_says_what_the_page_does():
    assert cells_of(NOTEBOOK) == cells_of(TUTORIAL)


@pytest.mark.slow
def test_the_notebook_does_what_it_promises_twice_in_one_kernel(tmp_path):
    notebook = jupytext.read(NOTEBOOK)
    notebook.cells += jupytext.read(TUTORIAL).cells
    nbclient.execute(notebook, cwd=tmp_path, timeout=900)
    outputs = [output for cell in notebook.cells for output in cell.get("outputs", [])]
    printed = "".join(output.get("text", "") for output in outputs)
    trained, heuristic, expert, *again = map(int, re.findall(r": (\d+) on omega-5-v1", printed))
    assert again == [trained, heuristic, expert]
    assert heuristic + 200 < trained < expert
    assert "image/svg+xml" in outputs[-1].data
    assert (tmp_path / "my-game.gif").exists()
    assert (tmp_path / "runs" / "fast" / "best.safetensors").exists()
