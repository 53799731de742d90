"""No command replaces its input or a stranger's file, and a failure leaves the earlier file whole.

The commands are found from the command line, so a new one that writes needs a line in `EXAMPLES`.
"""

import errno
import inspect
import os
import shlex
import shutil
import sys
from contextlib import contextmanager
from itertools import product
from pathlib import Path

import numpy as np
import pytest
from matplotlib.figure import Figure
from typer.main import get_command

import selfsim
from selfsim.cli import app
from selfsim.files.tables import Table
from tests.image_files import noise, save
from tests.shapes_cases import shape

ONLY_READ = {
    "--list",
    "--mask",
    "--labels",
    "--start",
    "--original",
    "--base",
    "--image",
    "--images",
}
"""Every other option that takes a path is an output."""
TIMING = "--operation features --size 16 --repeats 1 --image a.png --backend reference"
QUICK = "--backend reference"
FDG = "--method fdg --division 8"
EXAMPLES = [
    # The command with its output's option, the other arguments, and the file that it writes.
    ("demo --output", "", "out.png"),
    ("features --output", f"a.png --tile 8 {QUICK}", "out.csv"),
    ("features --output", f"--list cases.csv --tile 8 {QUICK}", "out.parquet"),
    ("map --output", f"a.png --tile 16 --feature C_1_1 {QUICK}", "out.png"),
    ("map --output", f"a.png --tile 16 {QUICK}", "out.npz"),
    ("map --output", f"a.png --tile 16 {QUICK}", "out.ome.tif"),
    ("shapes index --output", f"shapes {FDG} {QUICK}", "out.npz"),
    ("shapes query --output", f"index.npz shapes/ell-1.png {QUICK}", "out.csv"),
    ("shapes evaluate --output", f"shapes {FDG} --folds 2 {QUICK}", "out.csv"),
    ("shapes index --sheet", f"shapes -o new.npz {FDG} {QUICK}", "out.png"),
    ("shapes query --sheet", f"index.npz shapes/ell-1.png {QUICK}", "out.png"),
    ("shapes evaluate --confusion", f"shapes {FDG} --folds 2 {QUICK}", "out.png"),
    ("encode --output", f"a.png {QUICK}", "out.pifs"),
    ("decode --output", f"a.pifs --original a.png {QUICK}", "out.png"),
    ("ifs --output", f"system.json --size 16 {QUICK}", "out.tif"),
    ("explain texture --output", f"a.png --tile 16 --part division {QUICK}", "out.png"),
    ("explain shape --output", f"shapes/ell-1.png --part division {QUICK}", "out.svg"),
    ("explain ifs --output", f"system.json --steps 1 {QUICK}", "out.gif"),
    ("explain pifs --output", f"a.pifs --steps 1 {QUICK}", "out.pdf"),
    ("reproduce shapes --output", "shapes", "out/report.txt"),
    ("reproduce textures --output", "shapes", "out/report.txt"),
    ("reproduce extended --output", "shapes", "out/report.txt"),
    ("reproduce timing --output", "shapes", "out/report.txt"),
    ("conformance --report", "--module mine --only norm --fresh 0", "out.json"),
    ("benchmark --report", TIMING, "out.json"),
    ("benchmark --output", TIMING, "out.csv"),
    ("benchmark --plot", TIMING, "out.png"),
    ("conformance --export", "", "out/vectors.json"),
]


def writers(command, words=()):
    for option in command.params:
        declared = inspect.signature(command.callback).parameters[option.name].annotation
        name = option.opts[0]
        if "pathlib" in str(declared) and name.startswith("--") and name not in ONLY_READ:
            yield " ".join([*words, name])
    for name, child in getattr(command, "commands", {}).items():
        yield from writers(child, (*words, name))


def test_every_command_that_writes_has_an_example():
    assert set(writers(get_command(app))) == {writer for writer, _, _ in EXAMPLES}


