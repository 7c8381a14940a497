import pytest

from tests.snippets import NEEDS_PIPELINES, ROOT, blocks_of, run_page

AS_RELEASED = sorted(ROOT.glob("tests/released/programs/pipelines.md"))


@pytest.mark.parametrize("page", [NEEDS_PIPELINES, *AS_RELEASED], ids=lambda page: page.parent.name)
def test_the_python_on_the_pipelines_page_runs(page, tmp_path):
    assert blocks_of(page)
    done = run_page(page, tmp_path)
    assert done.returncode == 0, done.stderr
