"""`selfsim compare`, on tables as programs print them and spreadsheets save them."""

import csv

import numpy as np
import pytest
from PIL import Image

from selfsim import read_image, similarity_features
from selfsim.conformance import compare, export
from selfsim.conformance.misreadings import MISREADINGS
from selfsim_spec.errors import SelfsimError
from selfsim_spec.similarity import SimilarityParameters
from tests.conformance_slips import SLIPS, outsider

SMALL = "photo-8", "photo-16", "flat-parts-16"
PLAIN = vars(SimilarityParameters())


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    root = tmp_path_factory.mktemp("export")
    export(root)
    return root


@pytest.fixture
def table(folder, tmp_path):
    """Write what an implementation prints for some of the exported images."""

    def write(code=None, form="{!r}", names=SMALL, separator=",", **options):
        rows, code = [], code or outsider()
        for name in names:
            image = read_image(path := folder / "images" / f"{name}.png")
            inputs = PLAIN | options | {"max_level": len(image).bit_length() - 2}
            values = [form.format(float(each)) for each in code.features(image=image, **inputs)]
            rows.append([path, *values])
        levels = SimilarityParameters().levels(128)[: max(map(len, rows)) - 1]
        with (tmp_path / "theirs.csv").open("w", newline="") as file:
            header = ["path", *(f"C_{i}_{j}" for i, j in levels)]
            csv.writer(file, delimiter=separator).writerows([header, *rows])
        return tmp_path / "theirs.csv"

    return write


def edited(path, old, new):
    assert old in path.read_text()
    path.write_text(path.read_text().replace(old, new))
    return path


def test_the_exported_table_passes_and_takes_128_px_as_one_square(cli, folder):
    run = cli("compare", folder / "expected.csv")
    assert run.status == 0
    assert "values of 11 images agree" in run.out
    last = list(csv.DictReader((folder / "expected.csv").read_text().splitlines()))[-1]
    whole = similarity_features(read_image(folder / last["path"]))
    assert [float(last[f"C_{i}_{j}"]) for i, j in whole] == pytest.approx(list(whole.values()))
    assert read_image(folder / "images/16-bit-64.png").dtype == np.uint16


@pytest.mark.parametrize("form", ["{!r}", "{:.3f}", "{:.1f}", "{:g}", "{:.3g}", "{:.2E}", "{:.0f}"])
def test_the_digits_that_were_printed_are_allowed_for(table, form):
    assert compare(table(form=form), backend="reference").passed


def test_one_wrong_digit_names_its_image_and_feature(cli, table):
    path = table(form="{:.4f}")
    value = path.read_text().splitlines()[2].split(",")[4]
    run = cli("compare", edited(path, value, f"{float(value) + 0.0001:.4f}"))
    assert run.status == 1
    assert "Features that differ: C_2_1\n" in run.out
    assert "photo-16.png" in run.out
    assert "FAILED: 1 of 23 values" in run.out


def test_a_bare_zero_is_as_precise_as_the_rest_of_the_table(table, tmp_path):
    np.save(tmp_path / "faint.npy", np.random.default_rng(0).random((8, 8)))
    path = table(form="{:g}", names=["photo-8"])
    path.write_text(path.read_text() + "faint.npy,0,0,0,0,0")
    assert len(compare(path).differences) == 5
    path.write_text("path,C_1_1\nfaint.npy,0")
    assert "every feature is below its last digit" in compare(path).problems[0]


def test_a_table_from_a_german_spreadsheet(table):
    path = table(form="{:.3f}", separator=";")
    head, *rows = path.read_text().splitlines()
    rows = [row.split(";")[0] + ";" + row.split(";", 1)[1].replace(".", ",") for row in rows]
    path.write_text("\r\n".join(["Ergebnisse", "", head.lower(), *rows, ";;"]), encoding="utf-16")
    assert len(compare(path).entries) == 23
    assert compare(path).passed


def test_the_papers_options(cli, table):
    options = {"variant": "pfacms", "stage": 4, "bounds": (30, 20, 1), "acceptable_error": 2}
    path = table(**options)
    words = "--variant pfacms --stage 4 --bounds 30,20,1 --acceptable-error 2"
    assert cli("compare", path, *words.split()).status == 0
    assert cli("compare", path, "--max-level", 1).status == 1
    assert {each.feature for each in compare(path, min_level=3, **options).entries} == {
        "C_3_3",
        "C_3_2",
    }


@pytest.mark.parametrize("name", ["decimation", "second division", "overlap kept", "rms for mae"])
def test_the_misreading_is_named_from_three_decimals(table, name):
    assert SLIPS[name].misreading in compare(table(outsider(SLIPS[name]), "{:.3f}")).misreading


def test_a_misreading_is_named_from_a_large_image_alone(folder, tmp_path):
    wrong, path = MISREADINGS["integer_shrinking"], folder / "images/photo-128.png"
    values = (wrong.feature(image=read_image(path), i=i, j=0) for i in (1, 2, 3))
    (tmp_path / "t.csv").write_text(f"image,C10,C20,C30\n{path},{','.join(map(str, values))}")
    assert compare(tmp_path / "t.csv").misreading == wrong.message


def test_means_over_tiles_are_told_from_the_papers_features(cli, folder, tmp_path):
    image, path = folder / "images/photo-128.png", tmp_path / "tiled.csv"
    assert cli("features", image, "--max-level", 2, "-o", path).status == 0
    assert "tiles of 64 px" in compare(path).misreading


def test_float32_is_suggested_and_then_passes(table):
    path = table(outsider(precision="float32"), "{:.9g}")
    assert "--precision float32" in compare(path).hint
    assert compare(path, precision="float32").passed


def test_nan_and_empty_cells_do_not_pass(table):
    path = table(form="{:.4f}")
    value = path.read_text().splitlines()[1].split(",")[1]
    assert "division by zero" in compare(edited(path, value, "NaN")).misreading
    assert len(compare(edited(path, "NaN", "")).differences) == 1


def test_rows_that_cannot_be_compared_fail_and_the_others_are_judged(cli, table, tmp_path):
    Image.new("L", (20, 16)).save(tmp_path / "oblong.png")
    path = table()
    path.write_text(path.read_text() + "oblong.png,1\nmissing.png,1\n")
    run = cli("compare", path)
    assert run.status == 1
    assert "line 5: oblong.png is 16×20, not a square" in run.out
    assert "line 6" in run.out
    assert "0 of 23 values differ, and not all could be compared" in run.out


def test_images_are_found_in_another_folder(table, folder):
    path = edited(table(), str(folder / "images") + "/", "C:\\work\\")
    assert not compare(path).passed
    assert compare(path, images=folder / "images").passed


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("path,mean\na.png,1", "no column such as C_1_1"),
        ("path,C_0_1\na.png,1", "comes first"),
        ("path,C_1_1\n", "no values"),
        ("path,C_1_1\na.png,one", "not a number"),
        ("C_1_1\n1", "the column path"),
    ],
)
def test_a_table_that_cannot_be_read_is_refused(tmp_path, text, words):
    (tmp_path / "t.csv").write_text(text)
    with pytest.raises(SelfsimError, match=words):
        compare(tmp_path / "t.csv")
