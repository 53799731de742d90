"""Shapes that are given as points, and labels that come from names and lists."""

import numpy as np
import pandas
import pytest

import selfsim
from selfsim import FileError, ImageError, ParameterError, ShapeRecognizer
from selfsim.shapes import ShapeIndex, extract
from tests.shapes_cases import OUTLINES, save, shape

COMB = np.array(OUTLINES["comb"]) * 1.5 + 0.25
DRAWN = extract(COMB)


@pytest.mark.parametrize(
    "convert",
    [
        lambda points: points,
        lambda points: (points * 1e-6 - 5).tolist(),
        lambda points: np.vstack([points, points[:1]])[::-1] * 0.3,
        lambda points: (points * 20).astype(np.int32)[:, None],
        lambda points: ((points * 20).astype(np.int32)[:, None],),
        lambda points: pandas.DataFrame({"Y": points[:, 1], "X": points[:, 0], "z": 0}),
        lambda points: points @ (1, 1j),
    ],
)
def test_an_outline_is_recognised_as_its_picture_is(convert):
    recognizer = ShapeRecognizer(mirror=False, polarity="light")
    pictures = [shape(name, 200) for name in OUTLINES]
    recognizer.fit([*pictures, pictures[2][::-1]], [*OUTLINES, "mirrored"])
    outlines = [convert(np.array(points, float)) for points in OUTLINES.values()]
    assert recognizer.predict(outlines).tolist() == list(OUTLINES)


def test_an_outline_in_pixels_gives_those_pixels():
    assert np.array_equal(
        extract([(5, 7), (54, 7), (54, 36), (5, 36)]), np.pad(np.ones((30, 50)), 1)
    )
    np.testing.assert_array_equal(extract(COMB.T), DRAWN)


RING = np.exp(2j * np.pi * np.arange(200) / 200)


@pytest.mark.parametrize(
    ("points", "message"),
    [
        ([(0, 0), (1, 1), (2, 2)], "encloses nothing"),
        ([(0, 0), (1, np.nan), (2, 0)], "NaN"),
        (np.random.default_rng(0).permutation(RING), "in order"),
        (np.sort_complex(RING), "in order"),
        (np.random.default_rng(0).random((50, 3)), "flat outline"),
    ],
)
def test_points_that_are_no_outline_are_refused(points, message):
    with pytest.raises(ImageError, match=message):
        extract(points)


def lines(points, form):
    return "".join(form.format(*point) for point in points)


FILES = {
    "bare.csv": lines(COMB, "{},{}\n"),
    "header.csv": "Y,X\r\n" + lines(COMB, "{1},{0}\r\n"),
    "german.csv": "\ufeffx;y\n" + lines(COMB, "{};{}\n").replace(".", ","),
    "numbered.csv": ",x,y\n" + lines(np.c_[np.arange(10), COMB], "{:.0f},{},{}\n"),
    "ids.csv": "id,x,y\n" + lines(np.c_[np.arange(10), COMB], "{:.0f},{},{}\n"),
    "imagej.txt": lines(COMB, "{}\t{}\n"),
    "landmarks.tps": "LM=10\n" + lines(COMB * (1, -1), "{} {}\n") + "ID=0\nSCALE=0.01\n",
    "outline.TPS": "lm=1\r\n9 9\r\nOUTLINES=1\r\nPOINTS=10\r\n"
    + lines(COMB * (1, -1), "{} {}\r\n").replace(".", ","),
    "curves.tps": "LM=0\nCURVES=2\n"
    + "".join("POINTS=5\n" + lines(half * (1, -1), "{}\t{}\n") for half in np.split(COMB, 2)),
}


@pytest.mark.parametrize("name", FILES)
def test_every_way_of_saving_an_outline_gives_the_same_mask(name, tmp_path):
    (tmp_path / name).write_bytes(FILES[name].encode())
    np.testing.assert_array_equal(selfsim.read_shape(tmp_path / name), DRAWN)


def test_an_outline_in_a_numpy_file(tmp_path):
    np.save(tmp_path / "a.npy", COMB)
    np.testing.assert_array_equal(selfsim.read_shape(tmp_path / "a.npy"), DRAWN)


def test_a_file_of_several_outlines_labels_them(tmp_path):
    tps = "".join(
        f"LM={len(points)}\n{lines(points, '{} {}' + chr(10))}IMAGE=C:\\{name} (2).jpg\nID={n}\n"
        for n, (name, points) in enumerate(OUTLINES.items())
    )
    rows = (f"{n},{x},{y},{name}\n" for n, name in enumerate(OUTLINES) for x, y in OUTLINES[name])
    (tmp_path / "all.tps").write_text(tps)
    (tmp_path / "all.csv").write_text("id,x,y,species\n" + "".join(rows))
    index = ShapeIndex().add(tmp_path / "all.tps")
    assert index.labels == ShapeIndex().add(tmp_path / "all.csv").labels == list(OUTLINES)
    assert [row[2] for row in index.query(tmp_path / "all.csv").rows] == list(OUTLINES)
    assert ShapeIndex().add(tmp_path).labels == 2 * list(OUTLINES)
    with pytest.raises(ParameterError, match="5 outlines"):
        selfsim.read_shape(tmp_path / "all.tps")


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("a.tps", "LM=4\n0 0\n1 0\n1 1\n", "Record 1"),
        ("a.tps", "LM3=1\n0 0 0\n", "Record 1"),
        ("a.tps", "nothing", "no outline"),
        ("a.csv", "x,y\n0,0\n1,\n1,1\n", "line 3"),
        ("a.csv", "0,0,0\n1,0,1\n2,1,1\n", "two columns"),
        ("a.csv", "picture,label\na.png,oak\n", "path and label"),
    ],
)
def test_a_bad_file_of_outlines_is_refused(name, text, message, tmp_path):
    (tmp_path / name).write_text(text)
    with pytest.raises(FileError, match=message):
        selfsim.read_shape(tmp_path / name)


def test_labels_come_from_names_or_from_a_list(tmp_path):
    for name in "oak (1)", "oak (2)", "elm_07", "elm - Copy":
        save(shape("kite"), tmp_path / "scans" / f"{name}.png")
    assert ShapeIndex().add(tmp_path / "scans").labels == ["elm", "elm", "oak", "oak"]

    listed = tmp_path / "scans" / "list.csv"
    listed.write_text("Species;File\n007;oak (1).png\nÉrable;elm_07.png\n", "utf-8-sig")
    index = ShapeIndex().add(listed)
    assert index.labels == ["007", "Érable"]
    assert len(index.query(listed).rows) == 2
    assert len(ShapeIndex().add(tmp_path / "scans")) == 4
    listed.write_text("path,label\noak (1).png,oak\nelm_07.png,\n")
    with pytest.raises(FileError, match=r"line 3.*label"):
        ShapeIndex().add(listed)
