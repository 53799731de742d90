"""An implementation of the specification, such as an outsider might write.

It shares nothing with selfsim. The tests run it in float64 and float32, and edit its text to put
in one slip at a time.
"""

import math

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

precision = "float64"
F = np.dtype(precision).type
EPS = float(np.finfo(F).eps)
SLACK = max(1e-10, 8 * EPS)

pixel_types = ["uint8", "uint16", "int16", "float32", "float64"]
options = {
    "error": ["mae", "rms"],
    **dict.fromkeys(["variant", "acceptable_error", "invariant", "range_size", "zoom"], "any"),
    **dict.fromkeys(["division_rows", "division_columns", "isometries", "domain_step"], "any"),
    **dict.fromkeys(["max_contrast", "padding"], "any"),
}


def noise_of(image):
    if (image == np.rint(image)).all():
        return 0.0
    epsilon = max(EPS, float(np.finfo(image.dtype).eps))
    return max(4 * epsilon * float(np.abs(image).max()), 2**-36 * float(np.ptp(image)))


def squares(pixels, side):
    return sliding_window_view(pixels, (side, side)).reshape(-1, side, side)


def shrink(domains, side):
    f = domains.shape[-1] // side
    return domains.reshape(-1, side, f, side, f).mean(axis=(2, 4)).reshape(-1, side * side)


def norm(block):
    return np.abs(block.astype(F)).mean()


def line(r, d, noise):
    centred = d - d.mean(axis=1, keepdims=True)
    flat = np.ptp(d, axis=1) <= noise
    return np.where(flat, 0, centred @ (r - r.mean()) / np.where(flat, 1, (centred**2).sum(axis=1)))


def residual_norms(r, d, noise, error):
    a = line(r, d, noise)
    b = r.mean() - a * d.mean(axis=1)
    e = r - (a[:, None] * d + b[:, None])
    return np.sqrt((e**2).mean(axis=1)) if error == "rms" else np.abs(e).mean(axis=1)


def pair(range, domain):
    return range.astype(F).ravel(), shrink(domain.astype(F), len(range)), noise_of(domain)


def fit(range, domain):
    r, d, noise = pair(range, domain)
    a = line(r, d, noise)[0]
    return a, r.mean() - a * d.mean()


def err(range, domain, error):
    return residual_norms(*pair(range, domain), error)[0]


def statistics(image, side):
    blocks = squares(image.astype(F), side).reshape(-1, side * side)
    mean, deviation = blocks.mean(axis=1), blocks.std(axis=1)
    flat = np.ptp(blocks, axis=1) <= noise_of(image)
    z = (blocks - mean[:, None]) / np.where(flat, np.inf, deviation)[:, None]
    return mean, deviation, (z * z * z).mean(axis=1)


def unit_of(image, invariant):
    return float(image.astype(F).std()) if invariant and image.min() < image.max() else 1.0


def slack(image, threshold, span=None):
    own = float(image.max()) - float(image.min())
    span = span or own
    return SLACK * span + min(noise_of(image) / (own or 1) * span, 1e-4 * threshold)


def pools(image, i, j, variant, stage, bounds, invariant):
    n, side = len(image), len(image) >> i
    places, stride = n - (n >> j) + 1, 2 ** (5 - (stage or 5))
    sides = (side, n >> j) if bounds else ()
    measured = [np.array(statistics(image, each)) for each in sides]
    of_ranges, of_domains = measured or (np.zeros((3, n * n)), np.zeros((3, places**2)))
    limits = np.array(bounds or [math.inf] * 3) * [*[unit_of(image, invariant)] * 2, 1]
    limits -= [slack(image, limits[0]), slack(image, limits[1]), slack(image, limits[2], 100)]
    rows, columns = np.divmod(np.arange(places**2), places)
    for k in np.arange(4**i):
        top, left = k // 2**i * side, k % 2**i * side
        gaps = np.abs(of_domains.T - of_ranges[:, top * (n - side + 1) + left])
        accepted = (gaps < limits).all(axis=1)
        apart = (np.abs(rows - top) >= side) | (np.abs(columns - left) >= side) | (i != j)
        numbers = np.arange(places**2)
        if variant == "pfacms":
            numbers = numbers[accepted]
        numbers = numbers[::stride]
        yield top, left, numbers[accepted[numbers] & apart[numbers]]


def pool(image, i, j, k, variant, stage, bounds, invariant):
    return list(pools(image, i, j, variant, stage, bounds, invariant))[k][2]


def search(image, i, j, acceptable_error, error, **pooling):
    pixels, side = image.astype(F), len(image) >> i
    unit, noise, span = unit_of(image, pooling["invariant"]), noise_of(image), float(np.ptp(pixels))
    domains = shrink(squares(pixels, len(image) >> j), side)
    enough = acceptable_error * unit + slack(image, acceptable_error * unit)
    enough = max(enough, min(noise, 1e-7 * span))
    for top, left, numbers in pools(image, i, j, **pooling):
        r = pixels[top : top + side, left : left + side].ravel()
        if not len(numbers):
            yield -1, residual_norms(r, 0 * domains[:1], noise, error)[0] / unit
            continue
        errors = residual_norms(r, domains[numbers], noise, error)
        found = np.flatnonzero(errors <= enough)
        best = found[0] if len(found) else np.flatnonzero(errors <= errors.min() + SLACK * span)[0]
        yield numbers[best], errors[best] / unit


def winners(**request):
    return [winner for winner, _ in search(**request)]


def range_errors(**request):
    return [error for _, error in search(**request)]


def feature(**request):
    return np.mean(range_errors(**request), dtype=F)


