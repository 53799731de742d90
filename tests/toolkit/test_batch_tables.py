"""A batch's table: its record, Parquet, and what happens to files during a run."""

import json
import logging
import os
import sys
from pathlib import Path

import nrrd
import numpy as np
import pandas as pd
import pyarrow.csv
import pyarrow.parquet
import pytest
from distributed import Client, LocalCluster

import selfsim
from selfsim.textures import write_features
from selfsim.textures.batches import cluster as cluster_module
from selfsim.textures.batches.table_file import CsvFile
from tests.image_files import noise, save

OUT = Path("out.csv")
posix = pytest.mark.skipif(os.name != "posix", reason="needs POSIX files")


@pytest.fixture(autouse=True)
def scans(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return [save(Path(f"scans/{n}.png"), image) for n, image in enumerate(noise(3, 16, 16))]


@pytest.fixture
def after_first_row(monkeypatch):
    def arrange(action):
        write, waiting = CsvFile.write, [action]

        def acting(self, rows):
            write(self, rows)
            while waiting:
                waiting.pop()()

        monkeypatch.setattr(CsvFile, "write", acting)

    return arrange


def read(path=OUT):
    return pyarrow.csv.read_csv(path).to_pandas()


@pytest.mark.parametrize("options", [{}, {"extended": True}])
def test_the_record_defines_every_column_and_is_the_same_in_parquet(options):
    options |= {"tile": 16, "variant": "pfaic", "bounds": (1, np.inf, 2)}
    for name in OUT, "out.parquet":
        write_features("scans", name, **options)
    record = json.loads(Path("out.csv.json").read_bytes(), parse_constant=pytest.fail)
    assert json.loads(pyarrow.parquet.read_schema("out.parquet").metadata[b"selfsim"]) == record
    assert record["version"] == selfsim.__version__
    assert record["parameters"]["bounds"] == [1, "Infinity", 2]
    assert set(selfsim.SimilarityFeatures().get_params()) - set(record["parameters"]) <= {
        "backend",
        "n_jobs",
    }
    assert [column["name"] for column in record["columns"]] == list(read())
    assert all(column["definition"] for column in record["columns"])
    assert record["columns"][-1]["unit"]
    assert pd.read_parquet("out.parquet").to_csv() == read().to_csv()


def test_parquet_keeps_text_as_typed_and_resumes(monkeypatch):
    monkeypatch.setattr("selfsim.textures.batches.table_file._ROW_GROUP", 2)
    Path("cases.csv").write_text("image,id\nscans/0.png,007\nscans/1.png,=A1\nscans/2.png,\n")
    for resume in False, True:
        write_features(cases="cases.csv", output="t.parquet", tile=8, resume=resume)
        assert pd.read_parquet("t.parquet")["id"].tolist() == ["007", "=A1", ""]


def test_a_missing_extra_is_named_before_any_work(cli, monkeypatch):
    monkeypatch.setitem(sys.modules, "pyarrow", None)
    assert "parquet extra" in cli("features", "scans", "-o", "t.parquet").err


@pytest.mark.parametrize("name", ["out.csv.json", "out.csv.partial", ".out.csv.journal"])
def test_the_files_beside_a_table_replace_nobody_elses(cli, name):
    Path(name).write_text("notes of my own")
    assert cli("features", "scans", "--tile", 8, "-o", OUT).status == 1
    assert Path(name).read_text() == "notes of my own"


@posix
def test_a_private_table_is_private_in_every_file(after_first_row):
    OUT.touch(0o600)
    modes = {}

    def look():
        modes.update({path.name: path.stat().st_mode & 0o777 for path in Path().glob("*out.csv*")})

    after_first_row(look)
    write_features("scans", OUT, tile=8)
    look()
    assert {"out.csv", "out.csv.json", "out.csv.partial", ".out.csv.journal"} <= set(modes)
    assert set(modes.values()) == {0o600}


@posix
def test_deleting_the_draft_costs_no_row(after_first_row):
    after_first_row(Path("out.csv.partial").unlink)
    write_features("scans", OUT, tile=8)
    assert len(read()) == 3


def test_an_emptied_draft_is_never_taken_for_the_table(after_first_row):
    after_first_row(lambda: os.truncate("out.csv.partial", 0))
    with pytest.raises(selfsim.FileError, match="changed"):
        write_features("scans", OUT, tile=8)
    assert not OUT.exists()
    write_features("scans", OUT, tile=8, resume=True)
    assert len(read()) == 3


def test_a_stack_that_is_rewritten_never_gives_mixed_rows(after_first_row, capsys):
    np.save("a.npy", noise(40, 8, 8))

    def rewrite():
        with Path("a.npy").open("r+b") as file:
            file.seek(128)
            file.write(bytes(40 * 64))

    after_first_row(rewrite)
    report = write_features(["a.npy", "scans/0.png"], OUT, tile=8, n_jobs=1)
    assert report.failures == 1
    assert "changed" in capsys.readouterr().err
    assert (read()["C_1_1"] > 0).all()
    write_features(["a.npy", "scans/0.png"], OUT, tile=8, resume=True)
    assert (read()["C_1_1"] == 0).tolist() == [True] * 40 + [False]


def test_resuming_notices_a_detached_data_file():
    nrrd.write("a.nhdr", noise(8, 8), {"encoding": "raw"})
    write_features("a.nhdr", OUT, tile=8)
    Path("a.raw").write_bytes(bytes(64))
    write_features("a.nhdr", OUT, tile=8, resume=True)
    assert read()["C_1_1"].tolist() == [0]


def test_resuming_never_takes_rows_from_another_build(monkeypatch):
    write_features("scans", OUT, tile=8)
    monkeypatch.setattr("selfsim.textures.batches.running.build", lambda: "0.1.0+other")
    with pytest.raises(selfsim.ParameterError, match="another version"):
        write_features("scans", OUT, tile=8, resume=True)


@pytest.fixture
def scheduler():
    """Its worker is a thread of this process."""
    loopback = {"host": "127.0.0.1", "dashboard_address": None, "silence_logs": logging.CRITICAL}
    http = {"scheduler_kwargs": {"dashboard": False, "dashboard_address": "127.0.0.1:0"}}
    with LocalCluster(n_workers=1, processes=False, protocol="tcp", **loopback, **http) as cluster:
        yield cluster.scheduler_address


def test_dask_spreads_a_large_image_by_region(scheduler, monkeypatch):
    save(Path("slide.png"), noise(16, 8400))
    labels = np.zeros((16, 8400), "u1")
    labels[:, :16], labels[:, 4200:4216], labels[:, -16:] = 1, 2, 3
    options = {"labels": save(Path("labels.png"), labels), "tile": 8}
    write_features("slide.png", "local.csv", **options)
    monkeypatch.setattr("selfsim.textures.batches.rows._SPLIT_PIXELS", 0)
    tasks, submit = [], Client.submit
    monkeypatch.setattr(Client, "submit", lambda *a, **k: tasks.append(a) or submit(*a, **k))
    write_features("slide.png", OUT, scheduler=scheduler, **options)
    assert len(tasks) > 2
    assert OUT.read_bytes() == Path("local.csv").read_bytes()


def test_a_worker_without_this_selfsim_is_named(scheduler, monkeypatch):
    monkeypatch.setattr(cluster_module, "build", lambda: "9.9")
    with pytest.raises(selfsim.SelfsimError, match=f"worker has selfsim {selfsim.__version__}"):
        write_features("scans", OUT, tile=8, scheduler=scheduler)
    monkeypatch.setitem(sys.modules, "selfsim.version", None)
    with pytest.raises(selfsim.SelfsimError, match="worker has no selfsim"):
        write_features("scans", OUT, tile=8, scheduler=scheduler)
