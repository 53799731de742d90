import threading
import time
from contextlib import nullcontext

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import selfsim
from selfsim import pifs
from selfsim.backends import BACKENDS
from selfsim.testing.awkward import AWKWARD, awkward_image
from selfsim.testing.strategies import PATTERNS, SCALES, pattern, rescaled
from selfsim_optimized.pifs import search, steps
from selfsim_reference.pifs import block
from selfsim_reference.pifs.search import domain_corners, first_least, transformed_domains, trials
from selfsim_reference.rounding import slack
from tests.pifs_cases import awkward_encodings, codes, encodings, random_code, seeds
from tests.twin_checks import assert_same_code


@settings(max_examples=3 * settings.default.max_examples)
@given(encodings())
def test_encode(case):
    assert_same_code(case[0], **case[1])


@settings(max_examples=3 * settings.default.max_examples)
@given(awkward_encodings())
def test_encode_awkward_images(case):
    assert_same_code(case[0], **case[1])


@pytest.mark.parametrize("name", PATTERNS)
def test_encode_at_every_scale(name):
    for scale in SCALES:
        assert_same_code(rescaled(pattern(name, (20, 24)), scale), range_size=4, isometries=8)


@pytest.mark.parametrize(
    "surface",
    [
        lambda y, x: 0.1 * x + 0.37 * y,
        lambda y, x: np.sin(0.3 * x + 0.1 * y),
        lambda y, x: np.sin(0.02 * x) * np.cos(0.013 * y),
        lambda y, x: ((x - 20) ** 2 + (y - 9) ** 2).astype(np.float32) / 7,
        lambda y, x: (x + y) % 2 + 1e-6 * x,
        lambda y, x: np.where((x == 7) & (y == 9), 1e9, (x * y) % 5),
    ],
)
def test_encode_surfaces_full_of_near_ties(surface):
    assert_same_code(surface(*np.indices((40, 40))), range_size=4, isometries=8)


@given(seeds)
def test_encode_when_ties_are_wide(seed):
    """A ramp on a bright ground has many errors within a tie of the least, or of zero."""
    noise = np.random.default_rng(seed).normal(0, 10.0 ** -(2 + seed % 2), (16, 20))
    image = (np.indices((16, 20)).sum(0) * 9.1 + noise + 1e4).astype(np.float32)
    assert_same_code(image, range_size=4, isometries=8)


def watch(monkeypatch, job_work, threads):
    """The thread, share and room of each kernel call. Each waits until so many threads are in."""
    calls = []

    def spy(canvas, share, room, *rest):
        calls.append((threading.get_ident(), (share, room)))
        deadline = time.monotonic() + 5
        while len(dict(calls)) < threads and time.monotonic() < deadline:
            time.sleep(0.001)
        steps.encode_share(canvas, share, room, *rest)

    monkeypatch.setattr(search, "encode_share", spy)
    monkeypatch.setattr(search, "JOB_WORK", job_work)
    return calls


@pytest.mark.parametrize("name", ["smooth", "two-level", "sparse"])
def test_threads_share_the_ranges_of_a_large_sub_image(name, monkeypatch):
    calls = watch(monkeypatch, 2**20, threads=3)
    assert_same_code(pattern(name, (48, 64)), range_size=4, domain_step=2, isometries=8, n_jobs=3)
    assert len(dict(calls)) == 3
    assert sorted(share for _, (share, _) in calls) == [(0, 1, job, 3) for job in range(3)]


def test_threads_take_small_sub_images_whole(monkeypatch):
    calls = watch(monkeypatch, 2**21, threads=2)
    assert_same_code(pattern("noise", (48, 64)), range_size=4, division=(3, 4), n_jobs=2)
    assert len(dict(calls)) == 2
    assert all(share.end - share.first > 1 == share.jobs for _, (share, _) in calls)


def test_a_small_image_reuses_the_last_room(monkeypatch):
    calls = watch(monkeypatch, search.JOB_WORK, threads=1)
    for name in "noise", "flat", "ties":
        assert_same_code(pattern(name, (20, 20)), range_size=4)
    assert len({id(room) for _, (_, room) in calls}) == 1


def test_samples_of_the_domains_and_several_scans(monkeypatch):
    calls = watch(monkeypatch, search.JOB_WORK, threads=1)
    image = pattern("smooth", (200, 200)) // 2 + pattern("noise", (200, 200)) // 16
    code = selfsim.encode(image, 4, n_jobs=1)
    ((_, (_, room)),) = calls
    distinct = np.count_nonzero(room.spare == np.arange(len(room.spare)))
    assert distinct >= steps.SAMPLED * max(steps.SAMPLING)
    assert len(set(room.originals)) > len(room.waiting)
    g = transformed_domains(image, domain_corners(code.partition, (0, 0)), 4, 4)
    for i in range(0, len(code), 251):
        R = block(image, code.partition.ranges[i], 4)
        best = first_least(trials(g, R.ravel() * 1.0, 0.99)[2], slack(R))
        assert best == 4 * (code.domains[i] @ (193, 1)) + code.mappings[i]


def test_a_long_search_reports_its_progress(monkeypatch):
    tasks = []
    monkeypatch.setattr(search, "task", lambda *a, **k: tasks.append((a, k)) or nullcontext())
    selfsim.encode(pattern("noise", (200, 300)), division=(1, 3), n_jobs=1)
    (((label, total), named),) = tasks
    assert (label, total, named["done"]()) == ("Encoding", 3, pytest.approx(3))


@pytest.mark.parametrize("size", [11, 16, 17, 32, 128])
def test_large_ranges(size):
    shape = 2 * size + 1, 3 * size
    options = {"range_size": size, "domain_step": 1 + size // 12 * 2, "isometries": 8}
    assert_same_code(pattern("smooth", shape), **options)
    assert_same_code(awkward_image(AWKWARD[size % len(AWKWARD)], shape, size), **options)


def test_the_code_does_not_depend_on_the_threads():
    image = pattern("smooth", (200, 256))
    for division in 1, 3, 10:
        one, five = (selfsim.encode(image, division=division, n_jobs=n) for n in (1, 5))
        assert one == five


@given(codes, st.integers(1, 3))
def test_apply(code, zoom):
    image = np.random.default_rng(0).random(np.multiply(code.shape, zoom))
    results = (pifs.apply(code, image, zoom=zoom, backend=backend) for backend in BACKENDS)
    np.testing.assert_allclose(*results, rtol=0, atol=1e-12)


@settings(max_examples=settings.default.max_examples // 4)
@given(codes)
def test_decode(code):
    results = (selfsim.decode(code, tolerance=0.01, backend=backend) for backend in BACKENDS)
    np.testing.assert_allclose(*results, rtol=0, atol=1e-10)


@given(codes)
def test_what_is_read_from_a_code(code):
    for function in pifs.dependence_edges, pifs.dependence_matrix:
        np.testing.assert_array_equal(*(function(code, backend=backend) for backend in BACKENDS))
    rows = (pifs.normalised(code, backend=backend) for backend in BACKENDS)
    np.testing.assert_allclose(*rows, rtol=0, atol=1e-12)
    other = random_code(code.partition, 1)
    for rho in None, lambda w, v: np.abs(w - v).max():
        fast, plain = (pifs.distance(code, other, rho, backend=backend) for backend in BACKENDS)
        assert fast == pytest.approx(plain, rel=1e-12)
