"""A request becomes a command, and that command gives the same request."""

import shlex
from dataclasses import replace

import pandas as pd
import pytest

from erasure import LEACE, Dataset, load
from erasure.cli import main
from erasure.demos import DEMOS, is_ready_demo
from erasure.experiment.question import Question, first_question
from erasure.experiment.source import MethodChoice, SavedEraser
from erasure.io.files import InputFile
from erasure.io.save import WRITERS, dataset_bytes
from erasure.request import opening
from erasure.request.codec import to_command
from erasure.request.options import Words
from erasure.request.request import Request
from tests import oracles

X, Y = oracles.blobs(100, 5)
PLAIN = Request(InputFile("my data.csv"), question=Question(("y",)))


class Parsed(BaseException):
    """Ends a command at the point where it would open its data."""


@pytest.fixture
def parsed(monkeypatch, tmp_path):
    def stop(request, *_):
        raise Parsed(request)

    def parse(command):
        with pytest.raises(Parsed) as stopped:
            main(shlex.split(command)[1:])
        return stopped.value.args[0]

    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(opening, "open_data", stop)
    return parse


@pytest.mark.parametrize(
    "asked",
    [
        PLAIN,
        PLAIN.asking(concepts=("a b", "c,d"), kinds=("classes", "continuous"), seed=4, seeds=3),
        PLAIN.asking(task="t", task_kind="classes", within_task=False, split="s"),
        PLAIN.asking(task="t", within_task=True, group="g", pairs="p"),
        PLAIN.reread(vector_columns=("a..z",), label_columns=("id",), sample=50, keep_case=True),
        PLAIN.reread(text=("a", "b"), encoder="m/n", pooling="last", prompt="Say {text} ", layer=0),
        PLAIN.reread(missing=("age=999",), size=32, colour=True, crop=0.8),
        replace(PLAIN, source=MethodChoice("rlace", 2, {"loss": "hinge", "drop_quiet": True})),
        replace(PLAIN, source=MethodChoice("transport", settings={"target": "no smile"})),
        replace(PLAIN, source=InputFile("erased.npy")),
        replace(PLAIN.asking(concepts=()), words=Words(("go,went", "walk,walked"), 200)),
        replace(PLAIN.asking(concepts=()), words=Words(list=("go,walk", "went,walked"))),
        Request(InputFile("demo:tense"), question=Question(("tense",))),  # without its own group
    ],
    ids=to_command,
)
def test_a_request_comes_back_from_its_command(parsed, asked):
    assert parsed(to_command(asked)) == asked


def test_a_saved_eraser_comes_back(parsed):
    eraser = LEACE().fit(X, Y).eraser_
    eraser.save("e.safetensors")
    asked = replace(PLAIN, source=SavedEraser("e.safetensors", eraser))
    assert parsed(to_command(asked)) == asked


@pytest.mark.parametrize("name", [n for n, d in DEMOS.items() if is_ready_demo(n) and d.concept])
def test_a_demos_own_question_comes_back(parsed, name):
    asked = Request(InputFile(name), question=first_question(name, pd.DataFrame()))
    assert parsed(to_command(asked)) == asked


@pytest.mark.parametrize("suffix", WRITERS)
def test_the_recorded_options_read_the_same_data_in_every_format(parsed, tmp_path, suffix):
    columns = pd.DataFrame({"word": [f"w{n}" for n in range(100)], "label": Y, "age": X[:, 0]})
    (tmp_path / f"mine{suffix}").write_bytes(dataset_bytes(Dataset(X, columns), suffix))
    columns.to_csv("labels.csv", index=False)
    data = load(f"mine{suffix}", None if WRITERS[suffix].holds else "labels.csv")
    asked = Request(InputFile(f"mine{suffix}"), data.origin.options, Question(("label",), "age"))
    request = parsed(to_command(asked))
    again = opening.load_with(request.data, opening.Reading(opening.load_options(request)))
    assert (again.vectors == data.vectors).all()
    pd.testing.assert_frame_equal(again.columns, data.columns)
