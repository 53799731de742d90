"""The route for a few large ranges: correlate each probe with the whole image by FFT.

That gives the cosine of `probes` at every position, without copying a domain. For a probe of
length 1 with k entries and a plane of N values below 1, the transforms round by less than
100 · 2⁻⁵³ · √(N k); `ROUNDING` is twice that factor.
"""

import numpy as np

from selfsim_optimized.compiler import bare_kernel, inlined
from selfsim_optimized.similarity.best import Best, allowance, offer, overlaps
from selfsim_optimized.similarity.blocks import Domains, Ranges, first_pixel, row_pitch
from selfsim_optimized.similarity.pools import Classes, in_pool, list_accepted, pool_words
from selfsim_optimized.similarity.probes import Probes, least_cosine, make_probes
from selfsim_runtime.threads import checkpoint
from selfsim_spec.arrays import Floats, Ints

ROUNDING = 200 * 2.0**-53


def search(
    best: Best, ranges: Ranges, domains: Domains, classes: Classes | None, candidates: Ints
) -> None:
    """Offer each range the candidates that can win."""
    side, width = domains.side, 1 << domains.image_bits - domains.factor_bits
    probes, words = make_probes(ranges, best.measure), pool_words(len(candidates))
    pool, cosines = np.empty(len(candidates), np.int64), np.empty(len(candidates))
    spectra = np.fft.rfft2(domains.planes.reshape(-1, width, width))
    products, mixed = np.empty((len(spectra), width, width)), np.empty_like(spectra)
    places, at_once = width - side + 1, 2**28 // side**2
    for row, probe in enumerate(probes.direction):
        np.multiply(spectra, np.fft.rfft2(probe.reshape(side, side), (width, width)).conj(), mixed)
        np.fft.ifft(mixed, axis=1, out=mixed)
        np.fft.irfft(mixed[:, :places], out=products[:, :places])
        tools = best, ranges, row, domains
        size = _rank(*tools, classes, candidates, words, products.ravel(), pool, cosines)
        checkpoint()
        for start in range(0, size, at_once):
            some = slice(start, min(start + at_once, size))
            _offer(*tools, probes, pool[some], cosines[some])
            checkpoint()


@bare_kernel
def _rank(
    best: Best,
    ranges: Ranges,
    row: int,
    domains: Domains,
    classes: Classes | None,
    candidates: Ints,
    words: Ints,
    products: Floats,
    pool: Ints,
    cosines: Floats,
) -> int:
    """List the range's pool with the most that each cosine can be, and offer the largest."""
    list_accepted(classes, row, len(candidates), words)
    margin = ROUNDING * row_pitch(domains) * domains.side
    size, top, most = 0, 0, 0.0
    for number, position in enumerate(candidates):
        if in_pool(classes, words, number) and not overlaps(ranges, row, domains, position):
            product = abs(products[np.uint64(first_pixel(domains, position))])
            cosine = (product + margin) * domains.scale[np.uint64(position)]
            pool[np.uint64(size)], cosines[np.uint64(size)] = position, cosine
            if cosine > most:
                top, most = size, cosine
            size += 1
    if size:
        offer(best, ranges, row, domains, pool[top], None)
    return size


@inlined
def _least(best: Best, ranges: Ranges, row: int, probes: Probes) -> float:
    return least_cosine(probes, row, allowance(best, ranges, row), best.measure)


@bare_kernel
def _offer(
    best: Best,
    ranges: Ranges,
    row: int,
    domains: Domains,
    probes: Probes,
    pool: Ints,
    cosines: Floats,
) -> None:
    least, met_flat = _least(best, ranges, row, probes), False
    for at, position in enumerate(pool):
        if cosines[at] < least or (met_flat and cosines[at] == 0):
            continue
        met_flat |= cosines[at] == 0  # later flat domains only tie with this one
        if offer(best, ranges, row, domains, position, None):
            least = _least(best, ranges, row, probes)
