import re
from dataclasses import fields, replace
from functools import partial
from inspect import signature
from pathlib import Path
from urllib.parse import parse_qs, urlencode

import pytest
from hypothesis import given
from hypothesis import strategies as some

from erasure import load
from erasure.display.lessons import CHAPTERS
from erasure.experiment.question import Question
from erasure.experiment.source import MethodChoice
from erasure.io.files import InputFile
from erasure.methods.registry import METHODS
from erasure.request import codec
from erasure.request.options import READING
from erasure.request.request import Request
from erasure.utils.files import app_folder
from pages._ui.address import Address
from tests.pages.test_jobs import eventually
from tests.pages.wandering import FILES, eraser_file

NAMES = ["tense", "a,b", "a", "&=?"]
ROLE = some.none() | some.sampled_from(NAMES)
ROLES = {
    "concepts": some.lists(some.sampled_from(NAMES), max_size=2, unique=True).map(tuple),
    "kinds": some.sampled_from([("auto",), ("classes",), ("classes", "auto")]),
    "task_kind": some.sampled_from(["auto", "continuous"]),
    "seed": some.integers(0, 2**32 - 1),
    "seeds": some.integers(1, 3),
    "within_task": some.none() | some.booleans(),
    "within_clusters": some.booleans(),
    **dict.fromkeys(("task", "group", "pairs", "split"), ROLE),
}
CHOICES = some.builds(
    MethodChoice, some.sampled_from(list(METHODS)), some.none() | some.integers(1, 3)
)
TUNED = some.sampled_from(
    [{"max_rounds": 7}, {"solver": "paper", "eraser_lr": 0.5}, {"keep_mean": False}]
)
REQUESTS = some.builds(
    lambda question, choice: Request(InputFile("demo:tense"), question=question, source=choice),
    some.builds(Question, **ROLES).map(lambda question: question.about(question.concepts)),
    CHOICES | some.builds(MethodChoice, settings=TUNED),
)


@given(REQUESTS, REQUESTS)
def test_a_link_carries_every_field_from_any_request_to_any_other(base, request):
    assert ROLES.keys() == {field.name for field in fields(Question)}
    link, address = codec.changes(request, base), Address()
    take = partial(address.parsed, link)
    question = codec.linked_question(take, base.question, NAMES, NAMES)
    source = codec.linked_source(take, base.source, {})
    assert replace(base, question=question, source=source) == request
    assert (link, address.notes) == ({}, {})


@given(some.data())
def test_a_link_carries_every_reading_option(data):
    assert READING.keys() - {"also"} == signature(load).parameters.keys() - {
        "data",
        "progress",
        "default_encoder",
    }
    file = InputFile("a,b.csv", b"1")
    kinds = {
        Path: some.just(file),
        int: some.integers(-1, 3),
        float: some.just(0.5),
        bool: some.booleans(),
    }
    reading = {}
    for name, option in READING.items():
        values = kinds.get(option.type, some.sampled_from(["3", "17"] if option.commas else NAMES))
        reading[name] = data.draw(
            some.none() | (some.lists(values, max_size=2) if option.many else values)
        )
    request = Request(file, reading)
    link = parse_qs(urlencode(codec.link_to(request, Question()), doseq=True))
    assert codec.linked_data(link, {file.tag: file}, None) == request


@pytest.mark.slow
@pytest.mark.parametrize(
    ("page", "query", "made_by"),
    [
        (
            "erase",
            "erased=1",
            "R-LACE removed .* · data: Emoji · concept: style · task to keep: topic",
        ),
        (
            "erase",
            "demo=reviews&concept=sentiment&erased=1&method=leace",
            "LEACE removed .* sentences · concept: sentiment",
        ),
        (
            "images",
            "concept=glasses&erased=1&method=random",
            "Random removed .* · data: Drawn faces · concept: glasses.*",
        ),
        (
            "erase",
            "demo=tense&method=rlace&rank=1&seed=3&task=&axes=refitted&solver=paper&max_rounds=2&erased=1",
            "R-LACE removed 1 direction .* · data: Tense in verbs · concept: tense · seed: 3 · "
            "solver: paper.*",
        ),
    ],
)
def test_a_link_may_leave_settings_out(new_tab, page, query, made_by):
    tab = new_tab(page, query)
    (caption,) = (line for line in tab.said("caption") if " · data: " in line)
    assert re.fullmatch(made_by, caption)
    assert tab.result().question.group == tab.state.loaded.first_question.group
    assert "a linear probe" in tab.said("headline")[0]
    assert (tab.state.address.notes, tab.state.address.unread) == ({}, None)


def screen(tab):
    """Without the time that a fit took, and the name that a picture has in one server."""
    charts = {key.split("-")[0]: {**chart, "revision": None} for key, chart in tab.charts().items()}
    return re.sub(r"in \d+\.\d+ s", "", tab.text), charts


