"""Every example in the README, the manual and the notebooks runs as written."""

import io
import re
import shlex
import shutil
from contextlib import redirect_stdout
from pathlib import Path
from string import Template

import nbformat
import pytest

from csloss.cli import main

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
NOTEBOOKS = sorted(ROOT.glob("notebooks/*.ipynb"))
BLOCK = re.compile(r"^```(python|sh|toml|yaml)\n(.*?)^```$", re.DOTALL | re.MULTILINE)

# Examples show the libraries as users meet them, advice and all.
pytestmark = pytest.mark.filterwarnings("ignore")


def run_shell(text, variables):
    """`csloss` commands, in this process to save its start-up. `name=$(...)` keeps the output."""
    for line in filter(None, text.replace("\\\n", " ").splitlines()):
        kept = re.fullmatch(r"(\w+)=\$\((.*)\)", line)
        command = Template(kept[2] if kept else line).substitute(variables)
        program, *args = shlex.split(command, comments=True)
        assert program == "csloss", f"this needs a console block: {line}"
        with redirect_stdout(io.StringIO()) as output:
            try:
                main(args)
            except SystemExit as ended:
                assert not ended.code, line
        if kept:
            variables[kept[1]] = output.getvalue().strip()


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_page(page, tmp_path, monkeypatch):
    text, names = page.read_text(encoding="utf-8"), {"__name__": "example"}
    for link in re.findall(r"\]\((?!http)([^)#]+)", text):
        assert (page.parent / link).exists(), link
    shutil.copytree(ROOT / "configs", tmp_path / "configs")
    monkeypatch.chdir(tmp_path)
    for language, code in BLOCK.findall(text):
        if named := re.match(r"# (\S+\.\w+)\n", code):
            Path(named[1]).write_text(code)
        elif language == "python":
            exec(compile(code, page.name, "exec"), names)
        elif language == "sh":
            run_shell(code, names)


@pytest.mark.parametrize("path", NOTEBOOKS, ids=lambda path: path.name)
def test_notebook(path, monkeypatch):
    notebook, names = nbformat.read(path, as_version=4), {"__name__": "example"}
    nbformat.validate(notebook)
    monkeypatch.chdir(path.parent)
    monkeypatch.setenv("MPLBACKEND", "agg")
    cells = [cell.source for cell in notebook.cells if cell.cell_type == "code"]
    assert cells
    for code in cells:
        exec(compile(code, path.name, "exec"), names)
