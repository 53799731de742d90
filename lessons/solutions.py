"""A solution to each lesson's exercise. They are written to be read, with plain loops.

Run this file to have all of them graded.
"""

import numpy as np

from selfsim.course import grade


def shrunk(D, side):
    """D with each box of pixels replaced by its mean."""
    factor = len(D) // side
    return D.reshape(side, factor, side, factor).mean(axis=(1, 3))


def mappings(block):
    """The four mappings: as it is, left to right, half a turn, and upside down."""
    return [block, block[:, ::-1], block[::-1, ::-1], block[::-1, :]]


def contrast(R, D):
    """The a of least squares, which is 0 for a flat domain."""
    r, d = R - R.mean(), D - D.mean()
    return (r * d).sum() / (d * d).sum() if D.max() > D.min() else 0.0


def similarity_error(R, D):
    """Lesson 1."""
    D = shrunk(D, len(R))
    a = contrast(R, D)
    b = R.mean() - a * D.mean()
    return np.abs(R - (a * D + b)).mean()


def feature(image, i, j):
    """Lesson 2."""
    n = len(image)
    small, large = n // 2**i, n // 2**j
    least_errors = []
    for top in range(0, n, small):
        for left in range(0, n, small):
            R = image[top : top + small, left : left + small]
            errors = []
            for row in range(n - large + 1):
                for column in range(n - large + 1):
                    if i == j and abs(row - top) < small and abs(column - left) < small:
                        continue
                    D = image[row : row + large, column : column + large]
                    errors.append(similarity_error(R, D))
            least_errors.append(min(errors))
    return np.mean(least_errors)


def pfams_pool(side, i, j, k, stage):
    """Lesson 3."""
    small, places = side // 2**i, side - side // 2**j + 1
    top, left = k // 2**i * small, k % 2**i * small
    pool = []
    for number in range(0, places**2, 2 ** (5 - stage)):
        row, column = divmod(number, places)
        if not (i == j and abs(row - top) < small and abs(column - left) < small):
            pool.append(number)
    return pool


def hausdorff_distance(A, B):
    """Lesson 4."""
    gaps = np.array([[np.hypot(*(x - y)) for y in B] for x in A])
    return max(gaps.min(axis=1).max(), gaps.min(axis=0).max())


def candidates(image, size, top, left, side):
    """Each domain of the square at (top, left), shrunk to this size, under each mapping."""
    for row in range(top, top + side - 2 * size + 1):
        for column in range(left, left + side - 2 * size + 1):
            D = image[row : row + 2 * size, column : column + 2 * size]
            for mapping, g in enumerate(mappings(shrunk(D, size))):
                yield row, column, mapping, g


def encoder(image, size):
    """Lesson 5."""
    code = []
    for top in range(0, len(image), size):
        for left in range(0, len(image), size):
            h, least = image[top : top + size, left : left + size], np.inf
            for row, column, mapping, g in candidates(image, size, 0, 0, len(image)):
                a7 = np.clip(contrast(h, g), -0.99, 0.99)
                a8 = h.mean() - a7 * g.mean()
                error = ((a7 * g + a8 - h) ** 2).sum()
                if error < least:
                    least, best = error, (row, column, mapping, a7, a8)
            code.append(best)
    return code


def dependence_graph(shape, division):
    """Lesson 6."""
    side = len(shape) // division
    corners = [(top, left) for top in range(0, len(shape), 8) for left in range(0, len(shape), 8)]
    G = []
    for top, left in corners:
        h, least = shape[top : top + 8, left : left + 8], np.inf
        for row, column, _, g in candidates(shape, 8, top - top % side, left - left % side, side):
            error = ((g - h) ** 2).sum()
            if error < least:
                least, (y, x) = error, (row, column)
        G.append([y - 8 < row < y + 16 and x - 8 < column < x + 16 for row, column in corners])
    return np.array(G)


def collage(code, image):
    """Lesson 7."""
    size, result = code.parameters.range_size, np.empty(image.shape)
    for k, (top, left) in enumerate(code.partition.ranges):
        row, column = code.domains[k]
        D = image[row : row + 2 * size, column : column + 2 * size]
        g = mappings(shrunk(D, size))[code.mappings[k]]
        result[top : top + size, left : left + size] = code.contrast[k] * g + code.brightness[k]
    return result


def lower_bounds(R, domains):
    """Lesson 8."""
    r = (R - R.mean()).ravel()
    d = domains.reshape(len(domains), -1)
    d = d - d.mean(axis=1, keepdims=True)
    energy = (d * d).sum(axis=1)
    a = (d @ r) / np.where(energy > 0, energy, 1)
    p = np.sign(r)
    return (p @ r - a * (d @ p)) / len(r)


def thumbnail_distance(first, second):
    """Lesson 9."""
    return np.sqrt(((shrunk(first, 16) - shrunk(second, 16)) ** 2).sum())


SOLUTIONS = [
    similarity_error,
    feature,
    pfams_pool,
    hausdorff_distance,
    encoder,
    dependence_graph,
    collage,
    lower_bounds,
    thumbnail_distance,
]

if __name__ == "__main__":
    for solution in SOLUTIONS:
        print(grade(solution))
