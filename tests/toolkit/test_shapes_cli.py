import csv
import errno
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import selfsim
from selfsim.cli import shapes as commands
from selfsim.shapes import ShapeIndex
from tests.shapes_cases import disc, save, save_collection, shape


@pytest.fixture
def folder(tmp_path):
    return save_collection(tmp_path / "shapes")


def rows(path):
    with path.open(newline="", encoding="utf-8") as file:
        return list(csv.DictReader(file))


def test_index_add_and_query(cli, folder, tmp_path):
    index, table = tmp_path / "base.idx", tmp_path / "found.csv"
    assert (
        cli("shapes", "index", folder, "-o", index, "--method", "fdg", "--division", "4x2").status
        == 0
    )
    save(np.eye(40, dtype=bool) | np.eye(40, k=1, dtype=bool), folder / "=SUM(1)" / "Line.PNG")
    added = cli("shapes", "index", folder, "-o", index, "--add", "--rerank")
    assert "Added 1 shapes" in added.err
    assert "holds 16 in 6 classes" in added.err
    assert ShapeIndex.load(index).parameters.division == (4, 2)
    assert ShapeIndex.load(index).rerank

    query = save(~shape("crown", 150, 111), tmp_path / "[red] é.png")
    shown = cli("shapes", "query", index, query, "-k", 2)
    assert shown.out.count("[red] é.png") == 2
    assert "crown" in shown.out
    assert cli("shapes", "query", index, folder / "=SUM(1)", "-k", 99, "-o", table).status == 0
    assert len(rows(table)) == 16
    assert [rows(table)[0][key] for key in ("rank", "label", "distance")] == [
        "1",
        "'=SUM(1)",
        "0.0",
    ]


def test_adding_with_other_parameters_changes_nothing(cli, folder, tmp_path):
    index = tmp_path / "base.idx"
    cli("shapes", "index", folder, "-o", index)
    before = index.read_bytes()
    for options in ["--method", "fdg"], ["--no-mirror"]:
        run = cli("shapes", "index", folder, "-o", index, "--add", *options)
        assert (run.status, index.read_bytes()) == (1, before)
        assert "was made with" in run.err


def test_a_bad_file_costs_only_its_own_row(cli, folder, tmp_path):
    (folder / "ell-90.png").write_bytes((folder / "ell-0.png").read_bytes()[:60])
    save(np.zeros((9, 9), bool), folder / "kite-91.png")
    index, table = tmp_path / "base.idx", tmp_path / "found.csv"
    runs = [
        cli("shapes", "index", folder, "-o", index),
        cli("shapes", "query", index, folder, "-o", table),
        cli("shapes", "evaluate", folder, "--method", "fdg"),
    ]
    for run in runs:
        assert run.status == 1
        assert (
            run.err.count("ell-90.png") == run.err.count("kite-91.png: The picture is blank") == 1
        )
    assert len(ShapeIndex.load(index)) == len(rows(table)) == 15
    assert "15 shapes in 5 classes" in runs[2].out


def test_a_run_with_no_good_file_keeps_earlier_outputs(cli, folder, tmp_path):
    index, table = tmp_path / "base.idx", tmp_path / "found.csv"
    cli("shapes", "index", folder, "-o", index)
    table.write_text("earlier")
    bad = save(np.zeros((9, 9), bool), tmp_path / "bad" / "blank-1.png").parent
    assert cli("shapes", "index", bad, "-o", index).status == 1
    assert cli("shapes", "query", index, bad, "-o", table).status == 1
    assert cli("shapes", "evaluate", bad, "-o", table).status == 1
    assert (len(ShapeIndex.load(index)), table.read_text()) == (15, "earlier")


@pytest.mark.parametrize(
    ("options", "divisions"),
    [
        (["--method", "mmva"], ["1x1", "2x2", "4x4"]),
        (["--method", "fdg", "--division", "3", "--leave-one-out"], ["3x3"]),
        (["--shuffles", "2", "--folds", "3", "--rerank"], [""]),
    ],
)
def test_evaluate(cli, folder, tmp_path, options, divisions):
    assert cli("shapes", "evaluate", folder, *options, "-o", tmp_path / "out.csv").status == 0
    assert [row["division"] for row in rows(tmp_path / "out.csv")] == divisions
    assert float(rows(tmp_path / "out.csv")[-1]["error %"]) < 20


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--division", "2"], "has no division"),
        (["--method", "fdg", "--division", "4by4"], "like 4 or 2x4"),
        (["--folds", "3", "--leave-one-out"], "not both"),
        (["--folds", "1"], "folds"),
    ],
)
def test_bad_options(cli, folder, options, message):
    run = cli("shapes", "evaluate", folder, *options)
    assert run.status == 1
    assert message in run.err


