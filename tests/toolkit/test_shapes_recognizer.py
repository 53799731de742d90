import pickle
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.model_selection import GridSearchCV, PredefinedSplit, cross_val_predict
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer

import selfsim
from selfsim import ImageError, ParameterError, ShapeRecognizer
from selfsim.shapes import ShapeIndex, evaluate
from selfsim.shapes.ranking import nearest
from selfsim.shapes.reranking import Reranker
from tests.shapes_cases import collection, save_collection, shape

MASKS, LABELS = collection(3)


def test_step_7_chooses_the_label_of_the_nearest_shape(backend):
    recognizer = ShapeRecognizer("fdg", backend=backend).fit([shape("ell"), shape("comb")], [7, 3])
    assert recognizer.predict([shape("comb", 90, 40), shape("ell", 50, 200)]).tolist() == [3, 7]
    assert recognizer.classes_.tolist() == [3, 7]


def test_reading_45_the_earliest_of_equally_near_shapes_wins():
    recognizer = ShapeRecognizer().fit([MASKS[5], MASKS[0], MASKS[0], MASKS[0]], list("dcab"))
    assert recognizer.predict(MASKS[:1]) == "c"
    assert recognizer.kneighbors(MASKS[:1], 2)[1].tolist() == [[1, 2]]


def test_neighbours_are_the_least_distances_in_order():
    recognizer = ShapeRecognizer().fit(MASKS, LABELS)
    queries = collection(9, seed=1)[0]
    distances, positions = recognizer.kneighbors(queries, 4)
    everything = recognizer.index_.distances(queries)
    np.testing.assert_array_equal(positions, np.argsort(everything, kind="stable")[:, :4])
    np.testing.assert_array_equal(distances, np.sort(everything)[:, :4])


def test_threads_change_nothing():
    many = MASKS * 5
    alone = ShapeRecognizer(n_jobs=1).fit(many, LABELS * 5).kneighbors(many, 3)
    shared = ShapeRecognizer(n_jobs=3).fit(many, LABELS * 5)
    with ThreadPoolExecutor(2) as pool:
        for found in pool.map(lambda _: shared.kneighbors(many, 3), range(2)):
            np.testing.assert_array_equal(found, alone)


def test_pipeline_grid_search_clone_and_pickle(tmp_path):
    paths = sorted(save_collection(tmp_path).iterdir())
    labels = [path.name.split("-")[0] for path in paths]
    read = FunctionTransformer(lambda paths: [selfsim.read_shape(path) for path in paths])
    grid = [{"shaperecognizer__method": ["fdg"], "shaperecognizer__division": [2, (4, 2)]}, {}]
    search = GridSearchCV(make_pipeline(read, ShapeRecognizer()), grid, cv=3, error_score="raise")
    assert search.fit(paths, labels).best_score_ == 1

    fitted = ShapeRecognizer(rerank=True).fit(paths, labels)
    found = fitted.kneighbors(MASKS, 3)
    np.testing.assert_array_equal(pickle.loads(pickle.dumps(fitted)).kneighbors(MASKS, 3), found)
    with pytest.raises(NotFittedError):
        clone(fitted).predict(MASKS)


def test_a_data_frame_with_one_column_is_a_list_of_files(tmp_path):
    pandas = pytest.importorskip("pandas")
    paths = sorted(save_collection(tmp_path, 1).iterdir())
    frame = pandas.DataFrame({"file": map(str, paths)}, index=range(9, 4, -1))
    assert ShapeRecognizer().fit(frame, list("abcde")).predict(frame[::-1]).tolist() == list(
        "edcba"
    )


def test_a_stack_of_equal_pictures_is_a_list_of_shapes():
    stack = np.stack([shape("ell"), shape("kite")]).astype(np.uint8)
    assert ShapeRecognizer().fit(stack, ["ell", "kite"]).score(1 - stack, ["ell", "kite"]) == 1


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"method": "fgd"}, "method must be one of"),
        ({"method": "contour", "division": 2}, "has no division"),
        ({"method": "fdg", "division": 9}, "from 1 to 8"),
        ({"method": "fdg", "division": 0}, "division"),
        ({"mirror": "no"}, "True or False"),
        ({"rerank": 1}, "True or False"),
        ({"polarity": "black"}, "polarity"),
        ({"backend": "c"}, "backend"),
        ({"n_jobs": 0}, "n_jobs"),
    ],
)
def test_bad_options_are_refused(options, message):
    with pytest.raises(ParameterError, match=message):
        ShapeRecognizer(**options).fit(MASKS, LABELS)


