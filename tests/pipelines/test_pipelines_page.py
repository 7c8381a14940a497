from tests.snippets import NEEDS_PIPELINES, blocks_of, run_page


def test_the_python_on_the_pipelines_page_runs(tmp_path):
    assert blocks_of(NEEDS_PIPELINES)
    done = run_page(NEEDS_PIPELINES, tmp_path)
    assert done.returncode == 0, done.stderr