@pytest.fixture(scope="module")
def inputs(tmp_path_factory):
    folder = tmp_path_factory.mktemp("inputs")
    pixels = noise(16, 16)
    save(folder / "a.png", pixels)
    selfsim.pifs.save(selfsim.encode(pixels, backend="reference"), folder / "a.pifs")
    for name in "ell", "kite":
        for n in 1, 2:
            save(folder / f"shapes/{name}-{n}.png", shape(name, angle=40 * n))
    index = selfsim.shapes.ShapeIndex("fdg", backend="reference")
    index.add(folder / "shapes").save(folder / "index.npz")
    (folder / "mine.py").write_text("def norm(block):\n    return abs(block * 1.0).mean()")
    (folder / "cases.csv").write_text("image\na.png\n")
    (folder / "system.json").write_text(
        '{"maps": [{"matrix": [[0.5, 0], [0, 0.5]]},'
        ' {"matrix": [[0.5, 0], [0, 0.5]], "offset": [1, 1]}]}'
    )
    strangers = tmp_path_factory.mktemp("strangers")
    for ending in "png", "tif", "gif":
        save(strangers / f"photograph.{ending}", noise(16, 16, seed=1))
    Figure((1, 1)).savefig(strangers / "plot.png")
    np.savez(strangers / "arrays.npz", weights=np.ones(3))
    (strangers / "clinical.csv").write_text("patient,grade\n1,2\n")
    (strangers / "settings.json").write_text('{"theme": "dark"}')
    return folder, sorted(strangers.iterdir())


@pytest.fixture
def little_to_write(monkeypatch):
    """What is written hardly matters here, so the slowest contents are replaced by small ones."""
    savefig = Figure.savefig
    monkeypatch.setattr(Figure, "savefig", lambda _, *a, **k: savefig(Figure((1, 1)), *a, **k))
    monkeypatch.setattr("selfsim.conformance.vectors.large_text", lambda: "{}")
    monkeypatch.setattr(
        "selfsim.conformance.exporting._images", lambda: {"photo-8": (noise(8, 8), [])}
    )
    report = selfsim.experiments.Report({"rates": Table("Rates", ["rate"], [[1]])}, ["A note."])
    for name in selfsim.experiments.__all__:
        if name.startswith("reproduce_"):
            monkeypatch.setattr(selfsim.experiments, name, lambda *_, **__: report)


_listeners = []
sys.addaudithook(lambda event, details: _listeners and _listeners[0](event, details))


@contextmanager
def failing_last(target):
    """Look at the file before each change to the disk, and fail the one that would replace it."""
    earlier, faults = target.read_bytes(), []

    def listen(event, details):
        writes = event == "open" and details[2] & (os.O_WRONLY | os.O_RDWR)
        if writes or event in ("os.rename", "os.remove", "os.truncate"):
            if not target.exists() or target.read_bytes() != earlier:
                faults.append(f"it was not whole at {event}{details}")
            if str(details[0]).endswith(target.name):
                faults.append(f"it was changed in place by {event}")
            if event == "os.rename" and Path(details[1]).name == target.name:
                raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    _listeners.append(listen)
    try:
        yield
    finally:
        _listeners.clear()
    assert not faults
    assert target.read_bytes() == earlier


@pytest.mark.usefixtures("little_to_write")
@pytest.mark.parametrize(
    ("writer", "arguments", "name"), EXAMPLES, ids=[f"{w} {name}" for w, _, name in EXAMPLES]
)
def test_a_command_destroys_nothing(cli, inputs, tmp_path, monkeypatch, writer, arguments, name):
    folder, strangers = inputs
    monkeypatch.chdir(shutil.copytree(folder, tmp_path / "work"))
    target, words = Path(name), shlex.split(arguments)
    target.parent.mkdir(exist_ok=True)

    def run(words=words):
        return cli(*writer.split(), target.parts[0], *words)

    def assert_refused(words=words):
        before = target.read_bytes()
        with monkeypatch.context() as patch:
            if words:  # it is refused before any work on its input
                patch.setattr("selfsim.backends.import_module", None)
            done = run(words)
        assert (done.status, target.read_bytes()) == (1, before)
        assert done.err.startswith("Error: ")

    victims = [(shutil.copyfile, stranger) for stranger in strangers]
    victims += product([os.link, os.symlink], filter(os.path.isfile, words))
    for put, victim in victims:
        put(Path(victim).absolute(), target)
        assert_refused()
        target.unlink()

    assert run().status == 0
    if target.suffix in (".png", ".tif") and "a.png" in words:  # an input of the output's own kind
        assert_refused([name if word == "a.png" else word for word in words])

    with failing_last(target):
        done = run()
    assert done.status == 1
    assert "No space left" in done.err
    assert not list(Path().rglob("*.tmp"))
