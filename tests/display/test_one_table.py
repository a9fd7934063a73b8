"""Every view of a result shows the numbers of its one table of scores."""

import json
import re
from html import unescape

import pytest

from erasure import LEACE, audit
from erasure.cli.output import answer_lines
from erasure.demos import DEMOS
from erasure.display.export import tables
from erasure.display.export.comparison import brief_comparison, comparison_table
from erasure.display.export.plot import ExportOptions
from erasure.display.export.record import audited_eraser
from erasure.display.export.run_files import RUN_FILES
from erasure.display.export.summary import summary
from erasure.display.figures.probes import describe_probes
from erasure.display.text.answers import answers, shown_gains
from erasure.display.text.fairness import fairness_verdict
from erasure.display.text.verdict import verdict_text
from erasure.experiment.callbacks import Callbacks
from erasure.experiment.question import first_question
from erasure.experiment.run import Experiment
from erasure.experiment.source import MethodChoice
from erasure.loading import load
from erasure.metrics.measurements import REFITTED, show
from erasure.probes.linear import LinearModel
from erasure.studies.compare import compare
from erasure.studies.fairness import study_fairness
from tests.experiment.test_within_task import linked

DOWNLOADED = ("demo:bios", "demo:glove", "demo:london")
QUICK = ("demo:tense", "demo:shortcut")


@pytest.fixture(
    scope="module",
    params=[
        pytest.param(name, marks=[] if name in QUICK else [pytest.mark.slow])
        for name in DEMOS
        if name not in DOWNLOADED and DEMOS[name].concept
    ],
)
def experiment(request):
    data = load(request.param)
    return Experiment(data, first_question(data.name, data.columns))


@pytest.fixture(scope="module")
def result(experiment):
    return experiment.run(MethodChoice("leace"))


def scores_in(text):
    return re.findall(r"\d+(?:\.\d+)?%|-?\d\.\d\d\b", text)


def pair(row):
    return [row.shown_before, row.shown_after]


def test_the_headline_probes_are_the_best_and_keep_their_own_two_scores(result):
    concept, probes = result.scores.concepts[0], result.audit.concepts[0].probes
    linear = [
        name for name in probes if name in ("same-rows", "fresh-rows", "whitened", "rescaled")
    ]
    assert concept.linear.after.value >= max(concept.probes[name].after.value for name in linear)
    found = summary(result)["concept"]
    change = probes[found["linear_probe"]]
    assert (found["linear_probe"], found["linear_before"], found["linear_after"]) == (
        concept.linear.name,
        change.before.value,
        change.after.value,
    )
    assert found["strongest_after"] >= found["linear_after"]


def test_the_answers_the_terminal_and_the_report_show_the_table(result):
    table, concept = result.scores, result.scores.concepts[0]
    rows = [row for row in (concept.linear, concept.nonlinear, concept.plain) if row]
    expected = [shown for row in rows for shown in pair(row)]
    if table.task:
        expected += pair(table.task.row)
    else:
        expected += ["100%", f"{table.neighbours_kept:.0%}"]
        expected += ["1.00", f"{table.audit.structure_kept:.2f}"]
    gains = shown_gains(concept.main_gains)
    expected += [gain.show(v) for gain in gains for v in (gain.before, gain.after)]
    cards = answers(result)
    assert [
        shown for card in cards for bar in card.bars for shown in (bar.was, bar.now)
    ] == expected
    assert scores_in(" ".join(line for line in answer_lines(cards) if "->" in line)) == expected
    page = unescape(RUN_FILES["report.html"](result, ExportOptions()).decode())
    assert scores_in(" ".join(re.findall(r"</i> <span>(.*?)</span>", page))) == expected


def test_the_verdict_and_the_model_card_quote_the_table(result):
    concept = result.scores.concepts[0]
    linear = concept.linear
    assert scores_in(verdict_text(result))[:4] == [
        *pair(linear),
        linear.shown_chance,
        concept.strongest.shown_after,
    ]
    card = audited_eraser(result).metadata["audit"]
    rows = [linear, concept.nonlinear, concept.plain, result.scores.task and result.scores.task.row]
    assert card["verdict"] == verdict_text(result)
    assert [[entry["Before"], entry["After"]] for entry in card["scores"]] == [
        [show(score.value, row.measure, 1) for score in (row.before, row.after)]
        for row in rows
        if row
    ]


