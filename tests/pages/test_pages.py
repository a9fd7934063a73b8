import ast
import re
import subprocess
import sys

import numpy as np
import pytest

from benchmarks.app import repeated_work
from erasure.cli.app import streamlit_command
from erasure.display.glossary import TERMS
from erasure.eraser.base import described, to_bytes
from erasure.io.files import InputFile
from erasure.methods.registry import IN_ORDER, METHODS
from erasure.request.request import Request
from erasure.utils.files import DATA_VARIABLE, OPTIONS_VARIABLE, app_folder
from tests import oracles
from tests.pages.wandering import FILES, eraser_file, saved_eraser

FIRST_PAINT = """
import sys
from streamlit.testing.v1 import AppTest
from pages._ui.jobs import Job

Job.start = lambda job, *given: job  # so that nothing loads behind the picture
app = AppTest.from_file("app.py", default_timeout=60).run()
print([error.value for error in app.exception], app.button(key="run").label)
print(sorted({"torch", "sklearn"} & set(sys.modules)))
"""


def test_the_first_picture_needs_neither_torch_nor_scikit_learn():
    printed = subprocess.check_output(
        [sys.executable, "-c", FIRST_PAINT], cwd=app_folder(), text=True
    )
    assert printed.splitlines() == ["[] Erase", "[]"]


@pytest.mark.parametrize(
    "page", sorted(path.stem for path in (app_folder() / "pages").glob("[a-z]*.py"))
)
def test_every_page_opens(new_tab, page):
    tab = new_tab(page, "" if page in ("glossary", "learn", "playground") else "demo=tense")
    has_playground = any("playground" in node.proto.id for node in tab.app.get("bidi_component"))
    assert tab.said("headline") or tab.app.subheader or has_playground
    assert tab.said("error") == []


def test_the_glossary_explains_every_term_where_the_other_pages_link_to_it(new_tab):
    tab = new_tab("erase", "demo=tense&method=leace&erased=1")
    shown = "".join(node.proto.body for node in tab.app.get("html"))
    linked = set(re.findall(r'href="glossary#([^"]+)"', shown))
    headings = tab.go("glossary").app.subheader
    assert [heading.value for heading in headings] == [term.name for term in TERMS]
    assert [text.value for text in tab.app.markdown] == [term.meaning for term in TERMS]
    assert linked
    assert linked <= {heading.anchor for heading in headings}


