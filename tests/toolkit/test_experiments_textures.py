import csv

import numpy as np
import pytest
from PIL import Image
from scipy.ndimage import gaussian_filter

import selfsim
from selfsim.experiments import Confusion, reproduce_textures, timing, validation
from selfsim.experiments import testing_sets as sets
from selfsim.experiments.tiles import read_tiles
from selfsim.experiments.validation import Design


def texture(blur, seed, shape=(19, 35)):
    smooth = gaussian_filter(np.random.default_rng(seed).normal(size=shape), blur)
    return np.clip(128 + 40 * smooth / smooth.std(), 0, 255).astype(np.uint8)


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name, blur in [("=fine $^$", 0.1), ("smooth", 2)]:
        (tmp_path / "data" / name).mkdir(parents=True)
        for k in range(3):
            Image.fromarray(texture(blur, k)).save(tmp_path / "data" / name / f"{k}.png")
    return tmp_path / "data"


@pytest.fixture(autouse=True)
def quick(monkeypatch):
    """Two classifiers, one round of timing and few sampled ranges."""
    for name in set(validation.CLASSIFIERS) - {"NM", "1-NN"}:
        monkeypatch.delitem(validation.CLASSIFIERS, name)
    monkeypatch.setattr(timing, "ROUNDS", 1)
    monkeypatch.setitem(selfsim.choose_bounds.__kwdefaults__, "samples", 60)


def rows(path):
    with path.open(newline="", encoding="utf-8") as file:
        return list(csv.DictReader(file))


def test_the_command_writes_eleven_sets_their_pictures_and_the_timing(cli, folder):
    run = cli("reproduce", "textures", folder, "--tile", 16, "-j", 1)
    assert run.status == 0, run.err
    results = folder.parent / "textures-results"
    assert run.out == (results / "report.txt").read_text(encoding="utf-8")
    assert "12 tiles of 16 px from 6 images in 2 classes, validated leaving one" in run.out
    accuracy = rows(results / "accuracy.csv")
    assert " ".join(row["set"] for row in accuracy) == (
        "MT PFT MST CT MSCT CMST PF&MT MS&MT C&MT MSC&MT CMS&MT"
    )
    assert [row["sarcoma"] for row in accuracy if row["set"] in ("CT", "MS&MT")] == ["52", "90"]
    assert all(float(row["honest"]) > 90 for row in accuracy)
    for row, each in zip(accuracy, rows(results / "classifiers.csv"), strict=True):
        assert float(row["optimistic"]) == max(float(each["NM"]), float(each["1-NN"]))
    assert len(list(results.glob("confusion-*.png"))) == 11
    assert len(rows(results / "timing.csv")) == 2 + 3 * 6


def test_shuffled_labels_spoil_a_perfect_result(folder):
    for k in range(3, 15):
        for name, blur in [("=fine $^$", 0.1), ("smooth", 2)]:
            Image.fromarray(texture(blur, k)).save(folder / name / f"{k}.png")
    report = reproduce_textures(folder, tile=8, tiles_per_image=2, shuffle_labels=True, n_jobs=1)
    assert "SHUFFLED labels, validated in ten folds" in report.notes[0]
    honest = [row[1] for row in report.tables["accuracy"].rows]
    assert np.mean(honest) == pytest.approx(50, abs=15)


def test_each_column_is_the_feature_that_its_name_says():
    tile, bounds = texture(1, 0, (16, 16)), (30, 15, 0.7)
    (found,) = sets.testing_sets([tile], [sets.Calibration((0, 510), bounds)], "optimized", 1)
    for name, column, options in [
        ("PFT", "C_2_1 (AErr 5)", {"acceptable_error": 10}),
        ("MS&MT", "C_2_1 (stage 2)", {"variant": "pfams", "stage": 2}),
        ("C&MT", "C_2_1 (AErr 0)", {"variant": "pfaic", "bounds": bounds}),
        ("MSCT", "C_2_1 (stage 1)", {"variant": "pfamsc", "stage": 1, "bounds": bounds}),
        ("CMST", "C_2_1 (stage 3)", {"variant": "pfacms", "stage": 3, "bounds": bounds}),
    ]:
        named = dict(zip(sets.feature_names(name, 16), found[name][0], strict=True))
        assert named[column] == pytest.approx(selfsim.similarity_features(tile, **options)[2, 1])
    assert [len(sets.feature_names("PFT", side)) for side in (32, 128)] == [70, 135]


