"""The lab's screens, driven through their controls, and the whole page in a real browser."""

import io
import re
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from bokeh.document import Document
from PIL import Image

import selfsim
from selfsim.lab.page import Page
from selfsim.pictures import sample_image
from selfsim.pictures.canvas import number

CELLS = sample_image("cells")


@pytest.fixture
def page():
    return Page(Document(), CELLS, "cells")


def cells(div):
    return [re.findall(r"<td.*?>(.*?)</td>", row) for row in div.text.split("<tr>")[2:]]


def shown(view):
    return view.source.data["image"][0]


def png(pixels):
    file = io.BytesIO()
    Image.fromarray(pixels).save(file, "PNG")
    return file.getvalue()


def test_a_clicked_range_shows_the_winner_of_the_search(page):
    screen, found = page.similarity, selfsim.similarity_matches(CELLS)[3, 2]
    screen.update(lambda: screen.choose_range((20.5, 43.5)))
    assert screen.domain == (found.domain_rows[2, 5], found.domain_columns[2, 5])
    expected = [number(each[2, 5]) for each in (found.a, found.b, found.errors)]
    assert cells(screen.numbers)[0][1:4] == expected


def test_a_dragged_domain_stays_inside_the_tile_and_is_fitted(page):
    screen = page.similarity
    screen.update(lambda: screen.drag_domain((-5, 900)))
    fit = selfsim.similarity.similarity_test(CELLS[32:40, 32:40], CELLS[:16, 48:])
    assert cells(screen.numbers)[0][1:4] == list(map(number, fit))


def test_lighting_scales_err_and_leaves_a_and_the_pools(page):
    screen = page.similarity
    pools = [shown(view) for view in screen.pools.values()]
    screen.contrast.value, screen.brightness.value = 0.5, 0.25
    (_, a, _, error, relative), after = cells(screen.numbers)
    assert (after[1], after[4]) == (a, relative)
    assert float(after[3]) == pytest.approx(float(error) / 2, rel=0.01)
    np.testing.assert_array_equal([shown(view) for view in screen.pools.values()], pools)


def test_every_level_can_be_chosen(page):
    screen = page.similarity
    for name, (i, j) in screen.levels.items():
        screen.level.value = name
        assert screen.message.text == ""
        assert [len(shown(view)) for view in screen.blocks[:2]] == [64 >> i, 64 >> j]


def test_maps_are_edited_added_and_removed_and_one_that_expands_is_named(page):
    screen = page.attractor
    screen.classic.value = "sierpinski-triangle"
    assert [s for _, s in cells(screen.numbers)] == ["0.5"] * 3
    screen.sliders[0].value = 0.75
    screen.update(screen.add)
    screen.chosen.value = "1"
    screen.update(screen.remove)
    assert [s for _, s in cells(screen.numbers)] == ["0.5", "0.75", "0.3"]
    screen.sliders[0].value = 1
    assert "not a contraction" in screen.message.text


def test_steps_approach_the_fixed_point_under_an_uneven_division(page):
    screen, gaps = page.decoding, []
    screen.division[0].value, screen.division[1].value = 3, 5
    for step in 0, 5, 30:
        screen.step.value = step
        gaps.append(float(cells(screen.numbers)[0][1]))
    assert len(screen.original.plot.renderers[1].data_source.data["top"]) == 3 * 5
    assert gaps[0] > gaps[1] > gaps[2] < 1


def test_a_refusal_stays_until_its_cause_is_gone(page):
    screen = page.decoding
    screen.range_size.value, screen.division[0].value = "16", 8
    screen.step.value = 3
    assert screen.message.text
    screen.range_size.value = "8"
    assert not screen.message.text


def test_every_method_finds_the_horse(page):
    screen = page.recognition
    for method in screen.method.options:
        screen.method.value = method
        assert screen.matches[0].plot.title.text.startswith("horse"), method


def test_a_turned_horse_is_recognised_and_is_dented_where_it_is_clicked(page):
    screen = page.recognition
    screen.angle.value = 110
    assert screen.matches[0].plot.title.text.startswith("horse")
    whole = shown(screen.query)
    row, column = np.argwhere(whole).mean(axis=0)
    screen.update(lambda: screen.dent((row, column)))
    assert np.allclose(np.argwhere(whole > shown(screen.query)).mean(0), (row, column), atol=4)


@pytest.mark.parametrize("content", [b"<b>not an image", png(CELLS)[:200], png(CELLS[:2])])
def test_a_bad_file_gets_a_message_and_the_last_image_stays(page, content):
    page.open_file("<i>.png", content)
    assert "color" in page.status.text
    assert "<i>" not in page.status.text
    assert page.similarity.image is CELLS


@pytest.mark.parametrize("image", [CELLS[:5, :40], np.zeros((70, 70), np.uint8), CELLS > 100])
def test_small_flat_and_binary_files_open(page, image):
    page.open_file("odd.png", png(image))
    assert page.status.text.startswith("odd.png, {}×{}".format(*image.shape))
    assert page.similarity.message.text == page.decoding.message.text == ""


def test_a_missing_file_is_refused_before_anything_is_served(cli, tmp_path):
    run = cli("lab", tmp_path / "none.png", "--no-browser")
    assert run.status == 1
    assert "none.png" in run.err


@pytest.fixture
def address():
    command = [sys.executable, "-m", "selfsim", "lab", "--no-browser"]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as server:
        try:
            yield next(found[0] for line in server.stderr if (found := re.search(r"http\S+", line)))
        finally:
            server.kill()


@pytest.mark.skipif(not shutil.which("chromium"), reason="Chromium is not installed")
def test_the_page_works_in_a_browser_and_stays_on_this_machine(address):
    from playwright.sync_api import expect, sync_playwright

    expect.set_options(timeout=60_000)
    with sync_playwright() as playwright:
        tab = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page()
        requests, errors = [], []
        tab.on("request", lambda request: requests.append(request.url))
        tab.on("pageerror", lambda error: errors.append(error))
        tab.goto(address)

        numbers = tab.locator("tr", has_text="As photographed")
        before = numbers.inner_text()
        tab.locator(".bk-events").nth(1).click(position={"x": 60, "y": 80})
        expect(numbers).not_to_have_text(before, use_inner_text=True)

        for name, content, says in [
            ("notes.png", b"text", "notes.png"),
            ("cells.png", png(CELLS), "cells.png, 64×64 pixels"),
        ]:
            file = {"name": name, "mimeType": "image/png", "buffer": content}
            tab.locator("input[type=file]").set_input_files(file)
            expect(tab.get_by_text(says)).to_be_visible()

        tab.get_by_text("Decoding a PIFS").click()
        tab.get_by_role("button", name="Apply W once more").click()
        expect(tab.get_by_text("Step: 2")).to_be_visible()
    assert not errors
    assert all(url.startswith((address, "data:", "blob:")) for url in requests)
    if (sockets := Path("/proc/net/tcp")).exists():
        port = int(address.split(":")[2].strip("/"))
        listening = re.findall(rf"(\w+):{port:04X} \w+:0000 0A", sockets.read_text())
        assert listening == ["0100007F"]
