import subprocess
import sys
import time

import numpy as np
import pytest
from streamlit.testing.v1 import AppTest

from benchmarks.app import repeated_work
from erasure.cli.app import streamlit_command
from erasure.io.encoders.catalogue import TextEncoder
from erasure.io.load import InputFile
from erasure.methods.registry import METHODS
from erasure.utils.files import DATA_VARIABLE, app_folder
from pages._ui.session import erase_job
from tests import oracles

FIRST_PAINT = """
import sys, threading
from streamlit.testing.v1 import AppTest
from pages._ui.session import jobs

jobs.warm_up_soon = threading.Thread  # never started, so nothing loads behind the picture
app = AppTest.from_file("app.py", default_timeout=60).run()
print([error.value for error in app.exception], [button.label for button in app.button])
print(sorted({"torch", "sklearn"} & set(sys.modules)))
"""


def test_the_first_picture_needs_neither_torch_nor_scikit_learn():
    printed = subprocess.check_output(
        [sys.executable, "-c", FIRST_PAINT], cwd=app_folder(), text=True
    )
    assert printed.splitlines() == ["[] ['Erase']", "[]"]


@pytest.mark.parametrize("method", METHODS)
def test_every_method_runs_on_the_erase_page(method, tmp_path, monkeypatch):
    X, y = oracles.blobs(1000, 6)
    np.savez(tmp_path / "d.npz", vectors=X, y=y, task=X[:, 0], pair=np.arange(1000) // 2)
    monkeypatch.setenv(DATA_VARIABLE, str(tmp_path / "d.npz"))
    monkeypatch.setattr(erase_job, "_WATCHED_ROUND_SECONDS", 0.01)
    app = AppTest.from_file(str(app_folder() / "app.py"), default_timeout=60).run()

    def choose(label, value):
        next(box for box in app.selectbox if box.label == label).set_value(value).run()

    choose("Method", method)
    if needs := METHODS[method].needs:
        choose(*{"task": ("Task to keep", "task"), "pairs": ("Pairs", "pair")}[needs])
    workspace = app.session_state["session"].workspaces[-1]
    next(button for button in app.button if button.label == "Erase").click().run()
    for _ in range(600):
        if workspace.running("erase"):
            time.sleep(0.1)
    app.run()
    assert (workspace.jobs["erase"].error, list(app.exception)) == (None, [])
    assert workspace.outcome.result.fit.eraser.metadata["method"] == method
    assert app.metric[0].value == f"{workspace.outcome.result.fit.eraser.rank} of 6"


@pytest.mark.parametrize(
    ("flags", "allowed"),
    [
        (streamlit_command("127.0.0.1", None, browser=False, share=False)[-1:], True),
        (streamlit_command("127.0.0.1", None, browser=False, share=True)[-1:], False),
        ([], False),
    ],
    ids=["erasure app", "--share", "streamlit run"],
)
def test_paths_and_other_models_need_plain_erasure_app(flags, allowed, file, monkeypatch):
    monkeypatch.setattr(sys, "argv", ["app.py", *flags])
    app = AppTest.from_file(str(app_folder() / "app.py"), default_timeout=60).run()
    app.switch_page("pages/data.py").run()
    assert any("Path" in box.label for box in app.text_input) == allowed

    # The page offers neither, and the reading itself refuses both.
    user_files = app.session_state["session"].user_files
    user_files.encoder = TextEncoder(str(file("", "not-a-model").parent))
    for brought in (InputFile(str(file("1.5,2\n3,4.5\n"))), InputFile("t.csv", b"text\nA cat.\n")):
        user_files.data = brought
        user_files.start(encode=True)
        while user_files.busy:
            time.sleep(0.05)
        assert ("on your own computer" not in (user_files.job.error or "")) == allowed


def test_a_change_of_colour_axes_or_page_repeats_no_work():
    assert repeated_work() == {"fits": 0, "probes": 0, "reads": 0}


@pytest.mark.usefixtures("model_folder")
@pytest.mark.parametrize("share", [False, True])
def test_only_a_private_server_caches_encodings(share, tmp_path, monkeypatch):
    flags = streamlit_command("127.0.0.1", None, browser=False, share=share)[-1:]
    monkeypatch.setattr(sys, "argv", ["app.py", *flags])
    monkeypatch.setenv("ERASURE_CACHE", str(tmp_path))
    app = AppTest.from_file(str(app_folder() / "app.py"), default_timeout=60).run()
    app.switch_page("pages/data.py").run()
    rows = "".join(f"This is page number {n} of a diary.,{'ab'[n % 2]}\n" for n in range(20))
    user_files = app.session_state["session"].user_files
    user_files.data = InputFile("t.csv", f"text,label\n{rows}".encode())
    user_files.start(encode=True)
    while user_files.busy:
        time.sleep(0.05)
    app.run()
    assert app.session_state["session"].workspaces[-1].data.vectors.shape == (20, 384)
    assert [path.name for path in tmp_path.iterdir()] == ([] if share else ["vectors.sqlite"])


def test_a_task_that_becomes_the_concept_is_no_longer_kept():
    app = AppTest.from_file(str(app_folder() / "app.py"), default_timeout=60).run()
    workspace = app.session_state["session"].workspaces[-1]
    assert workspace.question.task == "sentiment"
    app.multiselect[0].set_value(["sentiment"]).run()
    assert (workspace.question.concepts, workspace.question.task) == (("sentiment",), None)
    assert not app.exception
