"""The demos whose data ships in `assets/`. The README there gives sources and licences."""

import math
from dataclasses import replace
from functools import partial
from itertools import product
from typing import Any

import numpy as np
import pandas as pd

from erasure.dataset import Dataset
from erasure.dataset.pictures import Pictures, Sheet
from erasure.dataset.split import row_digests
from erasure.demos.demo import Demo
from erasure.encoders.catalogue import DEFAULT_MODEL, TEXT_OPTIONS, TextEncoder
from erasure.encoders.image_features import DEFAULT_IMAGE_MODEL, ImageFeatures
from erasure.encoders.texts import Texts
from erasure.io.options import LoadOptions
from erasure.io.read import read_one
from erasure.io.reading import Reading
from erasure.io.source import Source
from erasure.utils.files import app_folder, open_for_reading
from erasure.utils.progress import ProgressCallback

EMOJI_FEATURES, EMOJI_TILE = ImageFeatures(DEFAULT_IMAGE_MODEL, 112), 48
_OPTIONS: dict[str, Any] = dict.fromkeys(("sample", "text", *TEXT_OPTIONS))


def _build(
    asset: str,
    name: str,
    progress: ProgressCallback,
    sample: int | None,
    text: str | None,
    **encoding: Any,
) -> Dataset:
    """Load a shipped data set. Encode its texts again if another encoder or column is chosen."""
    with open_for_reading(app_folder() / "assets" / asset) as file:
        contents = read_one(Source(name, file), Reading(LoadOptions(sample=sample)))
    assert contents.vectors is not None
    data = Dataset(contents.vectors, contents.columns, encoder=DEFAULT_MODEL)
    encoder = TextEncoder.chosen(encoding)
    if encoder == TextEncoder() and text is None:
        return data
    return Texts.of(data, text).encoded(encoder, progress)


def _emoji(name: str, progress: ProgressCallback) -> Dataset:
    data = _build("emoji.npz", name, progress, None, None)
    sheet = Sheet(
        (app_folder() / "assets" / "emoji.webp").read_bytes(),
        EMOJI_TILE,
        math.ceil(len(data.vectors) ** 0.5),
    )
    return replace(data, encoder=EMOJI_FEATURES.name, pictures=Pictures(sheet=sheet))


_CC_BY = "[CC BY 4.0](https://creativecommons.org/licenses/by/4.0/legalcode)"
_EMOJI_CREDIT = (
    "The emoji are scaled down from Twitter's [Twemoji](https://github.com/jdecked/twemoji) and "
    "from [Emojitwo](https://github.com/EmojiTwo/emojitwo), first released as "
    f"[Emojione](https://www.emojione.com) by Ranks.com (both {_CC_BY}), from Google's "
    "[Noto Emoji](https://github.com/googlefonts/noto-emoji) (Apache 2.0), and from Microsoft's "
    "[Fluent Emoji](https://github.com/microsoft/fluentui-emoji) (MIT). Their names are Unicode's."
)
_REVIEWS_CREDIT = (
    f"The reviews were collected and labelled by Kotzias et al. (2015), under {_CC_BY}."
)
_VERBS_CREDIT = (
    "The verbs are from the SPECIALIST Lexicon of the U.S. National Library of Medicine, under "
    "[its terms](https://lhncbc.nlm.nih.gov/LSG/Docs/termsAndConditions.html)."
)
EMOJI = Demo(
    "demo:emoji",
    "Emoji",
    "An image model turns each emoji into a vector, and the vectors group by drawing style: "
    "colour or ink. Erase the style, and see whether they group by what the emoji show instead.",
    _emoji,
    concept="style",
    task="topic",
    group="name",
    asks="Can emoji lose their style?",
    credit=_EMOJI_CREDIT,
    notices="NOTICES.txt",
)
REVIEWS = Demo(
    "demo:reviews",
    "Review sentences",
    "A text model turns 3,000 review sentences from Amazon, IMDb and Yelp into vectors. Erase "
    "which site each came from, and see whether its sentiment (positive or negative) can still "
    "be predicted.",
    partial(_build, "reviews.npz"),
    concept="site",
    task="sentiment",
    asks="Can reviews hide their site?",
    options=_OPTIONS,
    credit=_REVIEWS_CREDIT,
)


