"""Every example in the README, the manual and the notebooks runs as written.

A `text` block is what the block above it prints; `...` in it stands for anything.
"""

import ast
import doctest
import inspect
import io
import re
import shlex
import shutil
from contextlib import redirect_stdout
from pathlib import Path
from string import Template

import nbformat
import pytest

import csloss
from csloss.cli import main
from csloss.policy.live import Live

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
NOTEBOOKS = sorted(ROOT.glob("notebooks/*.ipynb"))
BLOCK = re.compile(r"^```(python|sh|toml|yaml|text)\n(.*?)^```$", re.DOTALL | re.MULTILINE)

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
        else:
            print(output.getvalue())


def shows(expected, printed):
    flags = doctest.ELLIPSIS | doctest.NORMALIZE_WHITESPACE
    return doctest.OutputChecker().check_output(expected, printed, flags)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_page(page, tmp_path, monkeypatch, capsys):
    text, names = page.read_text(encoding="utf-8"), {"__name__": "example"}
    shutil.copytree(ROOT / "configs", tmp_path / "configs")
    monkeypatch.chdir(tmp_path)
    for language, code in BLOCK.findall(text):
        printed = capsys.readouterr().out
        if language == "text":
            assert shows(code, printed), printed
        elif named := re.match(r"# (\S+\.\w+)\n", code):
            Path(named[1]).write_text(code)
        elif language == "python":
            exec(compile(code, page.name, "exec"), names)
        elif language == "sh":
            run_shell(code, names)


def anchors(page):
    prose = BLOCK.sub("", page.read_text(encoding="utf-8"))
    headings = re.findall(r"^#+ (.*)", prose, re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}


def test_every_link_leads_to_a_file_and_its_heading():
    for page in PAGES:
        prose = BLOCK.sub("", page.read_text(encoding="utf-8"))
        for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", prose):
            target = page.parent / path if path else page
            assert target.exists(), (page.name, path)
            assert not anchor or anchor in anchors(target), (page.name, path, anchor)


def test_the_api_page_has_every_name_with_its_real_arguments_and_defaults():
    rows = [
        line.split("|")[1]
        for line in (ROOT / "docs/api.md").read_text().splitlines()
        if line.startswith("| `")
    ]
    listed = re.findall(r"`(?:(policy|live)\.)?(\w+)(?:\((.*?)\))?`", " ".join(rows))
    assert {name for _, name, _ in listed} >= set(csloss.__all__)
    owners = {"": csloss, "policy": csloss.Policy, "live": Live}
    for owner, name, arguments in (entry for entry in listed if entry[2]):
        real = dict(inspect.signature(getattr(owners[owner], name)).parameters)
        real.pop("self", None)
        arguments = arguments.replace("COSTS", "cost_fn, cost_fp, cost_tp, cost_tn")
        shown = dict(re.findall(r"(\w+)(?:=([^,]+))?", arguments))
        assert list(shown) == [word for word in real if word in shown or "..." not in arguments]
        for word, default in shown.items():
            assert not default or ast.literal_eval(default) == real[word].default, (name, word)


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
