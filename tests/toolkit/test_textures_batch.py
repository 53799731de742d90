"""`selfsim features`: the table, masks, bad files, resuming and Dask."""

import csv
import io
import logging
import os
import signal
import socket
import subprocess
import sys
import unicodedata
from pathlib import Path

import numpy as np
import pytest
import tifffile
from distributed import Client, LocalCluster

from selfsim import SimilarityFeatures
from selfsim.textures import Region, write_features
from selfsim.textures.batches.journal import open_journal
from selfsim.textures.batches.table_file import CsvFile
from selfsim.textures.options import TextureOptions
from tests.image_files import noise, save

IMAGES = list(noise(4, 16, 16))
LEFT = np.tile(np.arange(16) < 9, (16, 1))
OUT = Path("out.csv")


@pytest.fixture(autouse=True)
def scans(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return [save(Path(f"scans/{n}.png"), image) for n, image in enumerate(IMAGES)]


@pytest.fixture
def features(cli):
    return lambda *arguments: cli("features", "--tile", 8, *arguments)


@pytest.fixture
def measured(monkeypatch):
    """Every tile that is measured from now on."""
    tiles, values = [], TextureOptions.values

    def counting(self, pixels, corners, *rest):
        tiles.extend(corners)
        return values(self, pixels, corners, *rest)

    monkeypatch.setattr(TextureOptions, "values", counting)
    return tiles


def table(text=None):
    return list(csv.DictReader(io.StringIO(OUT.read_text("utf-8") if text is None else text)))


def column(rows, name):
    return [row[name] for row in rows]


def numbers(rows):
    return [[float(row[name]) for name in row if name.startswith("C_")] for row in rows]


def expected(images, **options):
    return SimilarityFeatures(8, **options).transform(images).tolist()


def test_the_table_is_at_full_precision_and_the_same_in_a_file(features):
    run = features("scans")
    assert (run.status, run.err) == (0, "")
    assert run.out.startswith(
        "path,page,tile,tiles,pixels,coverage,pixel_type,row_spacing_mm,column_spacing_mm,C_1_1,C_1_0,"
    )
    assert run.out.splitlines()[1].startswith(f"{Path('scans/0.png')},0,8,4,256,1.0,uint8,,,")
    assert numbers(table(run.out)) == expected(IMAGES)
    assert features("scans", "-o", OUT, "-j", 1).out == ""
    assert OUT.read_bytes() == run.out.encode()


def test_every_option_reaches_the_search(features):
    rgb = noise(8, 8, 3)
    options = {"min_level": 2, "max_level": 2, "acceptable_error": 0.1, "variant": "pfamsc"}
    options |= {"stage": 4, "error": "rms", "channel": "red", "backend": "reference"}
    flags = [f"--{name.replace('_', '-')}={value}" for name, value in options.items()]
    run = features(save(Path("a.png"), rgb), *flags, "--bounds", "1,0.5,inf", "--invariant")
    options |= {"bounds": (1, 0.5, np.inf), "invariant": True}
    assert numbers(table(run.out)) == expected([rgb], **options)


def test_automatic_bounds_are_printed_for_reuse(features):
    run = features("scans", "--variant", "pfaic", "--bounds", "auto", "--keep", 0.6)
    bounds = run.err.split("--bounds ")[1].split(", ")[0]
    assert features("scans", "--variant", "pfaic", "--bounds", bounds).out == run.out


def test_a_row_for_each_page_and_a_warning_about_mixed_units(features):
    stack = noise(2, 8, 8, dtype="u2")
    tifffile.imwrite("a.tif", stack, resolution=(100, 50), resolutionunit="centimeter")
    run = features("a.tif", "scans/0.png")
    rows = table(run.out)
    assert column(rows, "page") == ["0", "1", "0"]
    assert numbers(rows[:2]) == expected(stack)
    assert float(rows[0]["row_spacing_mm"]) == pytest.approx(0.2)
    assert "(uint16, uint8)" in run.err
    assert "--invariant" in run.err
    assert features("a.tif", "scans/0.png", "--invariant").err == ""
    other = save(Path("b.png"), IMAGES[0], dpi=(254, 254))
    assert "mix pixel spacings" in features("a.tif", other, "--invariant").err


def test_names_stay_text(features):
    names = ["=1+1.png", "@a.png", 'café, "b".PNG']
    run = features(*(save(Path(name), IMAGES[0]) for name in names), "-o", OUT)
    assert (run.status, column(table(), "path")) == (0, ["'=1+1.png", "'@a.png", names[2]])


def test_a_bad_file_costs_only_its_own_row(features, scans):
    scans[1].write_bytes(scans[1].read_bytes()[:100])
    save(scans[2], noise(5, 20))
    np.save("scans/4.npy", np.stack([np.full((8, 8), np.nan), np.eye(8)]))
    run = features("scans", "gone.png", "-o", OUT)
    assert run.status == 1
    assert numbers(table()) == expected([IMAGES[0], IMAGES[3], np.eye(8)])
    causes = [("1.png", "truncated"), ("2.png", "--tile 4"), ("page 0", "NaN"), ("gone", "No such")]
    for line, (name, cause) in zip(run.err.splitlines(), causes, strict=False):
        assert name in line
        assert cause in line


def test_a_failed_run_never_destroys_an_earlier_table(features, scans):
    features("scans", "-o", OUT)
    earlier = OUT.read_bytes()
    for arguments in ["gone.png"], ["scans", "--tile", 32], ["scans", "--stage", 2]:
        assert features(*arguments, "-o", OUT).status == 1
        assert OUT.read_bytes() == earlier
    for scan in scans[:2]:
        scan.write_text("")
        assert features("scans", "-o", OUT).status == 1
    assert len(table()) == 2
    assert Path("out.csv.1.old").read_bytes() == earlier


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["-o", "scans/0.png"], "overwrite an input"),
        (["-o", "scans"], "Name a file"),
        (["-o", "nowhere/out.csv"], "no folder"),
        (["--resume"], "-o"),
        (["--mask", "scans", "--labels", "scans"], "not both"),
        (["--mask", "nowhere"], "There is no"),
        (["--bounds", "a,b"], "three numbers"),
        (["-j", 0], "n_jobs"),
    ],
)
def test_a_run_that_makes_no_sense_is_refused(features, arguments, cause):
    run = features("scans", *arguments)
    assert run.status != 0
    assert run.out == ""
    assert cause in run.err