def _unlabelled_reviews(name: str, progress: ProgressCallback) -> Dataset:
    reviews = REVIEWS.load(progress, {})
    return replace(reviews, columns=reviews.columns[["text"]])


EXPLORE = Demo(
    "demo:explore",
    "Reviews without labels",
    "These are the vectors of 3,000 review sentences, with no labels at all. Find something that "
    "they reveal, erase it, and see what else changes.",
    _unlabelled_reviews,
    asks="What do vectors reveal?",
    credit=_REVIEWS_CREDIT,
)
_TEST_ROWS, _MAJORITY_ROWS, _MINORITY_ROWS = 150, 340, 37


def shortcut_of(reviews: Dataset, seed: int = 0) -> Dataset:
    """Sample the reviews so that the site predicts the sentiment in the training rows only.

    In the training rows, nine in ten Yelp reviews are positive and nine in ten Amazon reviews are
    negative. The test rows are balanced.
    """
    rng, columns = np.random.default_rng(seed), reviews.columns
    split = np.full(len(columns), "", object)
    is_first = ~pd.Series(row_digests(reviews.vectors)).duplicated()
    for site, sentiment in product(("amazon", "yelp"), ("negative", "positive")):
        is_in_cell = is_first & (columns["site"] == site) & (columns["sentiment"] == sentiment)
        rows = rng.permutation(np.flatnonzero(is_in_cell))
        count = _MAJORITY_ROWS if (site == "yelp") == (sentiment == "positive") else _MINORITY_ROWS
        split[rows[:_TEST_ROWS]], split[rows[_TEST_ROWS:][:count]] = "test", "train"
    table = columns.assign(split=split.astype(str))[split != ""].reset_index(drop=True)
    return Dataset(reviews.vectors[split != ""], table, encoder=reviews.encoder)


SHORTCUT = Demo(
    "demo:shortcut",
    "A shortcut",
    "In the training data, Yelp reviews are mostly positive and Amazon reviews mostly negative, "
    "so a classifier can cheat by recognising the site. Erase the site, so that the classifier "
    "must learn the sentiment itself.",
    lambda name, progress: shortcut_of(REVIEWS.load(progress, {})),
    concept="site",
    task="sentiment",
    split="split",
    asks="Can a classifier stop cheating?",
    credit=_REVIEWS_CREDIT,
)
WORDS = Demo(
    "demo:words",
    "Gender in words",
    "A text model turns 12,000 common words into vectors. Of these, 3,000 are model-labelled by "
    "gender: the 1,500 that lean most towards “he”, and the 1,500 that lean most towards “she”. "
    "Erase the gender, and see which words move.",
    partial(_build, "words.npz"),
    concept="gender",
    pairs="pair",
    asks="Can words lose their gender?",
    options=_OPTIONS,
)
TENSE = Demo(
    "demo:tense",
    "Tense in verbs",
    "A text model turns common verbs, in the present and the past tense, into vectors. Erase the "
    "tense, and see whether “walked” moves next to “walk”.",
    partial(_build, "tense.npz"),
    concept="tense",
    group="verb",
    asks="Can verbs lose their tense?",
    options=_OPTIONS,
    credit=_VERBS_CREDIT,
    notices="SPECIALIST.txt",
)
PEOPLE = Demo(
    "demo:people",
    "Men and women",
    "These short texts are made from templates, and each has a first name and a pronoun. Erase "
    "the gender inside a language model, and see whether its predictions change.",
    partial(_build, "people.npz"),
    concept="gender",
    group="names",
    options=_OPTIONS,
    inside=TextEncoder("distilbert/distilgpt2", "last"),
)
SENTIMENT = Demo(
    "demo:sentiment",
    "Sentiment",
    "These are 1,200 positive and negative review sentences. Erase the sentiment inside a "
    "sentiment classifier, and see whether it can still tell them apart.",
    partial(_build, "reviews.npz"),
    concept="sentiment",
    options=_OPTIONS | {"sample": 1200},
    inside=TextEncoder("distilbert/distilbert-base-uncased-finetuned-sst-2-english", "cls"),
    to_try="The soup was wonderful, and the staff were kind.",
    credit=_REVIEWS_CREDIT,
)
