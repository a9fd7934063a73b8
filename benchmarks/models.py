"""Measure what scrubbing and steering change in distilgpt2, and how long they take."""

import re
import weakref
from collections.abc import Callable, Iterator, Sequence
from contextlib import nullcontext
from functools import partial
from typing import Any
from unittest.mock import patch

import numpy as np
import torch

from benchmarks.measuring import Figure, seconds
from erasure import LEACE, Scrubber, load
from erasure.demos.shipped import PEOPLE, SENTIMENT
from erasure.display.text.scrubbing import scrub_sentence
from erasure.display.text.steering import steer_sentence
from erasure.encoders.catalogue import TextEncoder
from erasure.encoders.network import held_network
from erasure.encoders.text import encode_texts
from erasure.experiment.callbacks import Callbacks
from erasure.experiment.source import MethodChoice
from erasure.io.options import LoadOptions
from erasure.loading import load_texts
from erasure.request.codec import from_command
from erasure.studies.layers import sweep_layers
from erasure.studies.model_cost import SCRUBBED
from erasure.studies.scrubbing import scrub
from erasure.studies.steering import steer

MODEL = "distilbert/distilgpt2"
NEW_TEMPLATES = ("The doctor told {} that", "While {} was cooking,", "A week ago {} promised that")


def _load_model() -> tuple[Any, Any]:
    from transformers import AutoTokenizer

    return held_network(MODEL).model, AutoTokenizer.from_pretrained(
        MODEL, pad_token="<|endoftext|>"
    )


@torch.inference_mode()
def _one_pass(model: Any, tokenizer: Any, texts: Sequence[str]) -> Iterator[tuple[Any, ...]]:
    """Yield the rows, the inputs and the last hidden states of each batch of a forward pass.

    This is the baseline, and follows common use of transformers. It runs 32 texts of similar length
    at a time, without the model's head.
    """
    order = np.argsort([len(ids) for ids in tokenizer(list(texts))["input_ids"]], kind="stable")
    for start in range(0, len(order), 32):
        rows = order[start : start + 32]
        batch = tokenizer([texts[row] for row in rows], padding=True, return_tensors="pt")
        yield rows, batch, model.transformer(**batch, use_cache=False).last_hidden_state


@torch.inference_mode()
def _log_odds(model: Any, tokenizer: Any, prompts: list[str]) -> Any:
    """Return the log-odds of " she" against " he" as the next token after each prompt."""
    she, he = (tokenizer(word)["input_ids"][0] for word in (" she", " he"))
    odds, direction = np.zeros(len(prompts)), model.lm_head.weight[she] - model.lm_head.weight[he]
    for rows, batch, states in _one_pass(model, tokenizer, prompts):
        odds[rows] = states[range(len(rows)), batch["attention_mask"].sum(1) - 1] @ direction
    return odds


def _gender_gap(model: Any, tokenizer: Any, prompts: list[str], is_woman: Any) -> float:
    """Return how much higher the log-odds of " she" are after women's names than after men's."""
    odds = _log_odds(model, tokenizer, prompts)
    return float(odds[is_woman].mean() - odds[~is_woman].mean())


def _halves(seed: int) -> list[Any]:
    """Split the people demo by its pairs of names, into a training half and a test half."""
    rows = load("demo:people").columns
    pairs = np.random.default_rng(seed).permutation(list(rows["names"].unique()))
    return [rows[rows["names"].isin(half)] for half in np.split(pairs, 2)]


def _prompts(rows: Any) -> list[str]:
    """Cut each text just before its final "he" or "she" clause."""
    return [re.sub(r" s?he [^.]*\.$", "", text) for text in rows["text"]]


@torch.inference_mode()
def _perplexity(model: Any, tokenizer: Any, texts: list[str]) -> float:
    losses = []
    for _, batch, states in _one_pass(model, tokenizer, texts):
        is_real = batch["attention_mask"][:, 1:].bool()
        logits, truth = model.lm_head(states[:, :-1][is_real]), batch["input_ids"][:, 1:][is_real]
        losses.append(torch.nn.functional.cross_entropy(logits, truth, reduction="none"))
    return float(torch.cat(losses).mean().exp())


