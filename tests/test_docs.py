import json
import re
import subprocess
import sys
import tomllib
from html import unescape
from pathlib import Path
from types import SimpleNamespace

import nbformat
import numpy as np
import pytest
from nbclient import NotebookClient

from erasure import LEACE, Eraser, MeanProjection, Scrubber, load
from erasure.cli import main
from erasure.demos import DEMOS
from erasure.io import read as readers
from erasure.methods.registry import METHODS
from erasure.utils.files import app_folder

PAGES = [app_folder() / "README.md", *sorted((app_folder() / "docs").glob("*.md"))]


def examples(page, language="python"):
    return re.findall(rf"```{language}\n(.*?)```", (app_folder() / page).read_text("utf-8"), re.S)


def executed(example, **names):
    exec(example, names)
    return SimpleNamespace(**names)


def erasure(arguments):
    with pytest.raises(SystemExit) as ended:
        main(arguments.split())
    return ended.value.code


@pytest.fixture(autouse=True)
def _in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


*IN_ONE_PROCESS, ON_A_CLUSTER = examples("README.md") + examples("docs/library.md")


@pytest.mark.parametrize("example", IN_ONE_PROCESS, ids=len)
def test_the_library_examples_save_an_eraser(example):
    executed(example)
    assert Eraser.load("site.safetensors").rank == 2


@pytest.mark.slow
def test_two_dask_workers_give_the_eraser_of_one_fit(reviews):
    Path("reviews").mkdir()
    rows = reviews.columns[["site"]].assign(vector=list(reviews.vectors))
    for start in range(0, len(rows), 700):  # some files lack a class
        rows[start : start + 700].to_parquet(f"reviews/{start}.parquet")
    Path("fit.py").write_text(ON_A_CLUSTER)
    subprocess.run([sys.executable, "fit.py"], check=True, timeout=120)
    whole = LEACE().fit(reviews.vectors.astype(float), reviews.columns["site"]).eraser_
    np.testing.assert_allclose(
        Eraser.load("site.safetensors")(reviews.vectors), whole(reviews.vectors), atol=1e-5
    )


def test_the_tutorial_leads_to_a_model_that_erases(model_folder, capsys):
    make_table, use_model = examples("docs/tutorial.md")
    executed(make_table)
    for command in examples("docs/tutorial.md", "sh"):
        assert erasure(command.removeprefix("erasure ")) == 0
    (verdict,) = examples("docs/tutorial.md", "text")
    assert capsys.readouterr().out.startswith(verdict.strip())
    vectors, eraser = executed(use_model).vectors, Eraser.load("run/eraser.safetensors")
    np.testing.assert_allclose(eraser(vectors), vectors, atol=1e-5)
    task = json.loads(Path("run/audit.json").read_text("utf-8"))["task"]
    assert task["after"] > task["before"] - 0.02


def test_the_version_is_the_projects(capsys):
    project = tomllib.loads((app_folder() / "pyproject.toml").read_text("utf-8"))["project"]
    assert (erasure("--version"), capsys.readouterr().out) == (
        0,
        f"Erasure Lab {project['version']}\n",
    )


def test_the_example_for_models_saves_a_scrubber(language_model):
    (example,) = examples("docs/models.md")
    assert executed(example).ids.shape == (1, 8)
    assert len(Scrubber.load("gender.safetensors").erasers) == 6


def test_the_readme_command_runs(capsys):
    (line,) = re.findall(r"`erasure (run .*?)`", PAGES[0].read_text("utf-8"))
    assert erasure(line) == 0
    assert "“site” is reduced, not gone" in capsys.readouterr().out


def test_the_array_recipes_load():
    import torch
    from safetensors.torch import save_file

    X, genders = np.eye(4), ["f", "m"] * 2
    given = {"X": X, "tensor": torch.tensor(X), "y": torch.arange(4), "genders": genders}
    (recipes,) = examples("docs/formats.md")
    executed(recipes, np=np, torch=torch, json=json, save_file=save_file, **given)
    for name in ("d.npz", "d.pt", "d.safetensors"):
        assert load(name).columns["gender"].tolist() == genders


def test_a_method_a_format_and_a_demo_are_added_as_described(monkeypatch, file):
    method, form, demo = map(executed, examples("docs/architecture.md"))
    monkeypatch.setitem(sys.modules, "erasure.methods.mean_gap", method)
    monkeypatch.setitem(METHODS, method.INFO.name, method.INFO)
    monkeypatch.setitem(DEMOS, demo.DIGITS.name, demo.DIGITS)
    monkeypatch.setattr(readers, "_BINARY", (*readers._BINARY, form.EIGHTS))

    assert erasure("run demo:digits --concept odd --method mean-gap --out out") == 0
    assert Eraser.load("out/eraser.safetensors").metadata["method"] == "mean-gap"
    data = load("demo:digits")
    ours, usual = (
        m().fit(data.vectors, data.columns["odd"]) for m in (method.MeanGap, MeanProjection)
    )
    np.testing.assert_allclose(ours.eraser_.matrix, usual.eraser_.matrix)
    rows = np.arange(16, dtype="<f4").reshape(2, 8)
    np.testing.assert_array_equal(load(file(b"8888" + rows.tobytes(), "x.eights")).vectors, rows)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for name, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
        target = page.parent / name if name else page
        assert target.exists(), name
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text("utf-8").lower(), re.M)
            assert anchor in [re.sub(r"[^\w -]", "", h).replace(" ", "-") for h in headings]


@pytest.mark.slow
def test_the_notebook_runs_and_its_reports_draw_themselves():
    notebook = nbformat.read(app_folder() / "docs" / "audit.ipynb", as_version=4)
    NotebookClient(notebook).execute()
    first, _, second = (cell.outputs[-1].data["text/html"] for cell in notebook.cells[1::2])
    for shown in (first, second):
        assert ("“site” is" in shown, '<img src="data:image/svg+xml' in shown) == (True, True)
        assert not re.search("<script|https?:", shown)


@pytest.mark.usefixtures("small_probes")
def test_the_audits_example_runs():
    (example,) = examples("docs/audit.md")
    assert executed(example).report.verdict in unescape(Path("report.html").read_text("utf-8"))


def test_every_warning_is_in_the_manual():
    source = "".join(path.read_text("utf-8") for path in (app_folder() / "erasure").rglob("*.py"))
    constants = dict(re.findall(r'^([A-Z_]+) = "([a-z-]+)"', source, re.M))
    raised = re.findall(r'(?:AuditWarning|or_within)\(\s*(?:"([a-z-]+)"|([A-Z_]+),)', source)
    codes = {code or constants[name] for code, name in raised}
    rows = (app_folder() / "docs" / "audit.md").read_text("utf-8").partition("## Warnings")[2]
    listed = re.findall(r"`([a-z-]+)`", " ".join(re.findall(r"^\| (`.*?) \|", rows, re.M)))
    codes |= set(re.findall(r'"[a-z-]+" if \w+ else "([a-z]+-leak)"', source))
    assert codes == set(listed)