def features(min_level, max_level, **request):
    levels = [(i, j) for i in range(min_level, max_level + 1) for j in range(i, min_level - 2, -1)]
    return [feature(i=i, j=j, **request) for i, j in levels]


def hausdorff(first, second):
    gaps = np.linalg.norm(first.astype(F)[:, None] - second.astype(F), axis=2)
    return max(gaps.min(axis=1).max(), gaps.min(axis=0).max())


def hutchinson(maps, points):
    return [points.astype(F) @ w[:4].reshape(2, 2).T + w[4:] for w in maps.astype(F)]


def turned(square, mapping):
    square = square.T if mapping >= 4 else square
    return [square, square[:, ::-1], square[::-1, ::-1], square[::-1]][mapping % 4]


def cut(pixels, row, column, n, mapping):
    domain = pixels[row : row + 2 * n, column : column + 2 * n]
    return turned(shrink(domain, n).reshape(n, n), mapping)


def corners(canvas, n):
    return [(y, x) for y in range(0, canvas[0], n) for x in range(0, canvas[1], n)]


def encode(image, range_size, isometries, domain_step, max_contrast, **rest):
    n, division = range_size, np.array([rest["division_rows"], rest["division_columns"]])
    sub = -(-np.array(image.shape) // (division * n)) * n
    pixels = np.pad(image.astype(F), [(0, more) for more in sub * division - image.shape], "edge")
    noise, lists, code = noise_of(image), {}, []
    tie = max(noise, max(2**-36, 8 * EPS) * float(np.ptp(pixels)))
    for y, x in corners(pixels.shape, n):
        top, left = origin = tuple((y, x) // sub * sub)
        if origin not in lists:
            down, across = (range(0, side - 2 * n + 1, domain_step) for side in sub)
            tried = [
                (top + r, left + c, m) for r in down for c in across for m in range(isometries)
            ]
            lists[origin] = tried, np.array([cut(pixels, r, c, n, m).ravel() for r, c, m in tried])
        (tried, g), h = lists[origin], pixels[y : y + n, x : x + n].ravel()
        a7 = np.clip(line(h, g, noise), -max_contrast, max_contrast)
        a8 = h.mean() - a7 * g.mean(axis=1)
        rms = np.sqrt(((a7[:, None] * g + a8[:, None] - h) ** 2).mean(axis=1))
        best = np.flatnonzero(rms <= max(rms.min(), tie) + tie)[0]
        code.append((*tried[best], a7[best], a8[best]))
    return np.transpose(code)


def apply(code, pixels, range_size, zoom):
    n, source = range_size * zoom, pixels.astype(F)
    result = source.copy()
    for k, (y, x) in enumerate(corners(pixels.shape, n)):
        row, column = code.domain_rows[k] * zoom, code.domain_columns[k] * zoom
        g = cut(source, row, column, n, code.mappings[k])
        result[y : y + n, x : x + n] = code.contrast[k] * g + code.brightness[k]
    return result


def fixed_point(code, canvas, range_size, tolerance):
    s, image, step = max(map(abs, code.contrast)), np.zeros(canvas, F), math.inf
    while step * s > tolerance * (1 - s) or step == math.inf:
        previous, image = image, apply(code, image, range_size, 1)
        step = min(step * s if s else step, np.abs(image - previous).max())
    return image


def graph(code, canvas, range_size):
    n, domains = range_size, zip(code.domain_rows, code.domain_columns, strict=True)
    edges = [
        (i, j)
        for i, (row, column) in enumerate(domains)
        for j, (y, x) in enumerate(corners(canvas, n))
        if row - n < y < row + 2 * n and column - n < x < column + 2 * n
    ]
    return sorted(edges)


def graph_distance(first, second):
    return np.sqrt(F((first != second).sum()))


def orientations(mask):
    ys, xs = np.nonzero(mask)
    points = np.unique(
        [(x + a, y + b) for x, y in zip(xs, ys, strict=True) for a, b in CELL], axis=0
    )

    def box(dx, dy):
        u, v = points @ (dx, dy), points @ (-dy, dx)
        return dx, dy, u.min(), u.max(), v.min(), v.max()

    def area(dx, dy):
        _, _, left, right, top, bottom = box(dx, dy)
        return (right - left) * (bottom - top) / (dx * dx + dy * dy)

    def is_along_the_hull(dx, dy):
        sides = points @ (dx, dy), points @ (-dy, dx)
        return any((side == end).sum() > 1 for side in sides for end in (side.min(), side.max()))

    reach = max(mask.shape) + 1
    ways = [(dx, dy) for dx in range(1, reach) for dy in range(reach) if math.gcd(dx, dy) == 1]
    ways = sorted((w for w in ways if is_along_the_hull(*w)), key=lambda w: (area(*w), w[1] / w[0]))
    angles, found = [], []
    for dx, dy in ways:
        angle = math.degrees(math.atan2(dy, dx))
        is_new = all(10 <= abs(angle - other) <= 80 for other in angles)
        if area(dx, dy) > 1.02 * area(*ways[0]) or not is_new:
            continue
        angles.append(angle)
        ranked = []
        for quarter, way in enumerate([(dx, dy), (-dy, dx), (-dx, -dy), (dy, -dx)]):
            _, _, left, right, top, bottom = turn = box(*way)
            offsets = (2 * xs + 1) * way[0] + (2 * ys + 1) * way[1] - left - right
            west, east = (offsets < 0).sum(), (offsets > 0).sum()
            if bottom - top <= 1.02 * (right - left) and east <= 1.02 * west:
                ranked.append((bottom - top > right - left, east > west, quarter, turn))
        found += [each[-1] for each in sorted(ranked)]
    return found[:8]


CELL = (0, 0), (0, 1), (1, 0), (1, 1)
