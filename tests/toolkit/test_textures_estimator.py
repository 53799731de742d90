"""`SimilarityFeatures` among scikit-learn's tools, threads and processes."""

import json
import multiprocessing
import os
import pickle
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import joblib
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone
from sklearn.compose import ColumnTransformer
from sklearn.exceptions import NotFittedError
from sklearn.model_selection import GridSearchCV
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import selfsim
import selfsim_optimized
import selfsim_spec
from selfsim import ImageError, ParameterError, SimilarityFeatures, choose_bounds
from tests.image_files import noise, save

ROUGH = [noise(16 + n, 24 - n, seed=n) for n in range(6)]
SMOOTH = [image.cumsum(0).cumsum(1) / 100 for image in ROUGH]
NAMES = ["C_1_1", "C_1_0", "C_2_2", "C_2_1", "C_2_0"]


def rough_features(_=None):
    return SimilarityFeatures(8, n_jobs=2).transform(ROUGH)


def test_grid_search_over_a_pipeline_of_differently_sized_images():
    pipeline = make_pipeline(SimilarityFeatures(), StandardScaler(), KNeighborsClassifier(1))
    grid = {"similarityfeatures__tile": [8, 16], "similarityfeatures__error": ["mae", "rms"]}
    search = GridSearchCV(pipeline, grid, cv=2, error_score="raise")
    search.fit(ROUGH + SMOOTH, ["rough"] * 6 + ["smooth"] * 6)
    assert search.best_score_ == 1
    assert search.predict([noise(30, 30, seed=9)]) == ["rough"]


def test_it_can_end_a_pipeline():
    assert_array_equal(
        make_pipeline(SimilarityFeatures(8)).fit(ROUGH).transform(ROUGH), rough_features()
    )


def test_pandas_in_and_out(tmp_path):
    paths = [save(tmp_path / f"{n}.png", image) for n, image in enumerate(ROUGH)]
    frame = pd.DataFrame({"file": map(str, paths)}, index=list("abcdef"))
    table = SimilarityFeatures(8).set_output(transform="pandas").fit_transform(frame["file"])
    assert (list(table.columns), list(table.index)) == (NAMES, list("abcdef"))
    assert_array_equal(table, rough_features())
    columns = ColumnTransformer([("texture", SimilarityFeatures(8), ["file"])])
    assert_array_equal(columns.fit_transform(frame), table)
    assert list(columns.get_feature_names_out()) == [f"texture__{name}" for name in NAMES]


def test_stacks_and_colour_arrays_agree_with_their_files(tmp_path):
    stack = noise(2, 9, 9, 3)
    paths = [save(tmp_path / f"{n}.png", image) for n, image in enumerate(stack)]
    luma, blue = SimilarityFeatures(8), SimilarityFeatures(8, channel="blue")
    assert_array_equal(luma.transform(stack), luma.transform(paths))
    assert_array_equal(blue.transform(stack), luma.transform(stack[..., 2]))


@pytest.mark.parametrize("invariant", [False, True])
def test_automatic_bounds_are_learnt_and_survive_pickling_but_not_cloning(invariant):
    tiles = list(noise(4, 8, 8))
    options = {"tile": 8, "variant": "pfaic", "invariant": invariant}
    fitted = SimilarityFeatures(bounds="auto", keep=0.7, **options).fit(tiles)
    chosen = choose_bounds(tiles, keep=0.7, invariant=invariant)
    assert_allclose(fitted.bounds_, chosen.bounds)
    assert fitted.domains_accepted_ == pytest.approx(chosen.domains_accepted, abs=1e-3)
    assert 0.7 <= fitted.ranges_kept_ < 1

    expected = SimilarityFeatures(bounds=fitted.bounds_, **options).transform(ROUGH)
    assert_array_equal(pickle.loads(pickle.dumps(fitted)).transform(ROUGH), expected)
    assert clone(fitted).get_params() == fitted.get_params()
    with pytest.raises(NotFittedError):
        clone(fitted).transform(ROUGH)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"tile": 48}, "32 or 64"),
        ({"tile": 8192}, "4 to 4096"),
        ({"tile": 8, "max_level": 3}, "levels 1 to 2"),
        ({"bounds": "auto"}, "does not use bounds"),
        ({"variant": "pfaic", "bounds": "abc"}, "mMax"),
        ({"keep": 0.5}, "keep"),
        ({"channel": -1}, "channel"),
        ({"backend": "gpu"}, "backend"),
    ],
)
def test_fit_refuses_bad_options(options, message):
    with pytest.raises(ParameterError, match=message):
        SimilarityFeatures(**options).fit(ROUGH)


@pytest.mark.parametrize("images", [ROUGH[0], "a.png", None, []])
def test_what_is_no_sequence_of_images(images):
    with pytest.raises(ImageError, match="images"):
        SimilarityFeatures(8).transform(images)


def test_calls_from_several_threads():
    with ThreadPoolExecutor(4) as pool:
        assert_array_equal(list(pool.map(rough_features, range(4))), [rough_features()] * 4)


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
def test_calls_after_fork():
    expected = rough_features()
    with multiprocessing.get_context("fork").Pool(1) as pool:
        assert_array_equal(
            pool.apply_async(SimilarityFeatures(8).transform, [ROUGH]).get(120), expected
        )


def test_calls_under_joblib():
    transform = joblib.delayed(SimilarityFeatures(8).transform)
    halves = joblib.Parallel(2)(transform(half) for half in (ROUGH[:3], ROUGH[3:]))
    assert_array_equal(np.vstack(halves), rough_features())


def test_a_read_only_install_with_no_writable_home(tmp_path):
    """Permissions do not stop root, so a file stands wherever a cache folder would be made."""
    site, home = tmp_path / "site", tmp_path / "home"
    home.touch()
    for package in selfsim, selfsim_optimized, selfsim_spec:
        source = Path(package.__file__).parent
        shutil.copytree(source, site / source.name, ignore=shutil.ignore_patterns("__pycache__"))
    for module in site.rglob("*.py"):
        (module.parent / "__pycache__").touch()
    image = save(tmp_path / "a.png", ROUGH[0])
    before = set(tmp_path.rglob("*"))

    script = (
        "import selfsim, selfsim_optimized, json, sys;"
        "assert selfsim_optimized.__file__.startswith(sys.argv[1]);"
        "print(json.dumps(selfsim.SimilarityFeatures(4).transform(sys.argv[2:]).tolist()))"
    )
    kept = {k: v for k, v in os.environ.items() if not k.startswith(("NUMBA_CACHE", "XDG_"))}
    environment = kept | {"HOME": str(home), "PYTHONPATH": str(site)}
    command = [sys.executable, "-c", script, site, image]
    run = subprocess.run(command, env=environment, cwd=tmp_path, capture_output=True, text=True)
    assert run.returncode == 0, run.stderr
    assert json.loads(run.stdout) == SimilarityFeatures(4).transform([image]).tolist()
    assert set(tmp_path.rglob("*")) == before
