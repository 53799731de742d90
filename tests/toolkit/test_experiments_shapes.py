import csv
from functools import partial

import numpy as np
import pytest
from PIL import Image

from selfsim.experiments import Confusion, reproduce_shapes, shapes, standin_shapes
from selfsim.shapes import evaluate


def test_a_folder_gives_table_4_beside_the_papers(cli, tmp_path):
    (tmp_path / "data").mkdir()
    for k, (mask, label) in enumerate(zip(*standin_shapes("large", per_class=3), strict=True)):
        Image.fromarray(mask).save(tmp_path / "data" / f"{label}-{k}.png")
    run = cli("reproduce", "shapes", tmp_path / "data", "-o", tmp_path / "out", "--seed", 3)
    assert "15 shapes in 5 classes, stratified 10-fold" in run.out
    with (tmp_path / "out" / "shapes.csv").open() as file:
        rows = {(row["method"], row["division"]): row for row in csv.DictReader(file)}
    assert len(rows) == len(list((tmp_path / "out").glob("confusion-*.png"))) == 13
    assert rows["fdg", "4x4"]["paper error %"] == "18.16"
    assert rows["mmva", "2x2"]["paper error %"] == "42.03"
    assert rows["silhouette", ""]["paper error %"] == ""
    direct = evaluate(tmp_path / "data", method="mmva", division=2, seed=3)
    assert float(rows["mmva", "2x2"]["error %"]) == pytest.approx(direct.error, abs=0.005)
    assert float(rows["mmva", "2x2"]["bullseye %"]) == pytest.approx(direct.bullseye, abs=0.005)


def test_without_a_folder_the_stand_ins_are_left_out_one_by_one(monkeypatch):
    monkeypatch.setattr(shapes, "standin_shapes", partial(standin_shapes, per_class=3))
    report = reproduce_shapes()
    assert list(report.tables) == ["standins-elementary", "standins-small", "standins-large"]
    for name, table in report.tables.items():
        assert table.title.startswith("Stand-ins")
        assert table.title.endswith("leave-one-out")
        method, division, error, *_ = table.rows[2]
        counts = report.confusions[f"{name}-{method}-{division}"].counts
        assert error == pytest.approx(100 - 100 * counts.trace() / 15, abs=0.005)
    assert table.rows[2][-2:] == [37, 6772]


def test_polarity_is_refused_without_a_folder(cli, tmp_path):
    run = cli("reproduce", "shapes", "--polarity", "dark", "-o", tmp_path / "out")
    assert (run.status, list(tmp_path.iterdir())) == (1, [])
    assert "polarity" in run.err


@pytest.mark.parametrize("count", [3, 70])
def test_class_names_neither_overlap_nor_leave_the_picture(count):
    names = [f"class_with_a_name_{k}" for k in range(count)]
    figure = Confusion.of("title", names, np.roll(names, 1)).figure()
    figure.draw_without_rendering()
    texts = figure.axes[0].texts[: 2 * count]
    assert [text.get_text().strip() for text in texts[::2]] == sorted(names)
    for labels in texts[::2], texts[1::2]:
        boxes = [label.get_window_extent() for label in labels]
        assert all(box.count_overlaps(boxes) == 1 and min(box.min) > 0 for box in boxes)
