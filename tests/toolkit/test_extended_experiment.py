"""`selfsim reproduce extended`."""

import csv

import pytest
from PIL import Image
from scipy.ndimage import gaussian_filter

from selfsim.experiments import extended, reproduce_extended
from selfsim.testing.strategies import pattern
from selfsim_spec.errors import FileError, ImageError


@pytest.fixture
def folder(tmp_path, monkeypatch):
    """Two classes that differ at the centre. Their corners are the same in every image."""
    monkeypatch.setattr(extended, "SHUFFLES", 1)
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


def test_folders_that_cannot_be_validated(folder):
    with pytest.raises(ImageError, match="smaller than a tile"):
        reproduce_extended(folder)
    (folder / "down-1.png").rename(folder / "alone-1.png")
    with pytest.raises(FileError, match="alone"):
        reproduce_extended(folder, tile=16)
