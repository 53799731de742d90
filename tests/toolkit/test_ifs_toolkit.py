import json
import tracemalloc

import numpy as np
import pytest

import selfsim
from selfsim import ifs

HALF = [[0.5, 0], [0, 0.5]]
CORNER = {"maps": [{"matrix": HALF, "offset": offset} for offset in ([0, 0], [1, 0], [0, 1])]}


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_system_is_read_from_json(tmp_path, encoding):
    first = {"name": "żółw", "matrix": [[0.1, 0.2], [0.3, 0.4]], "offset": [5, 6], "weight": 3}
    text = json.dumps({"maps": [first, {"matrix": HALF, "weight": 1}]}, ensure_ascii=False)
    (tmp_path / "mine.json").write_text(text, encoding)
    system = ifs.load(tmp_path / "mine.json")
    assert (system.name, system.maps[0].name) == ("mine", "żółw")
    assert ifs.hutchinson(system, [(10, 100)]).tolist() == [[26, 49], [5, 50]]
    assert [row[-1] for row in ifs.describe(system).rows] == pytest.approx([0.75, 0.25])


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "as JSON"),
        ("[" * 100_000, "as JSON"),
        ("[]", "should be an object"),
        ('{"maps": []}', "at least 1"),
        ('{"maps": [{"matrix": [[0.5, 0], [0, 0.5]], "ofset": [1, 1]}]}', "map 1 ofset"),
        ('{"maps": [{"matrix": [[0.5, 0], [0, NaN]]}]}', "finite"),
        ('{"maps": [{"matrix": [[0.5, 0], [0, false]]}]}', "valid number"),
        (
            '{"maps": [{"matrix": [[0.5, 0], [0, 2]], "name": "tall"}]}',
            "'tall'.* not a contraction",
        ),
    ],
    ids=lambda value: value[:20],
)
def test_a_bad_file_is_refused_with_its_cause(tmp_path, text, message):
    (tmp_path / "bad.json").write_text(text)
    with pytest.raises(selfsim.SelfsimError, match=rf"bad\.json.*{message}"):
        ifs.load(tmp_path / "bad.json")


FRACTINT = """\
; Żółw's systems {not this one}
comment { nor this: it has no numbers }
Corner { ; three halves
  .5 0 0 .5 0 0 .25
  .5 0 0 .5 1 0 .25 ; right
  .5 0 0 .5 0 1 .5
  .9 0 0 .9 5 5 0
  }
no weights
{ 0.1, 0.2, 0.3, 0.4, 5, 6
  0.5,0,0,0.5,0,-1e0 }
wrapped { .1 .2 .3 .4
  5 6 1 }
solid(3D) { .5 0 0 0 .5 0 0 0 .5 0 0 1 1 }
\x1a"""


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp852"])
@pytest.mark.parametrize("newline", ["\n", "\r\n", "\r"])
def test_systems_are_read_from_a_fractint_file(tmp_path, encoding, newline):
    path = tmp_path / "MINE.IFS"
    path.write_text(FRACTINT, encoding, newline=newline)
    corner = ifs.load(path, "corner")
    assert (corner.name, [w.weight for w in corner.maps]) == ("Corner", [0.25, 0.25, 0.5])
    images = ifs.hutchinson(ifs.load(path, "No Weights"), [(10, 100)])
    assert images.tolist() == [[26, 49], [5, 49]]
    assert ifs.load(path, "wrapped").coefficients.tolist() == [[0.1, 0.2, 0.3, 0.4, 5, 6]]


@pytest.mark.parametrize(
    ("text", "name", "message"),
    [
        (FRACTINT, None, "4 systems. Give --name.*Corner, no weights, wrapped"),
        (FRACTINT, "fern", "0 systems named 'fern'"),
        (FRACTINT, "solid", "in space"),
        ("", None, "no system"),
        ("cut { .5 0 0 .5 0 0 1", None, "braces"),
        ("a { .5 0 0 .5 0 0 1\n.5 0 0 .5 1 0 }", None, r"lines of \[6, 7\]"),
        ("a { 0,5 0 0 0 0 1 }", None, "decimal commas"),
        ("a { .5 0 0 half 0 0 1 }", None, "half"),
        ("a { .5 0 0 .5 0 0 -1 }", None, "weight"),
    ],
    ids=lambda value: str(value)[:12],
)
def test_a_fractint_file_that_cannot_say_is_refused(tmp_path, text, name, message):
    (tmp_path / "bad.ifs").write_text(text, "utf-8")
    with pytest.raises(selfsim.ParameterError, match=rf"bad\.ifs.*{message}"):
        ifs.load(tmp_path / "bad.ifs", name)


