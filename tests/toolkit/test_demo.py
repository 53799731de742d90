import os
import subprocess
import sys

import pytest
from PIL import Image

import selfsim
from selfsim import demo, pictures


@pytest.fixture(scope="module")
def first_run(tmp_path_factory):
    """In an empty folder, with no display."""
    folder = tmp_path_factory.mktemp("demo")
    environment = os.environ | {"MPLBACKEND": "TkAgg", "DISPLAY": ""}
    command = [sys.executable, "-m", "selfsim", "demo"]
    done = subprocess.run(
        command, cwd=folder, env=environment, capture_output=True, text=True, check=True
    )
    return done, folder


def test_a_first_run_saves_one_picture(first_run):
    done, folder = first_run
    assert [path.name for path in folder.iterdir()] == ["selfsim-demo.png"]
    with Image.open(folder / "selfsim-demo.png") as picture:
        assert picture.width > picture.height > 600
    assert "Wrote selfsim-demo.png" in done.stderr


def test_it_prints_both_jobs_within_80_columns(first_run):
    out = first_run[0].stdout
    row = next(line.split() for line in out.splitlines() if "cells" in line)
    features = selfsim.similarity_features(pictures.sample_image("cells"), max_level=3)
    assert list(map(float, row[1:])) == pytest.approx(list(features.values()), abs=0.05)
    assert "5 of 5 right" in out
    assert max(map(len, (out + first_run[0].stderr).splitlines())) <= 80


def test_it_shows_that_the_twins_agree(first_run):
    out = first_run[0].stdout
    assert "The twins agree on all 312 matches" in out
    rows = [line.split() for line in out.splitlines()[-3:] if "." in line]
    assert [row[0] for row in rows] == ["reference", "optimized"]
    assert rows[0][1] == rows[1][1]


def test_twins_that_differ_are_an_error(monkeypatch):
    def search(image, backend, max_level):
        return selfsim.similarity_matches(
            image.T if backend == "reference" else image, 1, max_level
        )

    monkeypatch.setattr(demo, "similarity_matches", search)
    with pytest.raises(selfsim.SelfsimError, match="The twins differ"):
        demo.compare_twins()


def test_the_fast_twin_prints_the_same(first_run, cli, tmp_path):
    run = cli("demo", "--backend", "optimized", "-o", tmp_path / "demo.pdf")
    assert run.out.split("The twins")[0] == first_run[0].stdout.split("The twins")[0]
    assert (tmp_path / "demo.pdf").read_bytes().startswith(b"%PDF")


def test_an_unknown_format_is_refused_before_any_work(cli, tmp_path):
    run = cli("demo", "-o", tmp_path / "demo.txt")
    assert (run.status, run.out) == (1, "")
    assert ".png, .pdf or .svg" in run.err
