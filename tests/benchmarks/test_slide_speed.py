"""A small region of a large slide, beside the same pixels in a file of their own."""

import json
import os
import subprocess
import sys

import imagecodecs
import numpy as np
import pytest
import tifffile
from scipy.ndimage import gaussian_filter

from tests.image_files import noise, save

SIDE, TILE, CORNER, REGION = 20_000, 256, 8192, 1024


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("slide")
    tile = gaussian_filter(noise(TILE, TILE, 3), (1, 1, 0))
    count = -(-SIDE // TILE)
    layout = {"dtype": "u1", "tile": (TILE, TILE), "compression": "zlib"}
    tiles = iter([imagecodecs.zlib_encode(tile)] * count**2)
    tifffile.imwrite(folder / "slide.tif", tiles, shape=(SIDE, SIDE, 3), **layout)
    tifffile.imwrite(folder / "crop.tif", np.tile(tile, (REGION // TILE,) * 2 + (1,)), **layout)

    def mask(factor):
        inside = (np.arange(0, SIDE, factor) - CORNER) // REGION == 0
        return np.outer(inside, inside).astype("u1")

    save(folder / "coarse.png", mask(16))
    plain = [imagecodecs.zlib_encode(np.full((TILE, TILE), value, "u1")) for value in (0, 1)]
    tiles = (plain[value] for value in mask(TILE).flat)
    tifffile.imwrite(folder / "full.tif", tiles, shape=(SIDE, SIDE), **layout)
    ring = CORNER + REGION * np.array([(0, 0), (1, 0), (1, 1), (0, 1), (0, 0)])
    outline = {"type": "Polygon", "coordinates": [ring.tolist()]}
    (folder / "outline.geojson").write_text(json.dumps(outline))
    return folder


@pytest.mark.parametrize("mask", [None, "coarse.png", "full.tif", "outline.geojson"])
def test_a_region_of_a_slide(benchmark, folder, mask):
    files = ["slide.tif", "--mask", mask] if mask else ["crop.tif"]

    def run():
        command = [sys.executable, "-m", "selfsim", "features", *files, "--tile", "64"]
        process = subprocess.Popen(command, cwd=folder, stdout=subprocess.DEVNULL)
        _, status, usage = os.wait4(process.pid, 0)
        assert status == 0
        benchmark.extra_info["megabytes"] = usage.ru_maxrss // 1024

    benchmark.pedantic(run, rounds=3, warmup_rounds=1)
    assert benchmark.extra_info["megabytes"] < 400
