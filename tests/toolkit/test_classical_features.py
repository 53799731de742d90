import pickle
from itertools import groupby

import mahotas
import numpy as np
import pytest
from scipy import ndimage, stats
from skimage.feature import graycomatrix, graycoprops
from sklearn.base import clone

from selfsim.classical import ClassicalFeatures
from selfsim.classical.matrices import COOCCURRENCE_NAMES, RUN_LENGTH_NAMES
from selfsim.errors import ImageError, ParameterError
from selfsim.textures import Region


@pytest.fixture(params=[(37, 52), (6, 6), (45, 7)], ids=str)
def image(request):
    smooth = ndimage.gaussian_filter(np.random.default_rng(0).normal(size=request.param), 1.5)
    return np.clip(128 + 500 * smooth, 0, 255).astype(np.uint8)


def named(image, **options):
    transformer = ClassicalFeatures(**{"grey_range": (0, 255), **options})
    return dict(
        zip(transformer.get_feature_names_out(), transformer.transform([image])[0], strict=True)
    )


def family(features, prefix):
    return [value for name, value in features.items() if name.startswith(prefix)]


def test_the_families_have_the_papers_sizes(image):
    prefixes = "histogram", "gradient", "runs", "cooccurrence", "autoregressive"
    assert [len(family(named(image), prefix)) for prefix in prefixes] == [9, 5, 20, 220, 5]


@pytest.mark.parametrize("bits", [2, 6, 8])
@pytest.mark.parametrize("distance", [1, 2, 3, 4, 5])
def test_cooccurrence_equals_mahotas(image, bits, distance):
    features = named(image, matrix_bits=bits)
    expected = mahotas.features.haralick(
        image >> (8 - bits), distance=distance, use_x_minus_y_variance=True
    )
    for angle, row in zip([0, 135, 90, 45], expected, strict=True):
        ours = [features[f"cooccurrence_{angle}_d{distance}_{n}"] for n in COOCCURRENCE_NAMES]
        assert ours == pytest.approx(row[:11], rel=1e-9, abs=1e-9)


def test_diagonal_offsets_are_d_by_d_where_scikit_image_needs_d_root_2(image):
    matrix = graycomatrix(image >> 2, [3 * 2**0.5], [np.pi / 4], 64, symmetric=True, normed=True)
    assert named(image)["cooccurrence_135_d3_contrast"] == pytest.approx(
        graycoprops(matrix, "contrast").item()
    )


@pytest.mark.parametrize("bits", [1, 6])
def test_run_lengths_equal_a_count_along_each_line(image, bits):
    levels = image >> (8 - bits)
    offsets = range(-len(levels), levels.shape[1])
    lines = {
        0: levels,
        45: [levels[::-1].diagonal(k) for k in offsets],
        90: levels.T,
        135: [levels.diagonal(k) for k in offsets],
    }
    features = named(image, matrix_bits=bits)
    for angle in lines:
        runs = [(level, len(list(run))) for line in lines[angle] for level, run in groupby(line)]
        level, length = np.array(runs, dtype=int).T
        expected = [
            np.mean(1 / length**2),
            np.mean(length**2),
            np.sum(np.bincount(level) ** 2) / len(runs),
            np.sum(np.bincount(length) ** 2) / len(runs),
            len(runs) / image.size,
        ]
        assert [features[f"runs_{angle}_{n}"] for n in RUN_LENGTH_NAMES] == pytest.approx(expected)


def moments(values):
    values = values.ravel().astype(float)
    return [values.mean(), values.var(), stats.skew(values), stats.kurtosis(values)]


def test_histogram_equals_scipy(image):
    percentiles = np.percentile(image, [1, 10, 50, 90, 99], method="inverted_cdf")
    assert family(named(image), "histogram") == pytest.approx([*moments(image), *percentiles])


def test_gradient_is_of_four_bits(image):
    lengths = 2 * np.hypot(*np.gradient((image >> 4).astype(float)))[1:-1, 1:-1]
    expected = [*moments(lengths), np.mean(lengths > 0)]
    assert family(named(image), "gradient") == pytest.approx(expected)


