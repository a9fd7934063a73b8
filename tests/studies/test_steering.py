"""The measure of steering must mean something, or say that there is none."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from erasure import Dataset
from erasure.display.export.model_json import report_json
from erasure.display.text.model_answers import model_summary, steer_answers
from erasure.encoders.catalogue import TextEncoder
from erasure.encoders.texts import Texts
from erasure.experiment.callbacks import Callbacks
from erasure.experiment.question import Question
from erasure.studies.layers import sweep_layers
from erasure.studies.model_cost import CONTROL, STEERED
from erasure.studies.steering import Point, steer
from tests.models.tiny import FILLERS, table, tiny


def steered(rows, kind, folder, group=None):
    model, tokenizer = tiny(kind, max_position_embeddings=128)
    tokenizer.model_max_length = 128
    for part in (model, tokenizer):
        part.save_pretrained(folder)
    texts = Texts.of(Dataset(np.zeros((len(rows), 2)), rows), "text")
    question = Question(("gender",), group=group)
    sweep = sweep_layers(texts, TextEncoder(str(folder)), question, Callbacks())
    *_, report = steer(sweep, None, "woman", 1.0, Callbacks())
    return report


def pairs(length, is_shuffled):
    """Return pairs of texts that differ only in their last word."""
    rng, rows = np.random.default_rng(0), []
    for pair in range(60):
        start = " ".join(rng.choice(FILLERS, length))
        ends = rng.permutation(["he", "she"]) if is_shuffled else ["he", "she"]
        rows += [(pair, f"{start} {ends[0]}", "man"), (pair, f"{start} {ends[1]}", "woman")]
    return pd.DataFrame(rows, columns=["pair", "text", "gender"])


@pytest.fixture(scope="module")
def long_report(tmp_path_factory):
    return steered(pairs(60, is_shuffled=False), "llama", tmp_path_factory.mktemp("m"), "pair")


def test_a_word_far_into_the_texts_is_found(long_report):
    assert long_report.odds == "“she” against “he”"


def test_words_that_say_nothing_of_the_class_are_no_measure(tmp_path):
    report = steered(pairs(5, is_shuffled=True), "llama", tmp_path, "pair")
    assert (report_json(report)["effect"], report.has_moved) == (None, False)
    assert "cannot be measured" in steer_answers(report)[0].word


def with_curves(report, shifts, perplexities):
    """Replace the measurements with ones that start at a share of 95%."""
    start = 3 + np.random.default_rng(0).normal(size=40)
    curves = {
        version: {
            strength: Point(0.95, start + strength * shift, perplexity)
            for strength, perplexity in perplexities.items()
        }
        for version, shift in zip((STEERED, CONTROL), shifts, strict=True)
    }
    return replace(report, curves=curves)


def test_a_model_that_moved_and_was_damaged_is_said_to_be_both(long_report):
    report = with_curves(long_report, (1, 0.1), {0: 50, 1: 51, 2: 55, 4: 200})
    assert (report.safe_strength, steer_answers(report.at(2))[0].word) == (2, "Yes")
    assert "damaged" in steer_answers(report.at(4))[0].word
    assert "Lower the strength to 2" in model_summary(report.at(4)).warnings[0]


def test_a_move_that_a_random_direction_matches_does_not_count(long_report):
    assert not with_curves(long_report, (1, -0.9), {0: 50, 1: 51}).has_moved


def test_a_steered_classifier_shows_its_cost(tmp_path):
    report = steered(table(120), "bert-head", tmp_path)
    kept = [point["order_kept"] for point in report_json(report)[STEERED]]
    assert kept[0] == pytest.approx(1)
    assert kept[-1] < kept[1] < 1
