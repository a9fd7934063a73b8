"""Bias in Bios (De-Arteaga et al., 2019), from the Hugging Face Hub."""

from typing import Any

import pandas as pd

from erasure.dataset import Dataset
from erasure.demos.demo import Demo
from erasure.encoders.catalogue import TEXT_OPTIONS, TextEncoder
from erasure.encoders.texts import Texts
from erasure.errors import InputError
from erasure.io.downloads import from_hub
from erasure.utils.arrays import sampled_rows
from erasure.utils.progress import ProgressCallback

REPOSITORY = "datasets/LabHC/bias_in_bios"
FILE = "data/test-00000-of-00001-5598c840ce8de1ee.parquet"
ROWS = 99_069
USUAL_TOKENS = 80  # assumed for the time estimate
ABOUT_LABELS = (
    "The gender labels are binary, and were inferred from each biography's pronouns by the data "
    "set's authors. They were not given by the people themselves."
)
_GENDERS = ("male", "female")
_PROFESSIONS = (
    "accountant architect attorney chiropractor comedian composer dentist dietitian dj filmmaker "
    "interior_designer journalist model nurse painter paralegal pastor personal_trainer "
    "photographer physician poet professor psychologist rapper software_engineer surgeon teacher "
    "yoga_teacher"
)


def _build(
    name: str, progress: ProgressCallback, sample: int, text: str, **encoding: Any
) -> Dataset:
    chosen = TextEncoder.chosen(encoding)
    path = from_hub(REPOSITORY, FILE, "bias_in_bios-test.parquet", progress)
    try:
        table = pd.read_parquet(path, columns=["hard_text", "gender", "profession"]).dropna()
    except (OSError, ValueError) as error:
        raise InputError(f"{path} is damaged. Delete it, and try again.") from error
    rows = table.iloc[sampled_rows(len(table), sample)]
    professions = [profession.replace("_", " ") for profession in _PROFESSIONS.split()]
    columns = pd.DataFrame(
        {
            "text": rows["hard_text"],
            "gender": rows["gender"].map(dict(enumerate(_GENDERS))),
            "profession": rows["profession"].map(dict(enumerate(professions))),
        }
    )
    notes = (
        f"This is a random sample of {len(rows):,} of the {len(table):,} test biographies.",
        ABOUT_LABELS,
    )
    return Texts(columns, text, notes=notes).encoded(chosen, progress)


BIOS = Demo(
    "demo:bios",
    "Bias in Bios",
    "These are short biographies of people in 28 professions. Erase the gender, and see whether "
    "the profession can still be predicted. The data must be downloaded first.",
    _build,
    concept="gender",
    task="profession",
    options={"sample": 10_000, "text": "text", **dict.fromkeys(TEXT_OPTIONS)},
    page="fairness",
)
