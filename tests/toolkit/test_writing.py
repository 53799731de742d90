"""The one writer: what it refuses to replace, and what it keeps."""

import os
import threading
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from PIL import Image

import selfsim
from selfsim import FileError, ParameterError
from selfsim.files import outputs
from selfsim.files.image_writing import write_image
from selfsim.files.tables import Table
from selfsim.files.writing import check_output, locked, replacing

KIND = outputs.table("name")
OUT = Path("t.csv")
posix = pytest.mark.skipif(os.name != "posix", reason="needs POSIX links and modes")


@pytest.fixture(autouse=True)
def earlier(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    OUT.write_text("name\nearlier\n")


@posix
@pytest.mark.parametrize("link", [os.link, os.symlink])
def test_an_input_is_known_by_any_name(link):
    link(OUT, "other.csv")
    for output, given in (OUT, "other.csv"), ("other.csv", OUT.absolute()):
        with pytest.raises(FileError, match="an input"):
            check_output(output, KIND, [None, "gone.png", given])


@posix
@pytest.mark.parametrize(
    ("name", "cause"),
    [
        ("t.xlsx", "End its name in .csv or .parquet"),
        ("/dev/null", "device"),
        (".", "folder"),
        ("gone/t.csv", "no folder"),
        ("a" * 300 + ".csv", "too long"),
        ("loop.csv", "symbolic links"),
        ("t.csv", "read-only"),
        ("theirs.csv", "not such a table"),
        ("theirs.parquet", "not such a table"),
    ],
    ids=lambda value: value[:20],
)
def test_a_bad_output_is_refused_before_any_work(name, cause):
    Path("loop.csv").symlink_to("loop.csv")
    OUT.chmod(0o444)
    for theirs in "theirs.csv", "theirs.parquet":
        Path(theirs).write_text("patient,grade\n1,2\n")
    with pytest.raises(FileError, match=cause):
        check_output(name, KIND)


@pytest.mark.parametrize("name", [None, 3, b"t.csv", "", "a\0.csv"])
def test_an_output_is_a_name(name):
    with pytest.raises(ParameterError, match="name of a file"):
        check_output(name, KIND)


@posix
def test_a_private_file_stays_private_and_a_link_stays_a_link():
    OUT.chmod(0o600)
    Path("link.csv").symlink_to(OUT)
    with replacing("link.csv", KIND) as file:
        assert Path(file.name).stat().st_mode & 0o777 == 0o600
        file.write(b"name\nnew\n")
    assert (OUT.read_text(), OUT.stat().st_mode & 0o777) == ("name\nnew\n", 0o600)
    assert Path("link.csv").is_symlink()


def test_a_result_with_gaps_keeps_each_earlier_file_that_differs():
    for text in "abb":
        Table("", ["name"], [[text]]).write(OUT, keep_earlier=True)
    kept = {path.name: path.read_text().split()[1] for path in Path().iterdir()}
    assert kept == {"t.csv": "b", "t.csv.1.old": "earlier", "t.csv.2.old": "a"}


@pytest.mark.parametrize("ending", outputs.IMAGE.endings)
def test_an_image_replaces_ours_and_never_an_original(ending):
    pixels = np.arange(35, dtype="u1").reshape(5, 7)
    for _ in range(2):
        write_image(f"ours{ending}", pixels)
    assert np.array_equal(selfsim.read_image(f"ours{ending}"), pixels)
    if ending == ".npy":
        np.save("original.npy", np.load("ours.npy"))
    else:
        with Image.open(f"ours{ending}") as ours:
            assert np.array_equal(ours, pixels)
        Image.fromarray(pixels).save(f"original{ending}")
    with pytest.raises(FileError, match="left as it is"):
        write_image(f"original{ending}", pixels)


def test_a_table_is_written_as_its_name_says():
    table = Table("", ["name", "value"], [["=caf\udce9", 0.1], [7, None]])
    for _ in range(2):
        table.write("t.parquet")
        table.write(OUT)
    assert pd.read_parquet("t.parquet")["name"].tolist() == ["=caf\\udce9", "7"]
    assert pd.read_parquet("t.parquet")["value"][0] == 0.1
    assert OUT.read_text("utf-8") == "name,value\n'=caf\\udce9,0.1\n7,\n"


def test_a_second_writer_waits_its_turn(monkeypatch):
    waiting, order = threading.Event(), []
    monkeypatch.setattr("selfsim.files.writing.say", lambda _: waiting.set())

    def second():
        with locked(OUT.absolute()):
            order.append("second")

    thread = threading.Thread(target=second)
    with locked(OUT):
        thread.start()
        assert waiting.wait(20)
        order.append("first")
    thread.join()
    assert order == ["first", "second"]
    assert list(Path().iterdir()) == [OUT]