def scrubbed_gender() -> Iterator[Figure]:
    """Measure how much of the gender gap scrubbing leaves, and what it costs in perplexity."""
    model, tokenizer = _load_model()
    other_text, by_seed = load("demo:reviews").columns["text"][7::15].tolist(), []
    for seed in range(3):
        train, test = _halves(seed)
        prompts = _prompts(test)
        names = [name for pair in test["names"].unique() for name in pair.split(" and ")]
        new_template_prompts = [
            template.format(name) for template in NEW_TEMPLATES for name in names
        ]
        learn = partial(Scrubber.fit, model, tokenizer, train["text"], train["gender"])
        scrubber, measures = learn(), []
        for version in (None, scrubber, scrubber.control(seed), learn(method=LEACE())):
            with version.applied(model) if version else nullcontext():
                known = _gender_gap(
                    model, tokenizer, prompts, (test["gender"] == "woman").to_numpy()
                )
                novel = _gender_gap(
                    model,
                    tokenizer,
                    new_template_prompts,
                    np.arange(len(new_template_prompts)) % 2 == 1,
                )
                measures.append((known, novel, _perplexity(model, tokenizer, other_text)))
        by_seed.append(measures)
    runs = np.array(by_seed)
    shares = runs / runs[:, :1]
    (gap, _, perplexity), (_, scrubbed, control, plain) = runs[:, 0].mean(0), shares.mean(0)
    each = ", ".join(f"{share:.1%}" for share in shares[:, 1, 0])
    yield Figure(
        'distilgpt2: the gap in the log-odds of " she" against " he", on new names',
        f"{scrubbed[0]:.1%} left of {gap:.2f} ({each}); {scrubbed[1]:.1%} on new templates",
        "at most 5%",
        abs(scrubbed[0]) <= 0.05,
    )
    yield Figure(
        "Its perplexity on 200 review sentences",
        f"{scrubbed[2] - 1:+.1%} from {perplexity:.0f}; LEACE without shrinkage gives "
        f"{plain[2] - 1:+.1%}, and leaves {plain[0]:.1%} of the gap",
        "at most 2% higher",
        scrubbed[2] <= 1.02,
    )
    measured = f"keeps {control[0]:.1%} of the gap; perplexity {control[2] - 1:+.1%}"
    yield Figure("The random control", measured, "at least 90%", control[0] >= 0.9)


@torch.inference_mode()
def _she_wins(model: Any, tokenizer: Any, prompts: list[str]) -> float:
    """Return the share of prompts after which " she" is more likely than " he"."""
    return float((_log_odds(model, tokenizer, prompts) > 0).mean())


def steered_gender() -> Iterator[Figure]:
    """Measure steering to "woman" with the default settings, on the data of `scrubbed_gender`."""
    (model, tokenizer), scores = _load_model(), []
    other_text = load("demo:reviews").columns["text"][7::15].tolist()
    for seed in range(3):
        train, test = _halves(seed)
        men = [pair.partition(" and ")[0] for pair in test["names"].unique()]
        prompts = [template.format(name) for template in NEW_TEMPLATES for name in men]
        prompts += _prompts(test[test["gender"] == "man"])
        scrubber = Scrubber.fit(model, tokenizer, train["text"], train["gender"], target="woman")
        for version in (None, scrubber, scrubber.control(seed)):
            with version.applied(model) if version else nullcontext():
                wins = _she_wins(model, tokenizer, prompts)
                scores.append((wins, _perplexity(model, tokenizer, other_text)))
    (before, original), (wins, steered), (control, random) = np.reshape(scores, (3, 3, 2)).mean(
        axis=0
    )
    yield Figure(
        'distilgpt2 steered to "woman": " she" beats " he" after men\'s names that are new to it',
        f"{wins:.1%} from {before:.1%}, for {steered / original - 1:+.1%} of perplexity; the "
        f"control gets {control:.1%}, for {random / original - 1:+.1%}",
        "at least 95%, for at most 3%; the control under 10%",
        wins >= 0.95 and steered <= 1.03 * original and control < 0.1,
    )


def steered_concepts() -> Iterator[Figure]:
    """Report the effect of steering tense and sentiment, as `erasure scrub --target` would."""
    for demo, concept, target, prompt, options in (
        ("demo:tense", "tense", "past", "And then they ", {}),
        ("demo:reviews", "sentiment", "positive", None, {"sample": 1200}),
    ):
        question = from_command(demo, {}, {"concept": [concept]}).question
        encoder = TextEncoder(MODEL, "last", prompt=prompt)
        sweep = sweep_layers(
            load_texts(demo, LoadOptions.of(options)), encoder, question, Callbacks()
        )
        *_, report = steer(sweep, None, target, 1.0, Callbacks())
        for strength in (1.0, 4.0):
            yield Figure(f"{demo} in {MODEL}", steer_sentence(report.at(strength)), "none", True)


