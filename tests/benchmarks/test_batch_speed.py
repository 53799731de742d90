"""What tiling, files and the command line add to the bare function, in time and in memory."""

import os
import subprocess
import sys

import numpy as np
import pytest
from PIL import Image
from scipy.ndimage import gaussian_filter

from selfsim import SimilarityFeatures, read_image, similarity_features
from selfsim.textures import label_regions, region_features, write_features
from selfsim_runtime.threads import map_threads
from tests.image_files import noise, save

SELFSIM = [sys.executable, "-m", "selfsim"]


def run(*command):
    subprocess.run(command, check=True, capture_output=True)


@pytest.fixture(
    scope="module", params=[(256, 64), (16, 256), (1, 1024)], ids="{0[0]}x{0[1]}px".format
)
def batch(request, tmp_path_factory):
    """The same 256 tiles, as many small files or as one large one."""
    count, side = request.param
    picture = gaussian_filter(noise(1024, 1024), 1)
    folder = tmp_path_factory.mktemp("images")
    images = cut(picture, side)
    for n, image in enumerate(images):
        save(folder / f"{n}.png", image)
    return f"{count} × {side} px", cut(picture, 64), images, folder


def cut(image, side):
    return [
        part for band in np.vsplit(image, 1024 // side) for part in np.hsplit(band, 1024 // side)
    ]


@pytest.mark.parametrize("interface", ["function", "estimator", "batch", "command"])
def test_interfaces(benchmark, batch, interface, tmp_path):
    benchmark.group, tiles, images, folder = batch
    calls = {
        "function": lambda: map_threads(similarity_features, tiles, None),
        "estimator": lambda: SimilarityFeatures().transform(images),
        "batch": lambda: write_features(folder, tmp_path / "out.csv"),
        "command": lambda: run(*SELFSIM, "features", folder, "-o", tmp_path / "out.csv"),
    }
    benchmark.pedantic(calls[interface], rounds=2, warmup_rounds=1)


@pytest.mark.parametrize("interface", ["function", "estimator", "command"])
def test_many_small_labels(benchmark, interface, tmp_path):
    benchmark.group = "1,296 discs of 22 px"
    image = gaussian_filter(noise(1008, 1008), 1)
    disc = np.hypot(*np.ogrid[-13.5:14, -13.5:14]) < 11
    labels = np.kron(np.arange(1, 1297).reshape(36, 36), disc).astype("u2")
    np.save(first := tmp_path / "image.npy", image)
    np.save(second := tmp_path / "labels.npy", labels)
    calls = {
        "function": lambda: region_features(image, labels=labels),
        "estimator": lambda: SimilarityFeatures().fit_transform(
            label_regions(image, labels).values()
        ),
        "command": lambda: run(*SELFSIM, "features", first, "--labels", second),
    }
    benchmark.pedantic(calls[interface], rounds=2, warmup_rounds=1)


@pytest.mark.parametrize("pieces", ["compact", "scattered"])
def test_labels_in_pieces(benchmark, pieces):
    benchmark.group = "300 labels of 4 tiles"
    cells = np.pad(np.arange(1, 301).repeat(4), (0, 8800))
    cells = np.random.default_rng(0).permutation(cells) if pieces == "scattered" else cells
    image, labels = noise(1600, 1600), np.kron(cells.reshape(100, 100), np.ones((16, 16), int))
    benchmark.pedantic(
        lambda: region_features(image, labels=labels, tile=16), rounds=2, warmup_rounds=1
    )


@pytest.mark.parametrize("program", ["import numba", "selfsim features"])
def test_start_up(benchmark, program, tmp_path):
    benchmark.group = "start-up"
    commands = {
        "import numba": [sys.executable, "-c", "import numba"],
        "selfsim features": [*SELFSIM, "features", save(tmp_path / "a.png", noise(64, 64))],
    }
    benchmark.pedantic(run, commands[program], rounds=3, warmup_rounds=1)


@pytest.mark.parametrize("reader", ["Pillow", "selfsim"])
def test_reading_a_silhouette(benchmark, reader, tmp_path):
    benchmark.group = "a palette PNG"
    disc = (np.hypot(*np.ogrid[-200:200, -200:200]) < 150).astype("u1")
    path = save(tmp_path / "a.png", disc, [[0] * 3, [255] * 3], bits=8)
    benchmark(read_image if reader == "selfsim" else lambda path: Image.open(path).load(), path)


PEAK_MEMORY = """
import sys
from selfsim.textures import write_features
write_features(sys.argv[1], sys.argv[2], tile=4)
print(open("/proc/self/status").read().split("VmHWM:")[1].split()[0])
"""


@pytest.mark.skipif(sys.platform != "linux", reason="reads the peak from /proc")
@pytest.mark.parametrize("files", [1_000, 10_000])
def test_memory_of_a_batch(benchmark, files, tmp_path, capsys):
    benchmark.group = "memory"
    first = save(tmp_path / "images" / "0.png", noise(4, 4))
    SimilarityFeatures(4).transform([first])  # compiling would set the peak
    for n in range(1, files):
        os.link(first, first.with_name(f"{n}.png"))
    command = [sys.executable, "-c", PEAK_MEMORY, first.parent, tmp_path / "out.csv"]
    megabytes = int(benchmark.pedantic(subprocess.check_output, [command])) / 1024
    benchmark.extra_info["peak MB"] = megabytes
    with capsys.disabled():
        print(f"\nPeak memory with {files:,} files: {megabytes:.1f} MB")