def test_autoregression_recovers_the_model_that_made_the_image():
    theta = [0.5, -0.2, 0.35, 0.1]
    z = np.random.default_rng(0).normal(size=(200, 200))
    for r in range(1, 200):
        for c in range(1, 199):
            z[r, c] += np.dot(theta, [z[r, c - 1], *z[r - 1, c - 1 : c + 2]])
    found = family(named(7 * z + 100), "autoregressive")
    assert found == pytest.approx([*theta, 1 / z.std()], abs=0.02)


@pytest.mark.parametrize("value", [0, 0.1, 255])
def test_a_flat_image_has_finite_features(value):
    features = named(np.full((9, 11), value), grey_range=None)
    assert np.isfinite(list(features.values())).all()
    assert features["histogram_variance"] == features["histogram_skewness"] == 0
    assert features["cooccurrence_0_d1_correlation"] == 1


def test_by_default_depth_and_type_change_only_the_histogram(image):
    deep = image.astype(">u2") * 16 + 1000
    rows = ClassicalFeatures().fit_transform([image, deep, image / 256])
    assert rows[1:, 9:] == pytest.approx(rows[[0, 0], 9:])


def test_values_beyond_the_range_join_its_ends(image):
    wide, clipped = (named(z, grey_range=(100, 150)) for z in (image, image.clip(100, 150)))
    assert family(wide, "cooccurrence") == family(clipped, "cooccurrence")


def test_it_is_a_scikit_learn_transformer(image):
    transformer = pickle.loads(pickle.dumps(clone(ClassicalFeatures(matrix_bits=5, n_jobs=2))))
    frame = transformer.set_output(transform="pandas").fit_transform([image, image.T, image])
    assert frame.shape == (3, 259)
    assert frame["runs_0_fraction"][0] == frame["runs_90_fraction"][1]
    assert ClassicalFeatures().transform([]).shape == (0, 259)


@pytest.mark.parametrize(
    "options",
    [{"matrix_bits": 9}, {"gradient_bits": 0}, {"grey_range": 255}, {"grey_range": (5, 5)}],
)
def test_bad_parameters_are_named(options):
    with pytest.raises(ParameterError, match=next(iter(options))):
        ClassicalFeatures(**options).fit([])


@pytest.mark.parametrize("bad", [np.zeros((5, 40)), np.zeros(8), np.full((8, 8), np.nan)])
def test_bad_images_are_refused(bad):
    with pytest.raises(ImageError):
        ClassicalFeatures().transform([bad])


def test_a_rectangular_region_is_its_crop_whatever_lies_outside(image):
    padded, mask = np.pad(image.astype(float), 3, constant_values=-1e30), np.pad(image * 0 + 1, 3)
    ways = [
        Region(padded, mask),
        np.ma.array(padded, mask=mask == 0),
        np.where(mask, padded, np.nan),
    ]
    for row in ClassicalFeatures().transform(ways):
        np.testing.assert_allclose(row, ClassicalFeatures().transform([image])[0], atol=1e-12)


def test_no_pair_or_run_leaves_a_region():
    image, mask = np.array([[4, 4, 4, 4, 8], [0, 9, 9, 9, 9]]), [[1, 1, 0, 1, 1], [1, 0, 0, 0, 0]]
    found = named(Region(image, np.array(mask)), grey_range=(0, 64))
    assert found["histogram_mean"] == 4
    assert found["cooccurrence_0_d1_contrast"] == (0 + 16) / 2
    assert found["cooccurrence_90_d1_contrast"] == 16
    assert (found["runs_0_fraction"], found["runs_0_long_run_emphasis"]) == (4 / 5, 7 / 4)
    unfit = "cooccurrence_0_d5_entropy", "gradient_mean", "autoregressive_sigma"
    assert np.isnan([found[name] for name in unfit]).all()


def test_the_slices_of_a_volume_are_pooled_and_never_meet(image):
    volume = np.array([image, image])
    pooled, single = named(Region(volume, np.ones_like(volume))), named(image)
    for name, value in single.items():  # Galloway's non-uniformities count runs
        assert pooled[name] == pytest.approx(value * (2 if "nonuniformity" in name else 1)), name
