"""Open the lessons as notebooks: python lessons/notebooks.py [FOLDER] [JUPYTER OPTIONS].

A notebook that is already in the folder holds your work, and is left as it is.
"""

import sys
from pathlib import Path

import jupytext

LESSONS = Path(__file__).parent
KERNEL = {"name": "python3", "display_name": "Python 3", "language": "python"}


def write_notebooks(folder):
    folder.mkdir(parents=True, exist_ok=True)
    for lesson in LESSONS.glob("[0-9]*.py"):
        target = folder / f"{lesson.stem}.ipynb"
        if not target.exists():
            notebook = jupytext.read(lesson)
            notebook.metadata = {"kernelspec": KERNEL}
            jupytext.write(notebook, target)


if __name__ == "__main__":
    from notebook.app import main as open_notebooks

    options = sys.argv[1:]
    named = options and not options[0].startswith("-")
    folder = Path(options.pop(0)) if named else LESSONS / "notebooks"
    write_notebooks(folder)
    open_notebooks([str(folder), *options])