def test_a_picture_is_not_an_index(cli, folder):
    run = cli("shapes", "query", folder / "ell-0.png", folder)
    assert run.status == 1
    assert "as a selfsim shape index" in run.err


def test_an_index_that_lacks_shapes_does_not_destroy_the_earlier_one(cli, folder, tmp_path):
    index = tmp_path / "base.npz"
    cli("shapes", "index", folder, "-o", index, "--method", "fdg")
    earlier = index.read_bytes()
    next(folder.rglob("*.png")).write_bytes(b"damaged")
    assert cli("shapes", "index", folder, "-o", index, "--method", "fdg").status == 1
    assert (tmp_path / "base.npz.1.old").read_bytes() == earlier != index.read_bytes()


def test_no_output_overwrites_an_image_or_the_index(cli, folder, tmp_path):
    index, image = tmp_path / "base.npz", next(folder.rglob("*.png"))
    cli("shapes", "index", folder, "-o", index, "--method", "fdg")
    before = index.read_bytes(), image.read_bytes()
    for arguments in [
        ("index", folder, "-o", image),
        ("evaluate", folder, "-o", image),
        ("query", index, folder, "-o", image),
        ("query", index, folder, "-o", index),
    ]:
        assert cli("shapes", *arguments).status == 1
    assert (index.read_bytes(), image.read_bytes()) == before


def test_runs_that_add_at_once_take_turns(folder, tmp_path):
    index = tmp_path / "base.npz"
    ShapeIndex().add(folder).save(index)
    more = [save_collection(tmp_path / f"more-{seed}", 1, seed) for seed in range(1, 4)]
    with ThreadPoolExecutor(3) as pool:
        list(pool.map(lambda each: commands.index(each, index, add=True), more))
    assert len(ShapeIndex.load(index)) == 30


def test_a_run_that_cannot_write_leaves_the_earlier_index(cli, folder, tmp_path, monkeypatch):
    index = tmp_path / "base.npz"
    cli("shapes", "index", folder, "-o", index)
    earlier = index.read_bytes()
    next(folder.rglob("*.png")).write_bytes(b"damaged")

    def full_disk(*_, **__):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(np, "savez_compressed", full_disk)
    run = cli("shapes", "index", folder, "-o", index)
    assert (run.status, index.read_bytes()) == (1, earlier)
    assert "No space left" in run.err


def test_contact_sheets_the_confusion_picture_and_none_of_these(cli, folder, tmp_path):
    index, table = tmp_path / "base.npz", tmp_path / "found.csv"
    tray = save(np.hstack([shape("kite", 83, 40), disc(40)]), tmp_path / "tray.png")
    pictures = [tmp_path / f"{name}.png" for name in ("index", "query", "confusion")]
    asked = "--objects", "--min-confidence", 0.5, "-o", table
    assert cli("shapes", "index", folder, "-o", index, "--sheet", pictures[0]).status == 0
    assert cli("shapes", "query", index, tray, *asked, "--sheet", pictures[1]).status == 0
    assert cli("shapes", "evaluate", folder, "--confusion", pictures[2]).status == 0
    assert [row["label"] for row in rows(table)] == ["none of these", "kite"]
    assert all(np.ptp(selfsim.read_image(picture)) > 150 for picture in pictures)
    assert cli("shapes", "query", index, tray, "--sheet", tray).status == 1

    found = ShapeIndex.load(index).query(tray, objects=True, min_confidence=0.5)
    sheet = selfsim.pictures.contact_sheet(tray, found, objects=True)
    title, first, second = (text.get_text() for text in sheet.texts)
    assert title == "2 extracted shapes"
    assert first.endswith("none of these")
    assert "kite" in second


def test_a_thin_shape_among_the_nearest_is_drawn():
    frame = np.pad(np.zeros((400, 500), bool), 1, constant_values=True)
    base = ShapeIndex().add([frame, shape("kite")], ["frame", "kite"])
    picture = selfsim.pictures.shape_figure(shape("ell"), "matches", base=base)
    assert sum("frame" in text.get_text() for text in picture.texts) == 1