def test_the_command_draws_a_fractint_system_as_it_does_json(cli, tmp_path):
    (tmp_path / "a.ifs").write_text(FRACTINT, "utf-8")
    (tmp_path / "a.json").write_text(json.dumps(CORNER))
    options = "--size", 32, "--method", "iteration", "--tolerance", 0.05, "-o"
    cli("ifs", tmp_path / "a.ifs", "--name", "corner", *options, tmp_path / "1.png")
    cli("ifs", tmp_path / "a.json", *options, tmp_path / "2.png")
    assert (tmp_path / "1.png").read_bytes() == (tmp_path / "2.png").read_bytes()


def test_a_large_set_is_drawn_and_counted_without_a_copy():
    points = ifs.chaos_game("fern", 2**20)
    tracemalloc.start()
    ifs.rasterise(points, 100)
    ifs.box_dimension(points, [1, 2])
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < points.nbytes / 3


@pytest.mark.parametrize("sides", [0.5, [0.5], [0.5, 0.5], [1, 0], "12", [1, 1e-300]])
def test_box_counting_refuses_sides_that_give_no_slope(sides):
    with pytest.raises(selfsim.ParameterError, match="side"):
        ifs.box_dimension([(0, 0), (1, 1)], sides)


def test_the_chaos_game_is_seeded_and_weighted(backend):
    orbit = ifs.chaos_game("fern", 5000, seed=1, backend=backend)
    np.testing.assert_array_equal(orbit[:100], ifs.chaos_game("fern", 100, seed=1))
    assert not np.array_equal(orbit[:100], ifs.chaos_game("fern", 100, seed=2))
    assert np.mean(orbit[:, 0] == 0) == pytest.approx(0.01, abs=0.005)  # the stem's weight


@pytest.mark.parametrize(
    "call",
    [
        lambda: ifs.chaos_game("fern", 10**12),
        lambda: ifs.hutchinson("fern", [(0, 0)], times=30),
        lambda: ifs.attractor("fern", 1e-20),
    ],
)
def test_too_many_points_are_refused(call):
    with pytest.raises(selfsim.LimitError):
        call()


@pytest.mark.parametrize("method", ["chaos", "iteration"])
def test_a_single_point_is_drawn_as_one(method):
    system = ifs.Ifs([ifs.AffineMap([[0.3, -0.6], [0.6, 0.3]], (0.1, 0.7))])
    assert ifs.draw(system, 50, method=method).tolist() == [[0]]


@pytest.mark.parametrize("options", ["", "--method iteration", "--tolerance 0.02 --seed 4"])
def test_the_command_draws_with_y_upwards(cli, tmp_path, options):
    source, output = tmp_path / "corner.json", tmp_path / "corner.png"
    source.write_text(json.dumps(CORNER))
    run = cli("ifs", source, "-o", output, "--size", 64, *options.split())
    drawn = selfsim.read_image(output) == 0
    assert drawn.shape == (64, 64)
    assert drawn[-1].mean() > 0.8 < drawn[:, 0].mean()
    assert not drawn[:28, 36:].any()
    assert "0.33333" in run.out


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("fren", "one of sierpinski-triangle"),
        ("fern --method iteration --seed 1", "no seed"),
        ("fern --method iteration --points 5", "count of points"),
        ("fern --tolerance 1 --points 5", "count of points"),
        ("fern --size 0", "size"),
        ("fern --name stem", ".ifs file"),
    ],
)
def test_the_command_ignores_no_option(cli, tmp_path, arguments, message):
    run = cli("ifs", *arguments.split(), "-o", tmp_path / "out.png")
    assert run.status == 1
    assert message in run.err
    assert not list(tmp_path.iterdir())
