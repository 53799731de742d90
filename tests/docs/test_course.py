"""The lessons run, their solutions pass, and the grader explains the usual slips."""

import inspect
import json
import re
import runpy
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

import selfsim
from selfsim.course import grade
from selfsim.course.exercises import EXERCISES
from selfsim_reference.similarity.fitting import err

FOLDER = Path(__file__).parents[2] / "lessons"
LESSONS = sorted(FOLDER.glob("[0-9]*.py"))
SOLVED = runpy.run_path(str(FOLDER / "solutions.py"))


def named(name, function):
    function.__name__ = name
    return function


@pytest.mark.parametrize("lesson", LESSONS, ids=lambda lesson: lesson.stem)
def test_a_lesson_runs_draws_and_sets_its_exercise(lesson, capsys, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    names = runpy.run_path(str(lesson), run_name="__main__")
    solution = SOLVED["SOLUTIONS"][int(lesson.name[0]) - 1]

    assert f"{solution.__name__} is not written yet" in capsys.readouterr().out
    assert inspect.signature(names[solution.__name__]) == inspect.signature(solution)
    with Image.open(f"lesson-{lesson.name[0]}.png") as picture:
        assert picture.width >= 800


def test_every_lesson_goes_from_a_question_to_its_answer_and_is_listed():
    assert len(LESSONS) == len(EXERCISES)
    for lesson in LESSONS:
        sections = re.findall(r"(?m)^# ## (.*)", lesson.read_text(encoding="utf-8"))
        assert sections[:3] == ["The question", "The equations", "By hand"]
        assert sections[-2:] == ["Your turn", "The answer"]
        assert f"(../lessons/{lesson.name})" in (FOLDER / "../docs/lessons.md").read_text("utf-8")


@pytest.mark.parametrize("name", EXERCISES)
def test_a_solution_passes_and_zeros_do_not(name):
    verdict = grade(SOLVED[name])
    assert verdict, verdict
    assert not grade(named(name, lambda *inputs: 0 * np.array(SOLVED[name](*inputs))))


def one_direction(A, B):
    return max(np.hypot(*(B - x).T).min() for x in A)


def with_overlap(side, i, j, k, stage):
    return np.arange(0, (side - side // 2**j + 1) ** 2, 2 ** (5 - stage))


@pytest.mark.parametrize(
    ("name", "slip", "says"),
    [
        ("similarity_error", lambda R, D: SOLVED["similarity_error"](R, D) / R.size, "second time"),
        ("similarity_error", lambda R, D: None, "return statement"),
        ("similarity_error", lambda R, D: np.nan, "divided by zero"),
        ("similarity_error", lambda R, D: "two", "should return a number"),
        ("similarity_error", lambda R, D: R[9], "raised IndexError in line"),
        ("feature", lambda image, i, j: SOLVED["feature"](image, i, j) * 4**i, "their mean"),
        ("pfams_pool", with_overlap, "overlap"),
        ("hausdorff_distance", one_direction, "both directions"),
        ("dependence_graph", lambda *inputs: SOLVED["dependence_graph"](*inputs).T, "Entry"),
        ("lower_bounds", lambda R, domains: err(R, domains), "errors themselves"),
        ("encoder", lambda image, size: SOLVED["encoder"](image, 4), "case 4"),
        ("lower_bounds", lambda R, domains: np.full(len(domains), 1e3), "could be discarded"),
    ],
)
def test_the_grader_says_what_is_wrong(name, slip, says):
    verdict = grade(named(name, slip))
    assert not verdict
    assert says in " ".join(verdict.message.split())


def test_the_grader_lists_its_exercises_for_an_unknown_name():
    with pytest.raises(selfsim.ParameterError, match="similarity_error"):
        grade(len)


def test_notebooks_are_written_once_and_then_left_alone(tmp_path):
    write_notebooks = runpy.run_path(str(FOLDER / "notebooks.py"))["write_notebooks"]
    write_notebooks(tmp_path)
    first, *others = sorted(tmp_path.iterdir())
    assert len(others) == len(LESSONS) - 1
    assert json.loads(first.read_text("utf-8"))["cells"][0]["cell_type"] == "markdown"

    first.write_text("my work")
    write_notebooks(tmp_path)
    assert first.read_text() == "my work"
