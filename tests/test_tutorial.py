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


def test_a_comparison_for_a_paper_takes_ten_lines():
    [cell] = (source for _, source in cells_of(TUTORIAL) if "train_seeds(" in source)
    assert len(cell.splitlines()) <= 10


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
    shown = [output.data for output in outputs if "data" in output]
    pages = "".join(data.get("text/html", "") for data in shown)
    assert pages.count("Step 60 of 60") == 2
    assert pages.count(", high rate is better than low rate. Its lead") == 2
    assert sum("image/png" in data for data in shown) == 2
    assert (tmp_path / "curves.pdf").read_bytes().startswith(b"%PDF")
    assert (tmp_path / "my-game.gif").exists()
    assert (tmp_path / "runs" / "fast" / "best.safetensors").exists()