def test_bad_data_is_refused():
    fitted = ShapeRecognizer().fit(MASKS, LABELS)
    with pytest.raises(ParameterError, match="15 shapes and 2 labels"):
        ShapeRecognizer().fit(MASKS, [0, 1])
    with pytest.raises(ParameterError, match="class label"):
        ShapeRecognizer().fit(MASKS[:2], [0.5, 1.5])
    with pytest.raises(ImageError, match=r"\[shape\]"):
        fitted.predict(MASKS[0])
    with pytest.raises(ImageError, match="shape 40: The mask is empty"):
        fitted.predict([MASKS[0]] * 40 + [np.zeros((3, 3), bool)] + [MASKS[0]] * 40)
    with pytest.raises(ParameterError, match="from 1 to 15"):
        fitted.kneighbors(MASKS, 16)
    with pytest.raises(ParameterError, match="list of results"):
        selfsim.shapes.evaluation_table("x")
    with pytest.raises(ParameterError, match="shape_stages"):
        selfsim.shapes.sub_image_distances(*MASKS[:2])


def blobs(count, seed=0):
    """Shapes that no method tells apart well, so that predictions depend on the folds."""
    random = np.random.default_rng(seed)
    return [np.kron(random.random((4, 5)) < 0.7, np.ones((3, 3), bool)) for _ in range(count)]


@pytest.mark.parametrize("method", ["fdg", "combined", "learned"])
def test_evaluation_predicts_as_a_recognizer_fitted_on_the_other_folds(method):
    some, labels = blobs(45), np.arange(45) % 3
    result = evaluate(some, labels, method=method, folds=5, shuffles=2)
    for folds, predictions in zip(result.folds, result.predictions, strict=True):
        assert np.bincount(folds * 3 + labels).tolist() == [3] * 15
        split = PredefinedSplit(folds)
        expected = cross_val_predict(ShapeRecognizer(method), some, labels, cv=split)
        np.testing.assert_array_equal(predictions, expected)
    assert not np.array_equal(*result.folds)
    assert 40 < result.error < 90


@pytest.mark.parametrize("rerank", [False, True])
def test_reading_19_bullseye_counts_a_class_among_twice_its_size(rerank):
    some, labels = blobs(50), np.repeat([0, 1, 2, 3, 4], [3, 7, 10, 10, 20])
    ranked = ShapeIndex("combined", rerank=rerank).add(some, labels).nearest(some, 50)[1]
    sizes = np.bincount(labels)[labels]
    hits = sum(np.sum(labels[ranked[i, : 2 * sizes[i]]] == labels[i]) for i in range(50))
    result = evaluate(some, labels, method="combined", rerank=rerank, folds=None)
    assert result.bullseye == pytest.approx(100 * hits / sizes.sum())
    assert result.bullseye != pytest.approx(100 - result.error)
    assert "leave-one-out" in repr(result)


def test_evaluation_needs_a_class_with_two_shapes():
    with pytest.raises(ParameterError, match="same label"):
        evaluate(MASKS[:3], ["a", "b", "c"])
    with pytest.raises(ParameterError, match="shuffle"):
        evaluate(MASKS, LABELS, folds=None, shuffles=2)


def test_reranking_follows_a_chain_and_keeps_the_first_match():
    points = np.concatenate([np.arange(8), 3.5j + 0.1 * np.arange(8)])  # a chain and a cluster
    reranker = Reranker(nearest(abs(points[:, None] - points), 4)[1])
    query = abs(np.array([[-0.2]]) - points)
    assert nearest(query, 8)[1].max() >= 8
    distances, positions = reranker.nearest(query, 8)
    assert positions[0, 0] == 0
    assert sorted(positions[0]) == list(range(8))
    np.testing.assert_array_equal(distances[0], query[0, positions[0]])
