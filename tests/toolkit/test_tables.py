"""Results show as tables, and users' text stays text in them."""

import os
import pickle
import subprocess
import sys

import pytest

import selfsim
from selfsim.files.tables import Table
from selfsim.testing import pattern

IMAGE = pattern("smooth", (16, 16))


def test_text_is_never_markup_or_a_formula():
    table = Table("[red]<i>", ["name", "value"], [["=1+1 [bold]<b>", -0.1]])
    assert table.to_csv() == "name,value\r\n'=1+1 [bold]<b>,-0.1\r\n"
    assert "=1+1 [bold]<b>" in repr(table)
    assert "[bold]&lt;b&gt;" in table._repr_html_()


@pytest.mark.parametrize(
    ("make", "rows", "heading"),
    [
        (selfsim.similarity_features, 3, "j = 3"),
        (selfsim.similarity_matches, 9, "largest E_ijk"),
        (selfsim.similarity_stages, 9, "stage 5"),
        (lambda image: selfsim.choose_bounds([image], samples=50), 1, "mMax"),
    ],
)
def test_results_show_as_tables(make, rows, heading):
    result = pickle.loads(pickle.dumps(make(IMAGE)))
    assert len(result.table().rows) == rows
    assert heading in repr(result)
    assert f"<th>{heading}</th>" in result._repr_html_()


def test_a_table_of_ranges_lists_each_match():
    search = selfsim.similarity_matches(IMAGE)
    found = search[2, 1]
    parts = found.errors, found.domain_rows, found.domain_columns, found.a, found.b
    assert search.table((2, 1)).rows[6] == (6, *(part[1, 2] for part in parts))


def test_a_table_of_a_code_lists_each_transformation():
    code = selfsim.encode(IMAGE, 4)
    expected = 4, 8, *code.domains[6], code.mappings[6], code.contrast[6], code.brightness[6]
    assert selfsim.pifs.describe(code).rows[6] == expected


def test_a_redirected_table_is_utf8_in_any_locale(tmp_path):
    command = [sys.executable, "-m", "selfsim", "ifs", "dragon", "-o", tmp_path / "a.png"]
    options = ["--size", "16", "--backend", "reference"]
    output = subprocess.check_output(
        command + options, env=os.environ | {"PYTHONIOENCODING": "ascii"}
    )
    assert "───" in output.decode()
