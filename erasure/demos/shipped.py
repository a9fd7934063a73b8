"""The data in `assets/`, where a README gives sources and licences."""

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
    """With any `encoding`, the texts are encoded anew."""
    with open_for_reading(app_folder() / "assets" / asset) as file:
        found = read_one(Source(name, file), Reading(LoadOptions(sample=sample)))
    assert found.vectors is not None
    data = Dataset(found.vectors, found.columns, encoder=DEFAULT_MODEL)
    if (encoder := TextEncoder.chosen(encoding)) == TextEncoder() and text is None:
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
    "The emoji are drawn small from Twitter's [Twemoji](https://github.com/jdecked/twemoji) and "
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
    "An image model sorts these emoji by style, colour or ink. Erase the style, and see whether it "
    "sorts them by what they show.",
    _emoji,
    concept="style",
    task="topic",
    group="name",
    asks="Can style go, and content stay?",
    credit=_EMOJI_CREDIT,
    notices="NOTICES.txt",
)
REVIEWS = Demo(
    "demo:reviews",
    "Review sentences",
    "3,000 sentences from Amazon, IMDb and Yelp. Erase the site; keep the sentiment.",
    partial(_build, "reviews.npz"),
    concept="site",
    task="sentiment",
    asks="Can reviews forget their site?",
    options=_OPTIONS,
    credit=_REVIEWS_CREDIT,
)
_TEST_ROWS, _AGREEING, _PARTING = 150, 340, 37


def shortcut_of(reviews: Dataset, seed: int = 0) -> Dataset:
    """In the training rows, nine in ten Yelp reviews are positive and nine in ten from Amazon are
    negative. The test rows are balanced."""
    rng, columns = np.random.default_rng(seed), reviews.columns
    roles, is_first = (
        np.full(len(columns), "", object),
        ~pd.Series(row_digests(reviews.vectors)).duplicated(),
    )
    for site, sentiment in product(("amazon", "yelp"), ("negative", "positive")):
        inside = is_first & (columns["site"] == site) & (columns["sentiment"] == sentiment)
        rows = rng.permutation(np.flatnonzero(inside))
        count = _AGREEING if (site == "yelp") == (sentiment == "positive") else _PARTING
        roles[rows[:_TEST_ROWS]], roles[rows[_TEST_ROWS:][:count]] = "test", "train"
    table = columns.assign(split=roles.astype(str))[roles != ""].reset_index(drop=True)
    return Dataset(reviews.vectors[roles != ""], table, encoder=reviews.encoder)


SHORTCUT = Demo(
    "demo:shortcut",
    "A shortcut",
    "In training, Yelp reviews are mostly positive and Amazon's mostly negative. Erase the site, "
    "so that a classifier must learn the sentiment itself.",
    lambda name, progress: shortcut_of(REVIEWS.load(progress, {})),
    concept="site",
    task="sentiment",
    split="split",
    asks="Can a shortcut be broken?",
    credit=_REVIEWS_CREDIT,
)
WORDS = Demo(
    "demo:words",
    "Gender in words",
    "12,000 common words. The 1,500 nearest each end of he - she are model-labelled.",
    partial(_build, "words.npz"),
    concept="gender",
    pairs="pair",
    asks="Can words lose their gender?",
    options=_OPTIONS,
)
TENSE = Demo(
    "demo:tense",
    "Tense in verbs",
    "Common verbs in the present and the past. Erase the tense; does walked meet walk?",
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
    "Short texts from templates, each with a name and a pronoun. Does a model use the gender?",
    partial(_build, "people.npz"),
    concept="gender",
    group="names",
    options=_OPTIONS,
    inside=TextEncoder("distilbert/distilgpt2", "last"),
)
SENTIMENT = Demo(
    "demo:sentiment",
    "Sentiment",
    "1,200 of the review sentences. Can a sentiment classifier be made to lose the sentiment?",
    partial(_build, "reviews.npz"),
    concept="sentiment",
    options=_OPTIONS | {"sample": 1200},
    inside=TextEncoder("distilbert/distilbert-base-uncased-finetuned-sst-2-english", "cls"),
    to_try="The soup was wonderful, and the staff were kind.",
    credit=_REVIEWS_CREDIT,
)
