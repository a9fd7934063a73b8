import re
import sys
from dataclasses import replace

import numpy as np
import pandas as pd
import psutil
from playwright.sync_api import expect

from benchmarks.serving import serving
from erasure import load
from erasure.display.text.verdict import verdicts
from erasure.experiment.question import first_question
from erasure.experiment.run import Experiment
from erasure.experiment.source import MethodChoice
from erasure.utils.files import app_folder
from tests import oracles
from tests.browser import driving as user
from tests.browser import playing


def test_an_upload_runs_and_bad_input_loses_nothing(page, url, tmp_path):
    X, y = oracles.blobs(1000)
    name = "![x](x.png) <b>y</b>"
    table = pd.DataFrame(X).add_prefix("dim_").assign(**{name: y, "constant": "a"})
    table.to_csv(tmp_path / "mine.csv", index=False, sep=";", decimal=",")
    np.save(tmp_path / "nan.npy", X * np.nan)
    (tmp_path / "short.csv").write_text("label\na\nb\na\n")

    page.add_init_script(playing.KEEP_TIMERS)
    page.goto(f"{url}/data")
    user.upload(page, tmp_path / "mine.csv")
    expect(page.get_by_text("mine.csv: 1,000 rows, 12 dimensions")).to_be_visible()
    user.press(page, "Go and erase")
    playing.step_and_stop(page)
    user.pick(page, "Watch")
    playing.watch_to_the_end(page, name)
    verdict = user.headline(page).inner_text()
    error = page.locator(".lab-error")

    user.set_rank(page, 12)
    user.press(page, "Erase")
    expect(error).to_contain_text("from 1 to 11")
    user.choose(page, "Concept to erase", "constant")
    user.press(page, "Erase")
    expect(error).to_contain_text("only one class")

    user.go_to(page, "Data")
    user.upload(page, tmp_path / "nan.npy")
    expect(error).to_contain_text("NaN")
    user.upload(page, [tmp_path / "mine.csv", tmp_path / "short.csv"])
    expect(error).to_contain_text("1,000 vectors, but short.csv has 3 rows")
    user.go_to(page, "Erase")
    expect(user.headline(page)).to_have_text(verdict)
    page.reload()
    expect(user.headline(page)).to_have_text(verdict)
    expect(page.get_by_text("This result is out of date")).to_be_visible()


def test_plain_streamlit_is_private_and_follows_a_deep_link_when_cold(page, tmp_path):
    command = [
        sys.executable,
        "-m",
        "streamlit",
        "run",
        app_folder() / "app.py",
        "--server.headless=true",
    ]
    with serving([*command, "--server.port"], tmp_path) as (url, pid):
        page.goto(f"{url}/erase?demo=tense&method=inlp&rank=2&seed=7&erased=1")
        data = load("demo:tense")
        expected = Experiment(data, replace(first_question(data.name, data.columns), seed=7)).run(
            MethodChoice("inlp", 2)
        )
        expect(user.headline(page)).to_have_text(verdicts(expected)[0])
        expect(page.get_by_role("link", name="Compare")).to_be_visible()
        user.set_rank(page, 3)
        expect(page).to_have_url(re.compile(r"method=inlp&rank=3&seed=7&erased=1&erased.rank=2$"))
        page.go_back()
        expect(page.get_by_role("spinbutton", name="Rank").last).to_have_value("2")
        user.settle(page)
        expect(page.get_by_role("spinbutton", name="Rank")).to_have_value("2")
        expect(page.get_by_text("Page not found")).to_have_count(0)
        sockets = psutil.Process(pid).net_connections()
        assert {s.laddr.ip for s in sockets if s.status == psutil.CONN_LISTEN} == {"127.0.0.1"}
