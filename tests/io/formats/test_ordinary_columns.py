"""Amounts, phone numbers and spellings, in tables about people."""

import numpy as np
import pandas as pd
import pytest

from erasure import LEACE, InputError, load
from erasure.eraser.base import described
from tests.io.saving import saved

RNG, N = np.random.default_rng(0), 120
PEOPLE = pd.DataFrame(
    {
        "sex": ["f", "m"] * (N // 2),
        "height": RNG.normal(170, 9, N).round(1),
        "weight": RNG.normal(70, 9, N).round(1),
    }
)
PAY = RNG.normal(2000, 3000, N).round(2)
SAVES = {
    "d.csv": lambda table: table.to_csv(index=False),
    "d.parquet": lambda table: saved(table.to_parquet),
}
AMOUNTS = {
    "dollars": "${:.2f}".format,
    "grouped": lambda x: f"{'-' * (x < 0)}US${abs(x):,.2f}",
    "accounts": lambda x: f"(£{-x:,.2f})" if x < 0 else f"£{x:,.2f}",
    "euros": lambda x: f"{x:,.2f}\xa0€".translate(str.maketrans(",.", ".,")),
    "code": "CHF {:.2f}".format,
    "per cent": "{:.2f}%".format,
    "measure": "{:.2f} kg".format,
    "no unit": "{:,.2f}".format,
}


@pytest.mark.parametrize("all_columns", [False, True])
@pytest.mark.parametrize("name", SAVES)
@pytest.mark.parametrize("form", AMOUNTS)
def test_an_amount_reads_like_its_number(file, form, name, all_columns):
    plain, written = (
        load(file(SAVES[name](table), name), label_columns="sex", all_columns=all_columns)
        for table in (
            PEOPLE.assign(pay=PAY),
            PEOPLE.assign(pay=[*map(AMOUNTS[form], PAY.tolist())]),
        )
    )
    assert written.dimension_names == ("height", "weight", "pay")
    np.testing.assert_allclose(written.vectors, plain.vectors)


def test_an_amount_that_passes_through_keeps_its_unit(file):
    table = PEOPLE.assign(pay=[f"${x:.2f}" for x in PAY])
    data = load(file(table.to_csv(index=False)), label_columns=["sex", "pay"], all_columns=True)
    assert data.columns["pay"].tolist() == table["pay"].tolist()


@pytest.mark.parametrize("all_columns", [False, True])
def test_two_currencies_are_not_one_measure(file, all_columns):
    table = PEOPLE.assign(pay=["¥5.00", *(f"${x:.2f}" for x in PAY[1:])])
    with pytest.raises(InputError, match="¥5"):
        load(file(table.to_csv(index=False)), all_columns=all_columns)


NOT_VECTORS = ["+44 7700 900{:03}", "01 23 45 67 {:02}", "+447700900{:03}", "+34 612 345 {:03}"]
NOT_VECTORS += ["2024 01 {}", "(51.{}, -0.12)", "[3, 17, {}]"]


@pytest.mark.parametrize("options", [{}, {"all_columns": True, "label_columns": "sex"}])
@pytest.mark.parametrize("name", SAVES)
@pytest.mark.parametrize("form", NOT_VECTORS)
def test_a_few_numbers_in_a_cell_pass_through(file, form, name, options):
    table = PEOPLE.assign(contact=[form.format(i) for i in range(N)])
    data = load(file(SAVES[name](table), name), **options)
    assert data.dimension_names == ("height", "weight")
    assert data.columns["contact"].tolist() == table["contact"].tolist()


@pytest.mark.parametrize("correction", [{"vector_columns": "*ght"}, {"label_columns": "answers"}])
def test_a_wrong_guess_is_an_ordinary_column_once_corrected(file, correction):
    answers = [" ".join(map(str, row)) for row in RNG.integers(1, 6, (N, 10))]
    path = file(PEOPLE.assign(answers=answers).to_csv(index=False))
    assert load(path).vectors.shape == (N, 10)
    assert load(path, **correction).columns["answers"].tolist() == answers


def test_a_full_stop_makes_no_new_class(file):
    written = ["<=50K.", "<=50K.", "<=50K", ">50K", ">50k .", "A+", "A-", "A", ".", "..."]
    path = file(PEOPLE.assign(pay=written * (N // 10)).to_csv(index=False))
    data = load(path)
    assert data.columns["pay"][:10].tolist() == ["<=50K"] * 3 + [">50K"] * 2 + written[5:]
    assert "read '<=50K.' as '<=50K'" in data.notes[-1]
    assert load(path, keep_case=True).columns["pay"].nunique() == 9


def test_a_later_table_may_add_full_stops_and_units(file):
    table = PEOPLE.assign(pay=PAY, job=RNG.choice(["nurse", "pilot"], N))
    first = load(file(table.to_csv(index=False)), all_columns=True, label_columns="sex")
    eraser = LEACE().fit(first.vectors, first.columns["sex"]).eraser_
    eraser = described(eraser, first.origin.encoding.as_metadata())
    later = table.assign(pay=[f"${x}" for x in PAY], job=table["job"] + ".")
    np.testing.assert_allclose(load(file(later.to_csv()), like=eraser).vectors, first.vectors)
