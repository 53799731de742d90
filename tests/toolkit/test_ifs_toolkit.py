import json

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
    ],
)
def test_the_command_ignores_no_option(cli, tmp_path, arguments, message):
    run = cli("ifs", *arguments.split(), "-o", tmp_path / "out.png")
    assert run.status == 1
    assert message in run.err
    assert not list(tmp_path.iterdir())
