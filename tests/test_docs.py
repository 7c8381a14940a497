import re

import pytest

from omega_training.config import Config
from omega_training.config.problems import _keys
from omega_training.preset_files import presets
from tests.snippets import NEEDS_PIPELINES, ROOT, blocks_of, run_page

PAGES = sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")])


def name_of(page):
    return page.name


@pytest.mark.parametrize(
    "page", [page for page in PAGES if blocks_of(page) and page != NEEDS_PIPELINES], ids=name_of
)
def test_the_python_on_a_page_runs(page, tmp_path):
    done = run_page(page, tmp_path)
    assert done.returncode == 0, done.stderr


def anchors_of(page):
    headings = re.findall(r"^#+ (.*)", page.read_text(encoding="utf-8"), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES, ids=name_of)
def test_links_within_the_project_lead_somewhere(page):
    for link in re.findall(r"\]\((?!https?:)([^) ]+)\)", page.read_text(encoding="utf-8")):
        file, _, anchor = link.partition("#")
        target = page.parent / file if file else page
        assert target.exists(), link
        assert not anchor or anchor in anchors_of(target), link


def test_the_manual_names_every_preset_and_config_key():
    manual = "".join((ROOT / "docs" / name).read_text() for name in ("training.md", "config.md"))
    words = set(re.findall(r"[\w-]+", " ".join(re.findall(r"`([^`\n]+)`", manual))))
    assert {*presets(), *(key.split(".")[-1] for key in _keys(Config))} <= words
