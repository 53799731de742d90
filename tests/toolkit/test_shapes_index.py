import json
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from selfsim import FileError, LimitError, ParameterError
from selfsim.shapes import ShapeIndex, index_file, specimens
from selfsim_optimized import shapes as optimized
from selfsim_spec.shapes import METHODS, REVISION
from tests.shapes_cases import OUTLINES, collection, masks, shape

DATA = Path(__file__).parent / "data"
MASKS, LABELS = collection(1)


def members(path):
    with np.load(path, allow_pickle=False) as archive:
        return dict(archive)


def rewrite(path, arrays):
    with path.open("wb") as file:
        np.savez(file, **arrays)
    return path


@pytest.fixture(scope="module", params=["neil-curtis", "learned"])
def saved(request, tmp_path_factory):
    path = tmp_path_factory.mktemp("index") / "index"
    ShapeIndex(request.param, rerank=True).add(MASKS, LABELS).save(path)
    return path


@pytest.mark.parametrize("method", METHODS)
def test_an_index_comes_back_as_it_was(method, tmp_path):
    labels = ["007", "=1+1", "[red]é", "\udcff", " nan\0"]
    index = ShapeIndex(method, mirror=True, rerank=True).add(MASKS, labels)
    index.save(tmp_path / "index")
    loaded = ShapeIndex.load(tmp_path / "index")
    assert (loaded.parameters, loaded.rerank, loaded.labels) == (index.parameters, True, labels)
    np.testing.assert_array_equal(loaded.nearest(MASKS, 5), index.nearest(MASKS, 5))


@given(masks())
def test_any_mask_is_kept_exactly(tmp_path_factory, mask):
    path = tmp_path_factory.getbasetemp() / "mask.npz"
    ShapeIndex("contour").add([mask], ["a"]).save(path)
    np.testing.assert_array_equal(ShapeIndex.load(path).mask(0), mask)


def test_adding_equals_building_at_once(tmp_path):
    first = ShapeIndex(rerank=True).add(MASKS[:2], LABELS[:2])
    first.nearest(MASKS, 2)
    first.save(tmp_path / "index")
    whole = ShapeIndex(rerank=True).add(MASKS, LABELS)
    for index in first, ShapeIndex.load(tmp_path / "index"):
        index.add(MASKS[2:], LABELS[2:])
        assert index.names == whole.names
        np.testing.assert_array_equal(index.nearest(MASKS, 5), whole.nearest(MASKS, 5))


def test_adding_one_shape_compares_only_that_shape(tmp_path, monkeypatch):
    some, labels = collection(52)
    whole = ShapeIndex(rerank=True).add(some, labels)
    ShapeIndex(rerank=True).add(some[:-1], labels[:-1]).save(tmp_path / "index")
    expected, pairs, matcher = whole.query(MASKS, 30).rows, [], optimized.matcher

    def counting(base, *options):
        distances = matcher(base, *options)
        return lambda asked, k=None: pairs.append(len(asked) * len(base)) or distances(asked, k)

    monkeypatch.setattr(optimized, "matcher", counting)
    ShapeIndex.load(tmp_path / "index").add(some[-1:], labels[-1:]).save(tmp_path / "index")
    assert sum(pairs) == 2 * len(some) - 1
    assert ShapeIndex.load(tmp_path / "index").query(MASKS, 30).rows == expected


def test_a_refused_shape_leaves_the_index_as_it_was(monkeypatch):
    index = ShapeIndex().add(MASKS, LABELS)
    with pytest.raises(FileError):
        index.add([MASKS[0], "missing.png"], ["a", "b"])
    monkeypatch.setattr(specimens, "MAX_SHAPES", 6)
    with pytest.raises(LimitError, match="7 shapes"):
        index.add(MASKS[:2], ["a", "b"])
    assert index.labels == LABELS


