"""Every Python block of the manual and the figures' script run in an empty folder."""

import re
import runpy
import sys
import textwrap
from pathlib import Path

import pytest
from PIL import Image

ROOT = Path(__file__).parents[2]
BLOCK = re.compile(r"^( *)```python\n(.*?)^\1```", re.MULTILINE | re.DOTALL)
PAGES = {
    str(page.relative_to(ROOT)): page.read_text(encoding="utf-8")
    for page in [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]
}


@pytest.fixture(autouse=True)
def empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.mark.parametrize("page", [page for page, text in PAGES.items() if "```python" in text])
def test_the_examples_of_a_page_run(page):
    text, namespace = PAGES[page], {"__name__": "__main__"}
    blocks = list(BLOCK.finditer(text))
    assert len(blocks) == text.count("```python")
    for block in blocks:
        lines_before = "\n" * text.count("\n", 0, block.start(2))  # a traceback names the line
        exec(compile(lines_before + textwrap.dedent(block[2]), ROOT / page, "exec"), namespace)


def test_one_command_redraws_the_figures(tmp_path, monkeypatch):
    monkeypatch.setattr(sys, "argv", ["redraw.py", str(tmp_path)])
    runpy.run_path(str(ROOT / "docs/figures/redraw.py"), run_name="__main__")
    shown = set(re.findall(r"\(figures/(.*?)\)", PAGES[str(Path("docs/pictures.md"))]))
    assert {path.name for path in tmp_path.iterdir()} == shown | {"demo.png"}
    for path in tmp_path.iterdir():
        with Image.open(path) as fresh, Image.open(ROOT / "docs/figures" / path.name) as kept:
            assert fresh.size == kept.size
