"""`selfsim reproduce extended`."""

import csv

import numpy as np
import pytest
from PIL import Image
from scipy.ndimage import gaussian_filter

from selfsim.experiments import protocols, reproduce_extended
from selfsim.testing.strategies import pattern
from selfsim_spec.errors import FileError, ImageError, ParameterError


@pytest.fixture
def folder(tmp_path, monkeypatch):
    """Two classes that differ at the centre. Their corners are the same in every image."""
    monkeypatch.setattr(protocols, "SHUFFLES", 2)
    (tmp_path / "data").mkdir()
    for number in range(8):
        kind, blur = [("across", (0, 2)), ("down", (2, 0))][number % 2]
        image = pattern("noise", (48, 48), 99)
        image[16:32, 16:32] = gaussian_filter(pattern("noise", (16, 16), number), blur)
        Image.fromarray(image).save(tmp_path / "data" / f"{kind}-{number}.png")
    return tmp_path / "data"


def test_the_command_classifies_the_centres(cli, folder, tmp_path):
    run = cli("reproduce", "extended", folder, "--tile", 16, "-o", tmp_path / "out")
    assert run.status == 0
    assert "4 stratified" in " ".join(run.out.split())
    lines = (tmp_path / "out" / "ablation.csv").read_text().splitlines()
    rows = {row["features"]: row for row in csv.DictReader(lines)}
    scores = {name: float(row["seed 0"]) for name, row in rows.items()}
    assert scores["only direction"] == 100 > scores["only contrast"]
    assert scores["all groups"] > scores["without direction"]
    assert [rows[f"{how} sign"]["columns"] for how in ("only", "without")] == ["3", "88"]


def test_corners_hold_nothing_of_the_centre(folder):
    report = reproduce_extended(folder, tile=16, corners=True, n_jobs=1)
    assert {row[2] for row in report.tables["accuracy"].rows} == {50}


def test_turning_hides_a_direction_and_leaves_a_grain(folder):
    def scores(**blurs):
        for path in folder.iterdir():
            kind, number = path.stem.split("-")
            noise = np.random.default_rng(int(number)).normal(size=(56, 56))
            smooth = gaussian_filter(noise, blurs[kind])
            Image.fromarray(np.uint8(128 + 25 * smooth / smooth.std())).save(path)
        report = reproduce_extended(folder, tile=16, crop=32, turned=True, seed=1)
        return {name: score for name, _, _, score in report.tables["accuracy"].rows}

    assert scores(across=(0, 2), down=(2, 0))["extended"] < 90  # 100 if nothing were turned
    assert scores(across=(1, 3), down=0.5)["rotation-invariant"] == 100


def test_no_patient_is_both_learnt_and_tested(cli, tmp_path):
    # Images of a patient are copies, and the patients of a class have nothing in common.
    for patient, blur in enumerate([0.3, 0.8, 1.6, 3]):
        (tmp_path / "data" / "ab"[patient % 2]).mkdir(parents=True, exist_ok=True)
        image = Image.fromarray(gaussian_filter(pattern("noise", (32, 32), patient), blur))
        for copy in range(3):
            image.save(tmp_path / "data" / "ab"[patient % 2] / f"p{patient}_{copy}.png")
    options = "--tile", 16, "--by-patient", "-o", tmp_path / "out"
    run = cli("reproduce", "extended", tmp_path / "data", *options)
    assert "one of 4 patients" in " ".join(run.out.split())
    rows = list(csv.DictReader((tmp_path / "out" / "accuracy.csv").read_text().splitlines()))
    assert len(rows) == 8
    assert all(float(row["recognised"]) <= 50 for row in rows)


@pytest.mark.parametrize(
    ("options", "error", "message"),
    [
        ({"turned": True, "corners": True}, ParameterError, "Choose one"),
        ({"by_patient": True, "crop": 32}, ParameterError, "Leave crop out"),
        ({"by_patient": True}, FileError, "8 patient"),
        ({"turned": True, "crop": 40}, ImageError, "the 62 px"),
    ],
)
def test_protocols_that_do_not_fit_are_refused(folder, options, error, message):
    with pytest.raises(error, match=message):
        reproduce_extended(folder, tile=16, **options)


def test_folders_that_cannot_be_validated(folder):
    with pytest.raises(ImageError, match="smaller than the 64 px"):
        reproduce_extended(folder)
    (folder / "down-1.png").rename(folder / "alone-1.png")
    with pytest.raises(FileError, match="alone"):
        reproduce_extended(folder, tile=16)