def test_an_index_that_could_not_be_opened_is_not_written(tmp_path, monkeypatch):
    with pytest.raises(ParameterError, match="no shapes"):
        ShapeIndex().save(tmp_path / "index")
    monkeypatch.setattr(index_file, "MAX_ARCHIVE_BYTES", 1000)
    with pytest.raises(LimitError):
        ShapeIndex().add(MASKS, LABELS).save(tmp_path / "index")
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("method", ["fdg", "combined"])
def test_indexes_of_version_1_still_open(method):
    """These files must never be written again."""
    index = ShapeIndex.load(DATA / f"shapes-v1-{method}.npz")
    assert (index.parameters.method, index.labels) == (method, list(OUTLINES))
    queries = [np.rot90(shape(name, 48)) for name in OUTLINES]
    assert [row[2] for row in index.query(queries).rows] == list(OUTLINES)

    # If this fails, descriptions have changed, and REVISION has to go up.
    own = [index.mask(position) for position in range(len(index))]
    again = ShapeIndex(method).add(own, index.labels)
    np.testing.assert_array_equal(index.distances(own), again.distances(own))


def test_descriptions_of_another_revision_are_made_again_from_the_masks(saved, tmp_path):
    lasting = ("header", "entries", "mask_shapes", "mask_runs", "mask_runs_counts")
    arrays = {name: members(saved)[name] for name in lasting}
    other = rewrite(tmp_path / "other", {**arrays, "revision": REVISION + 1, "codes": [1.5]})
    expected = ShapeIndex.load(saved).nearest(MASKS, 5)
    np.testing.assert_array_equal(ShapeIndex.load(other).nearest(MASKS, 5), expected)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"version": 2}, "Upgrade"),
        ({"format": "selfsim code"}, "it is a selfsim code"),
        ({"parameters": {}}, "damaged"),
    ],
)
def test_another_header_is_refused(saved, tmp_path, change, message):
    arrays = members(saved)
    arrays["header"] = json.dumps(json.loads(arrays["header"].item()) | change)
    with pytest.raises(FileError, match=message):
        ShapeIndex.load(rewrite(tmp_path / "other", arrays))


def test_a_domain_outside_its_sub_image_is_refused(tmp_path):
    arrays = members(DATA / "shapes-v1-fdg.npz")
    arrays["codes"][0, 0, 1] = 17
    with pytest.raises(FileError, match="codes are inconsistent"):
        ShapeIndex.load(rewrite(tmp_path / "other", arrays))


def assert_refused_or_usable(path):
    try:
        index = ShapeIndex.load(path)
    except FileError as error:
        refusal = str(error)
    else:
        assert np.isfinite(index.nearest(MASKS[:1], len(index))[0]).all()
        assert len(index.query(MASKS[:1]).rows) == 1
        assert all(index.mask(position).any() for position in range(len(index)))
        return
    assert str(path) in refusal


@given(st.data())
def test_damaged_bytes_are_refused_or_harmless(saved, data):
    content = bytearray(saved.read_bytes())
    position = data.draw(st.integers(0, len(content) - 1))
    if data.draw(st.booleans()):
        del content[position:]
    else:
        content[position] ^= data.draw(st.integers(1, 255))
    saved.with_name("damaged").write_bytes(content)
    assert_refused_or_usable(saved.with_name("damaged"))


@settings(max_examples=3 * settings().max_examples)
@given(st.data())
def test_inconsistent_arrays_are_refused_or_harmless(saved, data):
    arrays = members(saved)
    name = data.draw(st.sampled_from(sorted(set(arrays) - {"header"})))
    array = np.atleast_1d(arrays.pop(name))
    changed = array.copy()
    value = data.draw(st.sampled_from([0, 1, -1, 100, 255, 2**31 - 1, 2**62]))
    changed.flat[data.draw(st.integers(0, array.size - 1))] = np.array(value).astype(array.dtype)
    others = [array[1:], array[..., :0], array[None], array.T, array / 2, array.astype(str), None]
    other = data.draw(st.just(changed) | st.sampled_from(others))
    if other is not None:
        arrays[name] = other
    assert_refused_or_usable(rewrite(saved.with_name("inconsistent"), arrays))
