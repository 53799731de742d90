"""The tables that map the papers to the code name things that exist, and leave nothing out."""

import ast
import pkgutil
import re
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
PAGES = {path.stem: path.read_text("utf-8") for path in (ROOT / "docs/spec").glob("*.md")}


def rows(*pages):
    tables = (PAGES[page].partition("## Where the paper is in the code")[2] for page in pages)
    lines = (line for table in tables for line in table.splitlines() if "`" in line)
    return [[cell.strip() for cell in line.split("|")[1:-1]] for line in lines if line[0] == "|"]


def numbered(kind, table):
    """The numbers that follow a word such as "Eqs.", with "3 to 5" spelled out."""
    found = set()
    for paper, _, _ in table:
        for listing in re.findall(rf"(?i)\b{kind}s?\.? ((?:\d+(?:, | and | to )?)+)", paper):
            found |= set(map(int, re.findall(r"\d+", listing)))
            for first, last in re.findall(r"(\d+) to (\d+)", listing):
                found |= set(range(int(first), int(last)))
    return found


@pytest.mark.parametrize(("paper", "functions", "tests"), rows(*sorted(PAGES)))
def test_the_function_and_its_test_exist(paper, functions, tests):
    names, test_ids = (re.findall(r"`(.+?)`", cell) for cell in (functions, tests))
    assert names
    assert test_ids
    for name in names:
        assert pkgutil.resolve_name(name) is not None
    for test_id in test_ids:
        file, test = test_id.split("::")
        tree = ast.parse((ROOT / file).read_text("utf-8"))
        assert test in [node.name for node in tree.body if isinstance(node, ast.FunctionDef)]


def test_every_numbered_item_of_both_papers_is_mapped():
    first, second = rows("similarity"), rows("ifs", "pifs", "shapes")
    assert numbered("eq", first) >= set(range(1, 12))
    assert numbered("eq", second) >= set(range(1, 24))
    assert numbered("def(?:inition)?", second) >= set(range(1, 14))
    assert numbered("theorem", second) >= {1, 2, 3}


def test_every_reading_that_the_code_cites_is_stated():
    stated = re.findall(r"### Reading (\d+)", "".join(PAGES.values()))
    assert len(stated) == len(set(stated))
    for root in "spec", "reference", "optimized", "toolkit":
        for path in (ROOT / root).rglob("*.py"):
            assert set(re.findall(r"[Rr]eadings? (\d+)", path.read_text("utf-8"))) <= set(stated)


def test_the_index_lists_every_reading_under_its_title():
    stated = re.findall(r"### reading (\d+): (.*)", "".join(PAGES.values()).lower())
    index = (ROOT / "docs/readings.md").read_text("utf-8").lower()
    assert sorted(re.findall(r"\| (\d+) \| \[(.*?)\]", index)) == sorted(stated)
