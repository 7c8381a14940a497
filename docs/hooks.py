"""Lets the site keep the manual's links to source files, which lie outside this folder."""

import re
from pathlib import Path
from typing import Any

from mkdocs.structure.files import File, Files

_ROOT = Path(__file__).parents[1]
_SOURCE_LINK = re.compile(r"\]\(\.\./([\w/.-]+\.(?:py|yaml))\)")
_FOLDER_LINK = re.compile(r"\[([^\]]+)\]\(\.\./[\w/-]+\)")


def on_files(files: Files, config: Any) -> Files:
    pages = [page.content_string for page in files.documentation_pages()]
    for path in sorted({path for page in pages for path in _SOURCE_LINK.findall(page)}):
        # As text, so that a browser shows the file and does not download it.
        files.append(File.generated(config, f"source/{path}.txt", abs_src_path=str(_ROOT / path)))
    return files


def on_page_markdown(markdown: str, **_: Any) -> str:
    markdown = _FOLDER_LINK.sub(r"\1", markdown)  # a site has no page for a folder
    return _SOURCE_LINK.sub(r"](source/\1.txt)", markdown)