@pytest.mark.slow
@pytest.mark.parametrize("method", IN_ORDER)
def test_every_method_runs_on_the_erase_page(method, new_tab, tmp_path, monkeypatch):
    X, y = oracles.blobs(1000, 6)
    np.savez(tmp_path / "d.npz", vectors=X, y=y, t=X[:, 0], pair=np.arange(1000) // 2)
    monkeypatch.setenv(DATA_VARIABLE, str(tmp_path / "d.npz"))
    tab = new_tab().set("Method", method)
    if needs := METHODS[method].needs:
        tab.set(*{"task": ("Task to keep", "t"), "pairs": ("Pairs", "pair")}[needs])
    assert tab.press("Erase").said("error") == []
    eraser = tab.result().fit.eraser
    assert (eraser.metadata["method"], tab.app.metric[0].value) == (method, f"{eraser.rank} of 6")


@pytest.mark.parametrize(
    ("flags", "allowed"),
    [
        (streamlit_command("127.0.0.1", None, browser=False, share=False)[-1:], True),
        (streamlit_command("127.0.0.1", None, browser=False, share=True)[-1:], False),
        ([], False),
    ],
    ids=["erasure app", "--share", "streamlit run"],
)
def test_paths_and_other_models_need_plain_erasure_app(flags, allowed, new_tab, file, monkeypatch):
    monkeypatch.setattr(sys, "argv", ["app.py", *flags])
    tab = new_tab("data")
    assert any("Path" in box.label for box in tab.app.text_input) == allowed

    # The page offers neither, and the reading itself refuses both.
    model = {"encoder": str(file("", "not-a-model").parent)}
    texts = InputFile("t.csv", b"text\nA cat.\n")
    for request in (Request(InputFile(str(file("1.5,2\n3,4.5\n")))), Request(texts, model)):
        tab.state.read(request)
        job = tab.state.loading_job
        tab.run()
        assert (job.reading is not None, bool(job.error) or allowed) == (
            allowed,
            True,
        )  # it began to read


def test_a_visitor_gets_no_more_of_the_owners_file_than_the_app_was_started_on(
    new_tab, file, monkeypatch
):
    monkeypatch.setenv(DATA_VARIABLE, str(file(FILES["words.npz"], "words.npz")))
    monkeypatch.setenv(OPTIONS_VARIABLE, '{"first": 200}')
    tab = new_tab()
    link = tab.query
    assert "on your own computer" in tab.go("erase", link.replace("=200", "=900")).text
    assert tab.state.size == "200 rows, 64 dimensions"
    tab.go("audit", f"{link}&after={tab.state.request.data.tag}&audited=1")
    assert "nothing to audit" in tab.said("error")[0]
    assert tab.go("erase", f"{link}&read.leave_out=3").state.size == "199 rows, 64 dimensions"


@pytest.mark.slow
def test_a_change_of_colour_axes_or_page_repeats_no_work():
    assert repeated_work() == {"fits": 0, "probes": 0, "reads": 0}


@pytest.mark.usefixtures("model_folder")
@pytest.mark.parametrize("share", [False, True])
def test_only_a_private_server_caches_encodings(share, new_tab, tmp_path, monkeypatch):
    flags = streamlit_command("127.0.0.1", None, browser=False, share=share)[-1:]
    monkeypatch.setattr(sys, "argv", ["app.py", *flags])
    monkeypatch.setenv("ERASURE_CACHE", str(tmp_path))
    rows = "".join(f"This is page number {n} of a diary.,{'ab'[n % 2]}\n" for n in range(20))
    tab = new_tab("data").upload({"t.csv": f"text,label\n{rows}".encode()}).press("Encode")
    assert tab.state.data.vectors.shape == (20, 384)
    assert [path.name for path in tmp_path.iterdir()] == ([] if share else ["vectors.sqlite"])


def test_a_task_that_becomes_the_concept_is_no_longer_kept(new_tab):
    tab = new_tab("erase", "demo=reviews")
    assert tab.widget("Task to keep").value == "sentiment"
    assert tab.set("Concept to erase", ["sentiment"]).widget("Task to keep").value == ""


def test_a_saved_eraser_is_what_fairness_measures_until_a_method_is_chosen(tab):
    tab.upload({"words.npz": FILES["words.npz"]})
    verdict = (
        tab.go("export")
        .upload(eraser_file(), "Eraser")
        .press("Apply and audit")
        .said("headline")[0]
    )
    assert "“a” is not erased" in verdict
    tab.go("fairness").set("Task to keep", "b").press("Measure")
    assert verdict in tab.text
    assert "Each prediction comes from a classifier that never saw" in tab.text
    assert "--eraser mine.safetensors" in tab.go("export").app.code[-1].value
    tab.go("erase").set("Method", "leace").go("fairness")
    assert "eraser from mine.safetensors to none" in tab.said("mark")[0]
    assert re.search("LEACE.* · data: words.npz", tab.press("Run it again").text)
    assert "Each prediction comes from an eraser and a classifier" in tab.text


@pytest.mark.parametrize(("named", "chosen"), [("b", "b"), ("elsewhere", "a")])
def test_a_saved_eraser_is_audited_on_the_concept_that_it_names(tab, named, chosen):
    file = {"e.safetensors": to_bytes(described(saved_eraser(), {"concepts": [named]}))}
    tab.upload({"words.npz": FILES["words.npz"]}).go("export").upload(file, "Eraser")
    assert tab.widget("Concept to erase").value == ["a"]  # uploading alone changes nothing
    assert tab.press("Apply and audit").said("headline")[0].count(f"“{chosen}”") == 1


def test_an_eraser_that_does_not_fit_changes_nothing(new_tab):
    tab = new_tab("export", "demo=tense&method=random&erased=1")
    before = tab.query
    tab.upload(eraser_file(), "Eraser").press("Apply and audit")
    assert ("64 dimensions" in tab.said("error")[0], tab.query) == (True, before)


def test_the_matrix_of_attributes_is_marked_on_its_own(tab):
    tab.upload({"faces.npz": FILES["faces.npz"]}).go("images").press("Erase")
    old = tab.set("View", "Every attribute").press("Erase each").charts()["matrix"]
    tab.set("Method", "random").press("Erase")
    assert (tab.charts()["matrix"], len(tab.said("mark"))) == (old, 1)
    assert (tab.press("Run it again").charts()["matrix"] != old, tab.said("mark")) == (True, [])


def test_words_that_change_under_one_name_are_marked(new_tab):
    tab = new_tab("words", "demo=tense&pair=walk,walked&per_side=100&method=leace&erased=1")
    assert tab.set("Words per side", 80).said("mark") == [
        "This result is out of date. The controls have changed: per side from 100 to 80."
    ]
    assert tab.set("Words per side", 100).said("mark") == []
    assert (
        "concept from walk - walked to tense"
        in tab.set("Get the concept's labels from", "Column").text
    )


def test_drawing_the_faces_again_keeps_the_controls_and_the_address(new_tab):
    tab = (
        new_tab("images", "concept=hat&method=leace")
        .set("How strongly", 0.5)
        .press("Draw them again")
    )
    assert tab.query == "demo=faces&read.together=smile,glasses,0.5&method=leace&concept=hat"
    assert tab.widget("How strongly").value == 0.5


def test_lessons_keep_their_settings(new_tab):
    tab = new_tab("learn", "chapter=7&present=true").set("Case", "Task").go("data").go("learn")
    assert tab.query == "chapter=7&present=true&case=task"
    assert tab.press("Back").press("Next").widget("Case").value == "Task"


def test_no_message_that_a_page_can_show_names_a_flag():
    only_for_commands = {"errors.py", "files.py"}
    for path in (app_folder() / "erasure").rglob("*.py"):
        if "cli" in path.parts or path.name in only_for_commands:
            continue
        tree = ast.parse(path.read_text("utf-8"))
        inner = {id(n.value) for n in ast.walk(tree) if isinstance(n, ast.Expr)}
        inner |= {id(v) for n in ast.walk(tree) if isinstance(n, ast.JoinedStr) for v in n.values}
        for node in ast.walk(tree):
            if isinstance(node, ast.JoinedStr | ast.Constant) and id(node) not in inner:
                parts = getattr(node, "values", [node])
                message = "".join(
                    str(p.value) if isinstance(p, ast.Constant) else "x" for p in parts
                )
                assert not re.search(r"[ (]--[a-z]", message), (path, message)
