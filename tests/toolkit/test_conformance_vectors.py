"""The stored vectors are the reference's, both twins pass them, and they fit the schema."""

import gzip
import json
import re
from pathlib import Path

import jsonschema
import numpy as np
import pytest

from selfsim.conformance import Twin, check, schema, vectors
from selfsim.conformance.operations import OPERATIONS, PAPERS
from selfsim_spec.conformance import VECTORS_VERSION

ROOT = Path(__file__).parents[2]
REMEDY = "If the change is meant, run `python -m selfsim.conformance.vectors`."
STORED = {case.name: case for case in vectors.stored()}


@pytest.fixture(scope="module")
def made():
    return [each for operation in OPERATIONS.values() for each in vectors.requests(operation)]


@pytest.mark.parametrize("part", PAPERS)
def test_each_twin_passes_every_vector(backend, part):
    """For the reference this is the test of stale answers, within tolerance on any processor."""
    names = [name for name, operation in OPERATIONS.items() if operation.part == part]
    report = check(Twin(backend), operations=names, quick=True, fresh=0)
    assert report.passed, f"{report}\n{REMEDY}"
    assert sum(step.passed for step in report.steps) == sum(
        case.operation.part == part for case in STORED.values()
    )


def test_the_list_of_vectors_is_not_stale(made):
    stored = [(case.name, case.readings) for case in vectors.stored()]
    assert [(name, readings) for name, _, readings in made] == stored, REMEDY
    assert json.loads(vectors.STORED.read_bytes())["version"] == VECTORS_VERSION


def skip_if_other_random_numbers():
    random = np.random.default_rng(0)
    drawn = random.integers(256), random.choice(256, 2, replace=False)[0], random.normal()
    if drawn != pytest.approx((217, 130, 0.64042265)):
        pytest.skip("This NumPy draws other random numbers than the one that made the vectors.")


def test_the_requests_are_not_stale(made):
    skip_if_other_random_numbers()
    assert [name for name, request, _ in made if request != STORED[name].request] == [], REMEDY


def test_every_numbered_reading_has_a_vector():
    pages = "".join(page.read_text() for page in (ROOT / "docs/spec").glob("*.md"))
    documented = set(map(int, re.findall(r"^#+ Reading (\d+)", pages, re.MULTILINE)))
    covered = {reading for case in STORED.values() for reading in case.readings}
    outside_the_protocol = set(range(46, 55))  # preparing pictures, and remarks on FDG
    assert covered >= documented - outside_the_protocol | set(range(1, 23))


def test_the_protocol_page_has_a_row_for_each_operation_with_all_its_keys():
    page = (ROOT / "docs/spec/protocol.md").read_text()
    for name, operation in OPERATIONS.items():
        assert f"\n| `{name}` |" in page
        for key in {
            **operation.request.__dataclass_fields__,
            **operation.answer.__dataclass_fields__,
        }:
            assert f"`{key}`" in page, (name, key)


def test_some_answers_by_hand():
    assert vars(STORED["fit/by-hand"].expected) == {"a": 6, "b": 1}
    assert STORED["err/by-hand"].expected.value == 2
    assert STORED["hausdorff/further-direction"].expected.value == 5
    assert set(STORED["winners/no-domain-left"].expected.values) == {-1}
    assert vars(STORED["scores/not-complements"].expected) == pytest.approx(
        {"error_rate": 50, "bullseye": 100 * 18 / 22}
    )


def test_the_export_fits_its_schema(cli, tmp_path):
    assert cli("conformance", "--export", tmp_path / "out").status == 0
    exported = json.loads((tmp_path / "out/schema.json").read_text())
    assert exported == schema()
    jsonschema.Draft202012Validator.check_schema(exported)
    cases = json.loads((tmp_path / "out/vectors.json").read_text(), parse_constant=pytest.fail)
    for name, case in {each["request"]["op"]: each for each in cases["cases"]}.items():
        for part in ("request", "answer"):
            one = {"$defs": exported["$defs"], "$ref": f"#/$defs/{name}_{part}"}
            validator = jsonschema.Draft202012Validator(one)
            validator.validate({"id": 1, **case[part]})
            assert not validator.is_valid({"id": 1})
    large = json.loads(gzip.decompress((tmp_path / "out/large-vectors.json.gz").read_bytes()))
    assert large.keys() == cases.keys()
    assert large["cases"][0].keys() == cases["cases"][0].keys()
    hello = {"id": 0, "operations": ["feature"], "options": {"variant": "any"}}
    jsonschema.validate(hello, exported)


def test_an_export_replaces_its_own_files_and_no_others(cli, tmp_path):
    assert [cli("conformance", "--export", tmp_path).status for _ in range(2)] == [0, 0]
    (tmp_path / "schema.json").write_text('{"mine": 1}')
    run = cli("conformance", "--export", tmp_path)
    assert run.status == 1
    assert "not one of selfsim's files" in run.err
    assert (tmp_path / "schema.json").read_text() == '{"mine": 1}'