def test_masks_pair_by_name(features):
    save(Path("scans/é.png"), IMAGES[0])
    save(Path("scans/masks/0.bmp"), LEFT)
    save(Path("scans/masks/1_mask.png"), LEFT.T * np.uint8(1))
    save(Path("scans/masks/2.png"), LEFT[:12])
    save(Path(unicodedata.normalize("NFD", "scans/masks/é.png")), LEFT)
    run = features("scans", "--mask", "scans/masks")
    assert numbers(table(run.out)) == expected([IMAGES[0][:, :9], IMAGES[1][:9], IMAGES[0][:, :9]])
    wrong_size, missing, _ = run.err.splitlines()
    assert run.status == 1
    assert "2.png: The mask has the shape (12, 16)" in wrong_size
    assert "3.png: It has no mask" in missing


def test_masks_may_lie_beside_their_images(features):
    for n in range(4):
        mask = save(Path(f"scans/{n}-seg.png"), LEFT)
    wanted = expected([Region(image, LEFT) for image in IMAGES])
    assert numbers(table(features("scans", "--mask", "scans").out)) == wanted
    assert numbers(table(features("scans/3.png", mask, "--mask", mask).out)) == wanted[3:]


def test_a_mask_is_never_guessed(features):
    for folder in "ab":
        save(Path(f"study/{folder}/x.png"), IMAGES[0])
    save(Path("masks/x.png"), LEFT)
    assert features("study", "--mask", "masks").err.count("several folders") == 2
    save(Path("masks/x.bmp"), LEFT)
    assert "Keep one" in features("study/a", "--mask", "masks").err
    save(Path("masks/a/x.png"), LEFT)
    save(Path("masks/b/x.png"), LEFT.T)
    run = features("study", "--mask", "masks")
    assert numbers(table(run.out)) == expected([IMAGES[0][:, :9], IMAGES[0][:9]])


def test_labels_are_palette_indices(features):
    labels = np.ones((16, 16), "u1")
    labels[8:, :8], labels[8:, 8:] = 3, 0
    save(Path("labels.png"), labels, [[255] * 3, [0] * 3, [9] * 3, [0] * 3])
    run = features("scans/0.png", "--labels", "labels.png")
    assert column(table(run.out), "label") == ["1", "3"]
    assert numbers(table(run.out)) == expected([IMAGES[0][:8], IMAGES[0][8:, :8]])


def test_resuming_measures_only_what_is_new_changed_or_failed(features, scans, measured):
    scans[1].write_text("")
    features("scans", "-o", OUT)
    save(scans[1], IMAGES[1])
    save(scans[2], noise(8, 8))
    save(Path("scans/00.png"), noise(8, 8, seed=1))
    measured.clear()
    assert features("scans", "-o", OUT, "--resume").status == 0
    assert len(measured) == 4 + 1 + 1
    assert OUT.read_bytes() == features("scans").out.encode()