def test_the_json_the_chart_and_the_exported_scores_hold_the_table(result):
    concept = result.scores.concepts[0]
    found = json.loads(RUN_FILES["audit.json"](result, ExportOptions()))
    column = {"accuracy": "{}", "auc": "auc_{}"}[concept.measure]
    exported = result.table[[column.format("before"), column.format("after")]].to_numpy().tolist()
    chart = json.loads(describe_probes(result.scores))["figures"][0]["data"]
    for key in ("linear", "nonlinear"):
        row, entry = getattr(concept, key), found["concept"]["headline"][key]
        values = [row.before.value, row.after.value]
        assert [entry["before"], entry["after"]] == values
        assert pytest.approx(values) in exported
        assert tuple(values) in zip(chart[1]["x"], chart[3]["x"], strict=True)
    for gain in concept.gains:
        assert found["gains"][gain.name]["after"] == gain.after


def test_compare_shows_what_the_run_shows_beside_nothing_erased(experiment, result, monkeypatch):
    # A wide terminal keeps the headings in full.
    monkeypatch.setattr("erasure.display.export.comparison._TERMINAL_WIDTH", 200)
    *_, done = compare(experiment, ["leace"], [experiment.span], Callbacks(), learning_curve=False)
    (original, brief), concept = (
        brief_comparison(done).to_dict("records"),
        result.scores.concepts[0],
    )
    _, kept, gained = answers(result)
    assert brief["Linear probe"] == concept.linear.shown_after
    assert brief["Non-linear (kernel)"] == concept.probes["kernel"].shown_after
    task = result.scores.task
    for label, bar in (
        (f"Task {task.row.unit}" if task else "Neighbours kept", kept.bars[0]),
        (gained.bars[0].label, gained.bars[0]),
    ):
        assert (original[label], brief[label]) == (bar.was, bar.now)
    assert original["Method"] == "Nothing erased"
    assert comparison_table(done)["linear"].iloc[1] == concept.linear.after.value


def test_fairness_has_the_audits_own_model_and_the_json_needs_no_fit(monkeypatch):
    X, y, task = linked(0.6, 1200)
    report = audit(X, y, LEACE(), task=task)
    monkeypatch.setattr(LinearModel, "fit", None)
    found, fairness = report.to_dict(), study_fairness(report)
    for name, when in (("before", "before"), ("refitted", "after")):
        assert found["fairness"]["groups"]["1"][name]["accuracy"]["value"] == found["task"][when]
    sentence = fairness_verdict(fairness, fairness.gaps("1"), REFITTED)
    assert scores_in(sentence)[-2:] == pair(report.scores.task.row)
    largest = max(
        abs(gap["value"]) for gap in found["fairness"]["groups"]["1"]["before"]["gaps"].values()
    )
    assert found["gains"]["odds_gap"]["before"] == pytest.approx(largest)


def test_results_side_by_side_share_every_measure():
    X, y, task = linked(0.85, 1600)
    within, regardless = (audit(X, y, LEACE(), task=task, within_task=way) for way in (True, False))
    table = tables.side_by_side({"a": within, "b": regardless}).set_index("")
    assert (table[["a", "b"]] != "").all(axis=None)
    (probe,) = table.filter(like="Linear", axis=0).to_numpy().tolist()
    fresh = regardless.scores.concepts[0].probes["fresh-rows"]
    assert probe == [
        fresh.shown_before,
        within.scores.concepts[0].plain.shown_after,
        fresh.shown_after,
    ]


def test_a_demos_report_carries_its_credit_and_notices(result):
    demo = DEMOS[result.data.origin.path]
    page = unescape(RUN_FILES["report.html"](result, ExportOptions()).decode())
    assert all(link in page for link in re.findall(r"\((https://.*?)\)", demo.credit))
    assert demo.notices_text() in page
    assert ("Emojitwo" in page) == (demo.name == "demo:emoji")
