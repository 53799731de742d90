"""MkDocs hooks. They add the README, the executed lessons and the docstrings to the manual."""

import html
import re
import tempfile
from functools import cache
from pathlib import Path
from types import ModuleType

import jupytext
from latex2mathml.converter import convert
from mkdocs.structure.files import File
from nbconvert import MarkdownExporter
from nbconvert.preprocessors import ExecutePreprocessor

import selfsim

ROOT = Path(__file__).parents[1]
LESSONS = {f"lessons/{path.stem}.md": path for path in sorted(ROOT.glob("lessons/[0-9]*.py"))}
PACKAGES = {"docstrings/selfsim.md": selfsim} | {
    f"docstrings/{name}.md": getattr(selfsim, name)
    for name in selfsim.__all__
    if isinstance(getattr(selfsim, name), ModuleType)
}
OUTSIDE = re.compile(r"\]\(\.\./((?:lessons|examples|tests)/[\w./-]+)\)")
"""A link from a page to a file of the repository."""


def on_config(config):
    generated = {"Lessons": list(LESSONS), "Docstrings": list(PACKAGES)}
    for section in config.nav[1:]:
        for entry in next(iter(section.values())):
            if isinstance(entry, dict):
                entry.update({title: generated[title] for title in entry})


def on_files(files, config):
    readme = (ROOT / "README.md").read_text("utf-8").replace("](docs/", "](")
    contents = {
        "index.md": readme.replace("](CHANGELOG.md", "](changelog.md"),
        "changelog.md": (ROOT / "CHANGELOG.md").read_text("utf-8"),
    }
    linked = {
        name
        for page in files.documentation_pages()
        for name in OUTSIDE.findall(page.content_string)
    }
    contents |= {name: (ROOT / name).read_bytes() for name in ("LICENSE", "CITATION.cff", *linked)}
    contents |= {page: docstrings(package) for page, package in PACKAGES.items()}
    for page, lesson in LESSONS.items():
        contents |= executed(page, lesson.read_text("utf-8"))
    for name, content in contents.items():
        files.append(File.generated(config, name, content=content))


def docstrings(package):
    """A page that asks mkdocstrings for each public function and class of a package."""
    members = [getattr(package, name) for name in package.__all__]
    entries = [
        f"::: {member.__module__}.{member.__name__}\n    options: {{show_root_full_path: false}}"
        for member in members
        if getattr(member, "__module__", "").startswith("selfsim") and hasattr(member, "__name__")
        if package is selfsim or member.__name__ not in selfsim.__all__
    ]
    return "\n\n".join([f"# {package.__name__}", package.__doc__.splitlines()[0], *entries])


@cache
def executed(page, script):
    """The lesson as Markdown with its outputs, and its pictures."""
    notebook = jupytext.reads(script, "py:percent")
    with tempfile.TemporaryDirectory() as folder:
        runner = ExecutePreprocessor(timeout=600, extra_arguments=["--log-level=ERROR"])
        runner.preprocess(notebook, {"metadata": {"path": folder}})
    for cell in notebook.cells:
        if cell.cell_type == "code":  # the notice of compiling is no part of a lesson
            cell.outputs = [each for each in cell.outputs if each.get("name") != "stderr"]
    text, found = MarkdownExporter().from_notebook_node(notebook, {"unique_key": Path(page).stem})
    return {page: text} | {f"lessons/{name}": data for name, data in found["outputs"].items()}


def on_page_markdown(markdown, page, config, files):
    def inside(link):
        lesson = link[1].replace(".py", ".md")
        return f"]({lesson if lesson in LESSONS else link[1]})"

    return OUTSIDE.sub(inside, markdown)


def on_page_content(content, page, config, files):
    """Mathematics becomes MathML, which browsers draw with no script and no network."""

    def mathml(found):
        return convert(html.unescape(found[2]), display="block" if found[1] == "div" else "inline")

    pattern = r'(?s)<(div|span) class="arithmatex">\\[(\[](.*?)\\[)\]]</\1>'
    return re.sub(pattern, mathml, content)
