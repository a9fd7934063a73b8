import pickle
from pathlib import Path

import numpy as np
import pytest
import torch

from erasure import LEACE, InputError, Scrubber
from erasure.studies.predictive_words import minimal_pairs
from tests.models.tiny import table, tiny

TEXTS, Y = table().to_numpy().T


def states(model, tokenizer, text):
    with torch.no_grad():
        found = model(**tokenizer(text, return_tensors="pt"), output_hidden_states=True)
    return found.hidden_states[2][0].numpy()


@pytest.mark.parametrize(("kind", "skipped"), [("gpt2", 1), ("llama", 1), ("bert", 0)])
def test_it_adds_the_gap_between_the_mean_states_to_the_right_tokens(kind, skipped):
    model, tokenizer = tiny(kind)
    own, others = (
        np.vstack([states(model, tokenizer, t)[skipped:] for t in TEXTS[name == Y]]).mean(axis=0)
        for name in ("woman", "man")
    )
    scrubber = Scrubber.fit(model, tokenizer, TEXTS, Y, layers=[2], target="woman", strength=0.5)
    before = states(model, tokenizer, TEXTS[0])
    for given, used in ((None, 0.5), (2, 2), (0, 0), (-1.0, -1)):
        with scrubber.applied(model, strength=given):
            change = states(model, tokenizer, TEXTS[0]) - before
        assert not change[:skipped].any()
        np.testing.assert_allclose(change[skipped:] - used * (own - others), 0, atol=1e-4)
    with scrubber.control(3).applied(model):
        random = (states(model, tokenizer, TEXTS[0]) - before)[-1]
    assert np.linalg.norm(random) == pytest.approx(np.linalg.norm(own - others) / 2, rel=1e-3)
    assert abs(np.corrcoef(random, own - others)[0, 1]) < 0.7
    np.testing.assert_array_equal(states(model, tokenizer, TEXTS[0]), before)


def test_a_start_that_both_classes_share_does_not_thin_the_gap():
    model, tokenizer = tiny("gpt2")
    texts = [f"band bill band {word}" for word in ("he", "she")]
    scrubber = Scrubber.fit(model, tokenizer, texts, [0, 1], layers=[2], target=1)
    last = [states(model, tokenizer, text)[-1] for text in texts]
    np.testing.assert_allclose(*scrubber.steering.gaps.values(), last[1] - last[0], atol=1e-5)


def test_it_is_saved_whole(tmp_path):
    model, tokenizer = tiny("gpt2")
    scrubber = Scrubber.fit(model, tokenizer, TEXTS, Y, target="man", strength=3)
    scrubber.save(tmp_path / "s")
    with scrubber.applied(model):
        expected = states(model, tokenizer, TEXTS[0])
    for again in (Scrubber.load(tmp_path / "s"), pickle.loads(pickle.dumps(scrubber))):
        with again.applied(model):
            np.testing.assert_array_equal(states(model, tokenizer, TEXTS[0]), expected)
    with pytest.raises(InputError), scrubber.applied(tiny("gpt2", seed=1)[0]):
        pass


def test_a_file_of_format_2_opens():
    found = Scrubber.load(Path(__file__).parents[1] / "files" / "scrubber-2.safetensors")
    assert (found.erasers, found.steering.target, found.steering.strength) == ({}, "woman", 1.5)
    assert {name: gap.tolist() for name, gap in found.steering.gaps.items()} == {"h.1": [1, -2]}


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({"target": "child"}, "Choose from 'man', 'woman'"),
        ({"target": "man", "strength": float("nan")}, "Give a number"),
        ({"target": "man", "method": LEACE()}, "one or the other"),
        ({"strength": 2}, "one or the other"),
    ],
)
def test_bad_settings_are_refused(given, message):
    with pytest.raises(InputError, match=message):
        Scrubber.fit(*tiny("gpt2"), TEXTS, Y, **given)


def test_one_that_erases_has_no_strength():
    model, tokenizer = tiny("gpt2")
    scrubber = Scrubber.fit(model, tokenizer, TEXTS, Y, layers=[1])
    with pytest.raises(InputError, match="has no strength"), scrubber.applied(model, strength=2):
        pass


def test_a_pair_differs_in_one_word_and_stays_in_its_group():
    prompts = ["So Al ran", "So Di ran", "So Di sat", "So Al ran", "So Bo sat"]
    sides, groups = np.array([0, 1, 1, 1, 0]), np.array([0, 0, 0, 0, 1])
    assert minimal_pairs(prompts, sides, groups) == [(0, 1)]
