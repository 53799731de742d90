from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from selfsim import pictures
from selfsim.experiments.standins import standin_shapes


@pytest.fixture(autouse=True)
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    deep = pictures.sample_image("hills", 48)[:37].astype(np.uint16) * 257
    Image.fromarray(deep).save("a$b^$.png")
    Path("base").mkdir()
    for mask, label in zip(*standin_shapes(per_class=1), strict=True):
        Image.fromarray(mask).save(f"base/{label}$_$-1.png")


def size(path):
    with Image.open(path) as picture:
        return picture.size


def test_a_texture_slide(cli):
    options = "--part pools --level 2,1 --range 3 --corner 0,5 --stage 2 --bounds 9e3,inf,1.5"
    run = cli("explain", "texture", "a$b^$.png", *options.split())
    assert (run.status, run.err) == (0, "Wrote a$b^$-texture.png.\n")
    assert size("a$b^$-texture.png") == (960, 600)


def test_matches_from_a_folder_and_its_index_are_one_picture(cli):
    assert cli("shapes", "index", "base", "-o", "base.npz", "--method", "fdg").status == 0
    for base, output in ("base", "1.png"), ("base.npz", "2.png"):
        options = "--base", base, "--part", "matches", "-o", output
        assert cli("explain", "shape", "base/fish$_$-1.png", *options).status == 0
    assert Path("1.png").read_bytes() == Path("2.png").read_bytes()


def test_iterates_of_a_classic_an_image_and_a_code(cli):
    assert cli("explain", "ifs", "dragon", "--steps", 1).status == 0
    assert size("dragon-ifs.png") == (1440, 810)
    options = "--range-size 4 --division 1x2 --steps 1 -o moving.gif"
    assert cli("explain", "pifs", "a$b^$.png", *options.split()).status == 0
    with Image.open("moving.gif") as film:
        assert film.n_frames == 2
    assert cli("encode", "a$b^$.png", "-o", "a.pifs").status == 0
    assert cli("explain", "pifs", "a.pifs", "--steps", 1, "-o", "a.svg").status == 0
    assert "<svg" in Path("a.svg").read_text()
    assert "encoded already" in cli("explain", "pifs", "a.pifs", "--range-size", 4).err


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("texture a$b^$.png -o ./a$b^$.png", "overwrite an input"),
        ("pifs a$b^$.png -o a$b^$.png", "overwrite an input"),
        ("shape a$b^$.png --base base -o base/key$_$-1.png", "overwrite an input"),
        ("texture a$b^$.png -o a.gif", ".png, .pdf or .svg"),
        ("texture a$b^$.png --level 1.5,1", "level must be"),
        ("texture missing.png", "missing.png"),
        ("ifs fern --steps 0", "from 1 to 60"),
    ],
)
def test_a_refusal_changes_no_file(cli, arguments, message):
    before = {path: path.read_bytes() for path in Path().rglob("*.*")}
    run = cli("explain", *arguments.split())
    assert run.status == 1
    assert message in run.err
    assert {path: path.read_bytes() for path in Path().rglob("*.*")} == before
