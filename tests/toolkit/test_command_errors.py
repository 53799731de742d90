"""Trouble around a command gives a message, and names cannot steer the terminal."""

import re
import subprocess
import sys
from pathlib import Path

import pytest

import selfsim
from selfsim.files.tables import Table
from tests.image_files import noise, save


def test_the_version_is_the_cited_one(cli):
    citation = (Path(__file__).parents[2] / "CITATION.cff").read_text("utf-8")
    assert re.search("(?m)^version: (.*)", citation)[1] == selfsim.__version__
    assert cli("--version").out == f"selfsim {selfsim.__version__}\n"


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="needs /dev/full")
def test_a_full_standard_output_gives_one_line(tmp_path):
    command = ["features", save(tmp_path / "a.png", noise(4, 4)), "--tile=4", "--backend=reference"]
    with Path("/dev/full").open("w") as full:
        run = subprocess.run(
            [sys.executable, "-m", "selfsim", *command], stdout=full, stderr=subprocess.PIPE
        )
    assert run.returncode == 1
    assert re.fullmatch(r"Error: .*No space left on device\.\n", run.stderr.decode())


def test_too_little_memory_is_said(cli, monkeypatch):
    monkeypatch.setattr(selfsim.textures, "write_features", lambda **_: bytearray(1 << 62))
    run = cli("features", "a.png")
    assert run.status == 1
    assert "too little memory" in run.err


@pytest.mark.parametrize("name", ["a" * 300, "caf\udce9", "e\x1b[31m\x9b\u202e"], ids=ascii)
def test_an_odd_name_gives_a_plain_message(cli, tmp_path, monkeypatch, name):
    monkeypatch.chdir(tmp_path)
    for words in ["features"], ["map"], ["shapes", "evaluate"], ["encode", "-o", "a.pifs"]:
        run = cli(*words, f"{name}.png")
        assert run.status == 1
        assert all(line.isprintable() for line in run.err.split("\n"))
    table = Table(name, [name], [[name]])
    assert all(line.isprintable() for line in repr(table).split("\n"))