def test_a_folds_bounds_and_grey_range_ignore_its_test_images():
    design = Design.of(np.repeat([0, 1], 3), np.arange(6), seed=0)
    tiles = [texture(1, k, (8, 8)).astype(np.uint16) for k in range(6)]
    before = sets.calibrations(tiles, design, 0.9, "optimized", 1)
    for fold in (0, 3):
        tampered = [t * 99 if f == fold else t for t, f in zip(tiles, design.folds, strict=True)]
        after = sets.calibrations(tampered, design, 0.9, "optimized", 1)
        assert after[fold % 2] == before[fold % 2]
        assert after[1 - fold % 2].grey_range != before[1 - fold % 2].grey_range


def test_tiles_do_not_overlap_and_come_from_every_page(tmp_path):
    pages = [Image.fromarray(np.arange(600, dtype=np.uint16).reshape(20, 30) + k) for k in (0, 600)]
    pages[0].save(tmp_path / "stack.tif", save_all=True, append_images=pages[1:])
    for most, count in [(4, 4), (99, 12)]:
        (tiles,) = read_tiles([tmp_path / "stack.tif"], 8, most, None, 1)
        assert np.shape(tiles) == (count, 8, 8)
        assert len(np.unique(tiles)) == 64 * count
        assert np.mean(np.array(tiles) < 600) == 0.5


def test_timing_runs_on_either_twin_and_never_replaces_results_unasked(cli, folder, backend):
    (folder.parent / "timing-results").mkdir()
    run = cli("reproduce", "timing", folder, "--tile", 8, "--images", 1, "--backend", backend)
    assert f"8×8 tile, {backend} twin" in run.out
    first, second, *_ = rows(folder.parent / "timing-results-2" / "timing.csv")
    assert (second["variant"], second["stage"], second["paper"]) == ("PFAMS", "1", "20")
    assert float(second["speed-up"]) == pytest.approx(float(first["ms"]) / float(second["ms"]))


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ([], "smaller than the 64 px"),
        (["--tile", 24], "tile must be one of"),
        (["--tile", 8, "--features", 26], "from 1 to 25"),
        (["--tile", 8, "--keep", 2], "keep is a share"),
        (["--tiles-per-image", 0], "tiles_per_image"),
        (["-o", "data/results"], "taken for data"),
        (["-o", "data/../file"], "Cannot write into"),
    ],
)
def test_bad_options_are_refused_and_leave_nothing(cli, folder, arguments, message):
    (folder.parent / "file").touch()
    before = sorted(folder.parent.rglob("*"))
    run = cli("reproduce", "textures", folder, *arguments)
    assert run.status == 1
    assert message in run.err
    assert sorted(folder.parent.rglob("*")) == before


@pytest.mark.parametrize(
    ("name", "pixels", "message"),
    [
        ("lonely/1.npy", np.zeros((9, 9), np.uint8), "'lonely' has 1 image"),
        ("smooth/deep.npy", np.zeros((9, 9), np.uint16), "not comparable"),
        ("smooth/holed.npy", np.full((9, 9), np.nan), "holed.npy. The image holds NaN"),
    ],
)
def test_unusable_data_is_named(folder, name, pixels, message):
    (folder / name).parent.mkdir(exist_ok=True)
    np.save(folder / name, pixels)
    with pytest.raises(selfsim.SelfsimError, match=message):
        reproduce_textures(folder, tile=8)


def test_confusion_has_true_classes_in_rows():
    confusion = Confusion.of("title", list("aaab"), list("abbb"))
    assert confusion.counts.tolist() == [[1, 2], [0, 1]]
    written = {
        text.get_position(): text.get_text() for text in confusion.figure().axes[0].texts[4:]
    }
    assert written == {(0, 0): "1", (1, 0): "2", (1, 1): "1"}  # (x, y)