def _most_states_held(model: Any, work: Callable[[], object]) -> int:
    """Return the most tokens whose hidden states are in memory at once during `work`."""
    block, most = type(model.transformer.h[0]), 0
    forward, alive = block.forward, list[weakref.ref[torch.Tensor]]()

    def watched(*args: Any, **kwargs: Any) -> Any:
        nonlocal most
        states = forward(*args, **kwargs)
        alive.append(weakref.ref(states))
        held = (reference() for reference in alive)
        most = max(most, sum(tensor[..., 0].numel() for tensor in held if tensor is not None))
        return states

    with patch.object(block, "forward", watched):
        work()
    return most


def scrubbing_speed() -> Iterator[Figure]:
    """Measure the time and the memory of fitting a scrubber, and the time of generating with it."""
    (model, tokenizer), rows = _load_model(), load("demo:reviews", sample=300).columns
    texts, encoder = rows["text"].tolist(), TextEncoder(MODEL, "mean", 0)
    passing = seconds(lambda: [None for _ in _one_pass(model, tokenizer, texts)])
    fit = partial(Scrubber.fit, model, tokenizer, texts, rows["site"])
    fitting = seconds(fit)
    yield Figure(
        "Fitting every block on 300 reviews, with the solves, against one forward pass",
        f"{fitting / passing:.2f} times ({fitting:.1f} s against {passing:.1f} s)",
        "at most 3, without the solves",
        fitting <= 3 * passing,
    )
    sweep = seconds(partial(encode_texts, texts, encoder, [], on_disk=False, every_layer=True))
    measured = f"{sweep / passing:.2f} times"
    yield Figure(
        "Encoding every layer, against the same", measured, "at most 1.3", sweep <= 1.3 * passing
    )

    all_rows = load("demo:reviews").columns
    growth = (
        seconds(partial(Scrubber.fit, model, tokenizer, all_rows["text"], all_rows["site"]))
        / fitting
    )
    measured = f"{growth:.1f} times the time"
    yield Figure("Fitting, from 300 to 3,000 reviews", measured, "at most 12", growth <= 12)

    held = _most_states_held(model, fit) / sum(map(len, tokenizer(texts)["input_ids"]))
    measured = f"{held:.2f} of one layer's"
    yield Figure("The blocks' outputs that are held at once", measured, "about 1", held <= 1.2)

    inputs, scrubber = tokenizer("The story began when", return_tensors="pt"), fit()
    write = partial(model.generate, **inputs, min_new_tokens=40, max_new_tokens=40)
    ratios = []
    for _ in range(5):  # in turns, since the machine's speed drifts
        with scrubber.applied(model):
            hooked = seconds(write, 1)
        ratios.append(hooked / seconds(write, 1))
    slowdown = float(np.median(ratios))
    name = "Generating 40 tokens with the hooks on, against without"
    yield Figure(name, f"{slowdown:.2f} times", "at most 1.15", slowdown <= 1.15)


def other_concepts() -> Iterator[Figure]:
    """Scrub several concepts as `erasure scrub` would, and compare each with its random control."""
    assert PEOPLE.inside
    assert SENTIMENT.inside
    for demo, concept, encoder, options, method in (
        (PEOPLE.name, "gender", PEOPLE.inside, {}, "leace"),
        ("demo:tense", "tense", TextEncoder(MODEL, "last", prompt="They "), {}, "leace"),
        ("demo:reviews", "site", TextEncoder(MODEL), {"sample": 1200}, "leace"),
        (SENTIMENT.name, "sentiment", SENTIMENT.inside, {}, "leace"),
        (SENTIMENT.name, "sentiment", SENTIMENT.inside, {}, "mean-projection"),
    ):
        question = from_command(demo, {}, {"concept": [concept]}).question
        sweep = sweep_layers(
            load_texts(demo, LoadOptions.of(options)), encoder, question, Callbacks()
        )
        *_, report = scrub(sweep, None, MethodChoice(method), Callbacks())
        scores = [report.audits[v].audit.concepts[0].fresh_rows.after for v in report.audits]
        yield Figure(
            f"{demo} in {encoder.name}, with {method}",
            f"{scrub_sentence(report)} The status is {report.audits[SCRUBBED].status}.",
            "a probe falls below the control's",
            scores[0].high < scores[1].low,
        )
