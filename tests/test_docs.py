import importlib
import json
import re
from importlib import metadata

import pytest

from benchmarks.baselines.tables import TABLES
from omega_training.preset_files import presets
from tests.snippets import NEEDS_PIPELINES, NEEDS_TRACKERS, ROOT, TUTORIAL, blocks_of, run_page

PAGES = sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")])
RUN_ELSEWHERE = (NEEDS_PIPELINES, NEEDS_TRACKERS, TUTORIAL)
NEED_OTHER_LIBRARIES = ("open_spiel", "rllib", "tianshou", "torchrl")


def name_of(page):
    return page.name


@pytest.mark.slow
@pytest.mark.parametrize(
    "page",
    [page for page in PAGES if blocks_of(page) and page not in RUN_ELSEWHERE],
    ids=name_of,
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


def test_the_manual_names_every_preset():
    manual = "".join((ROOT / "docs" / name).read_text() for name in ("training.md", "expert.md"))
    assert set(presets()) <= set(
        re.findall(r"[\w-]+", " ".join(re.findall(r"`([^`\n]+)`", manual)))
    )


@pytest.mark.parametrize("kind", TABLES)
def test_the_baselines_in_the_manual_are_the_stored_ones(kind):
    stored = json.loads((ROOT / "docs" / "baselines.json").read_text())
    assert TABLES[kind](stored[kind]) in (ROOT / "docs" / "ratings.md").read_text(encoding="utf-8")


def test_the_page_of_commands_lists_every_one():
    page = (ROOT / "docs" / "commands.md").read_text(encoding="utf-8")
    commands = metadata.entry_points(group="omega_env.commands").names
    assert set(re.findall(r"\[`omega (\w+)", page)) == commands


def test_the_index_leads_to_every_page():
    linked = set(re.findall(r"\]\(([\w-]+\.md)", (ROOT / "docs" / "index.md").read_text()))
    assert linked | {"index.md"} == {page.name for page in ROOT.glob("docs/*.md")}


def test_every_public_function_and_class_has_a_docstring():
    bare = []
    for name in re.findall(r"^::: (\S+)", (ROOT / "docs" / "api.md").read_text(), re.MULTILINE):
        if not name.endswith(NEED_OTHER_LIBRARIES):
            module = importlib.import_module(name)
            public = {f"{name}.{one}": getattr(module, one) for one in module.__all__}
            bare += [
                path for path, found in public.items() if callable(found) and not found.__doc__
            ]
    assert bare == []