@pytest.mark.slow
@pytest.mark.parametrize(
    ("page", "before", "button", "after"),
    [
        ("erase", {"Method": "leace", "Seed": 2}, "Erase", {"Colour by": "role", "Rank": 1}),
        ("compare", {"Methods": ["random"], "Ranks": [2]}, "Compare", {"Axes": "refitted"}),
        (
            "words",
            {"Get the concept's labels from": "Pairs", "Words per side": 100, "Method": "leace"},
            "Erase",
            {"View": "Along the axis", "Words to place": "went, go", "Seed": 1},
        ),
    ],
)
def test_the_address_gives_the_same_screen_in_another_browser(new_tab, page, before, button, after):
    tab = new_tab(page, "demo=tense")
    for label, value in before.items():
        tab.set(label, value)
    tab.press(button)
    for label, value in after.items():
        tab.set(label, value)
    other = new_tab(page, tab.query)
    assert (other.query, screen(other)) == (tab.query, screen(tab))


def test_a_run_that_was_stopped_by_hand_is_marked_and_linked_with_its_limit(new_tab):
    tab = new_tab("erase", "demo=tense&pace=by-hand").press("Erase", wait=False)
    job = tab.job("erased")
    eventually(lambda: "Round 1:" in job.status)
    tab.run(wait=False).press("Stop")
    assert tab.run().said("mark") == ["Stopped early. This is the result up to that point."]
    assert tab.query.endswith("erased=1&erased.step_scale=0.08&erased.stopped=1")
    assert screen(new_tab("erase", tab.query)) == screen(tab)
    assert "--set step_scale=0.08 --set max_rounds=1" in tab.go("export").app.code[-1].value


def test_a_link_to_an_upload_names_it_and_opens_it_for_no_one_else(tab, new_tab):
    tab.upload({"words.npz": FILES["words.npz"]}).go("erase").set("Method", "leace").press("Erase")
    other = new_tab("erase", link := tab.query)
    assert (other.said("headline"), other.query) == (["This link needs the file words.npz."], link)
    other.go("data").upload({"words.npz": FILES["faces.npz"]}).go("erase", link)
    assert other.said("headline") == ["This link needs the file words.npz."]
    other.go("data").upload({"words.npz": FILES["words.npz"]}).go("erase", link)
    assert other.said("headline") == tab.said("headline")

    tab.go("export").upload(eraser_file(), "Eraser").press("Apply and audit")
    other.go("erase", tab.query)
    assert "needs the saved eraser mine.safetensors" in other.text
    assert other.result().source.method == "leace"


@pytest.mark.parametrize("chapter", ["0", "11", "x", "²"])
def test_a_spoilt_lesson_link_opens_the_start(new_tab, chapter):
    tab = new_tab("learn", f"chapter={chapter}&shape=<b>&at=nan")
    assert (tab.app.subheader[0].value, tab.query) == ("1. A concept is a direction", "chapter=1")
    assert "The link's at is 'nan', which cannot be used" in tab.text


@pytest.mark.slow
@pytest.mark.parametrize(
    ("query", "note"),
    [
        ("demo=glove", "This link needs GloVe"),
        ("demo=x", "the demo 'x', which does not exist; choose one of emoji"),
        ("read.together=x&demo=faces", "Cannot link 'x'"),
        ("read.part=x", "has no use for the option part"),
        ("read.parts=x", "no reading option 'read.parts'"),
        ("read.encoder=a/b", "Other models need the app on your own computer"),
        ("read.labels=/etc/hostname", "needs the file /etc/hostname"),
        ("seeds=11", "at most 10"),
        ("rank=-1", "rank is '-1', which cannot be used"),
        ("seed=" + "9" * 5000, "seed is '999"),
        ("colur=role", "no use for the link's 'colur'"),
        *(
            (f"{name}=x", f"{name} is 'x', which")
            for name in ("method", "solver", "concept", "axes")
        ),
    ],
    ids=lambda text: text[:12],
)
def test_a_bad_value_in_a_link_gets_a_note(new_tab, query, note):
    assert note in new_tab("erase", query).text


def test_the_teaching_plans_links_name_real_settings():
    plan = (app_folder() / "docs" / "teaching.md").read_text("utf-8")
    links = re.findall(r"/learn\?([^)`]+)", plan)
    assert len(links) >= 8
    for link in links:
        given = dict(part.split("=") for part in link.split("&"))
        chapter = CHAPTERS[int(given.pop("chapter")) - 1]
        for name in given.keys() - {"present", "at"}:
            assert given[name] in [o.lower().replace(" ", "-") for o in chapter.settings[name]]