def test_ctrl_c_within_a_volume_loses_no_row(features, monkeypatch, measured):
    np.save("a.npy", noise(5, 8, 8))
    features("scans/0.png", "-o", OUT)
    earlier = OUT.read_bytes()
    write = CsvFile.write

    def interrupting(self, rows):
        write(self, rows)
        if rows[-1][1] >= 2:
            raise KeyboardInterrupt

    with monkeypatch.context() as patch:
        patch.setattr(CsvFile, "write", interrupting)
        run = features("a.npy", "-o", OUT)
        features("a.npy", "-o", OUT, "--error", "rms")  # a slip must not cost the rows either
    assert run.status != 0
    assert "--resume" in run.err
    assert OUT.read_bytes() == earlier
    measured.clear()
    features("a.npy", "-o", OUT, "--resume")
    assert len(measured) == 2
    assert OUT.read_bytes() == features("a.npy").out.encode()


KILLED_AT_THE_THIRD_FILE = """
import os, signal
from selfsim.textures import write_features
from selfsim.textures.batches import journal, table_file

journal._COMMIT_SECONDS = 0

def write(self, rows, write=table_file.CsvFile.write):
    write(self, rows)
    if "2.png" in rows[0][0]:
        os.kill(os.getpid(), signal.SIGKILL)

table_file.CsvFile.write = write
write_features("scans", "out.csv", tile=8)
"""


@pytest.mark.skipif(not hasattr(signal, "SIGKILL"), reason="needs SIGKILL")
def test_a_killed_run_is_completed(features, measured):
    killed = subprocess.run([sys.executable, "-c", KILLED_AT_THE_THIRD_FILE])
    assert killed.returncode == -signal.SIGKILL
    assert not OUT.exists()
    assert numbers(table(Path("out.csv.partial").read_text())) == expected(IMAGES[:3])
    measured.clear()
    assert features("scans", "-o", OUT, "--resume").status == 0
    assert len(measured) == 4
    assert numbers(table()) == expected(IMAGES)
    assert not Path("out.csv.partial").exists()


def test_resuming_with_other_or_unknown_parameters_is_refused(features):
    features("scans", "-o", OUT)
    earlier = OUT.read_bytes()
    resume = "scans", "-o", OUT, "--resume"
    assert "error was mae and is rms" in features(*resume, "--error", "rms").err
    assert "mask was None" in features(*resume, "--mask", save(Path("m.png"), LEFT)).err
    with open_journal(OUT.resolve(), {}, resume=False):
        assert "Another run" in features(*resume).err
    Path(".out.csv.journal").write_text("not a database, but long enough to have a header")
    assert "Delete it" in features(*resume).err
    Path(".out.csv.journal").unlink()
    assert "unknown" in features(*resume).err
    assert OUT.read_bytes() == earlier


@pytest.mark.skipif(not hasattr(signal, "SIGKILL"), reason="needs SIGKILL")
def test_dask_gives_the_same_table_though_a_worker_is_killed(features, monkeypatch):
    for n in range(60):
        save(Path(f"scans/more/{n}.png"), noise(16, 24, seed=n))
    Path("scans/more/bad.png").touch()
    local = features("scans")
    loopback = {"host": "127.0.0.1", "dashboard_address": None, "silence_logs": logging.CRITICAL}
    http = {"scheduler_kwargs": {"dashboard": False, "dashboard_address": "127.0.0.1:0"}}
    with (
        LocalCluster(n_workers=2, threads_per_worker=1, **loopback, **http) as cluster,
        Client(cluster) as client,
    ):
        workers, write, killed = client.run(os.getpid), CsvFile.write, []

        def killing(self, rows):
            write(self, rows)
            if not killed:  # the worker with the most results that are yet to be fetched
                held = client.has_what()
                killed.append(max(workers, key=lambda worker: len(held[worker])))
                os.kill(workers[killed[0]], signal.SIGKILL)

        monkeypatch.setattr(CsvFile, "write", killing)
        report = write_features("scans", OUT, tile=8, scheduler=cluster.scheduler_address)
        assert killed[0] not in client.nthreads()
    assert (report.rows, report.failures) == (64, 1)
    assert OUT.read_bytes() == local.out.encode()


def test_a_scheduler_that_does_not_answer(features, monkeypatch):
    monkeypatch.setattr("selfsim.textures.batches.cluster._CONNECT_SECONDS", 0.2)
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        run = features("scans", "--scheduler", f"tcp://127.0.0.1:{deaf.getsockname()[1]}")
    assert run.status == 1
    assert "Cannot reach" in run.err
