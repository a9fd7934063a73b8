"""Every vector's first value is its number, and so is its right label: a wrong join shows."""

import re

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from erasure import InputError, load
from erasure.io.files import InputFile
from erasure.io.options import LoadOptions
from erasure.io.reading import Reading
from erasure.loading import load_with
from tests.io.saving import cells, saved, zipped

N = 60
RNG = np.random.default_rng(0)
X = np.column_stack([np.arange(N) + 0.5, RNG.normal(size=(N, 3))])
ORDER = RNG.permutation(N)
NAMES = np.array([f"cell_{i}" for i in range(N)])
VECTORS = pd.DataFrame(X).add_prefix("dim_")
LABELS = pd.DataFrame({"number": np.arange(N) + 0.5, "group": RNG.choice(["a", "b"], N)})


def joined(data, labels, **options):
    data, labels = (InputFile(n, t.encode()) for n, t in (("d.csv", data), ("l.csv", labels)))
    return load_with(
        data, Reading(LoadOptions.of({"labels": labels, "optional_labels": ["batch"], **options}))
    )


def csv(table, **columns):
    return table.assign(**columns).to_csv(index=False)


def shuffled(**columns):
    return LABELS.assign(**columns).iloc[ORDER].to_csv(index=False)


def is_right(data):
    return data.columns["number"].tolist() == data.vectors[:, 0].tolist()


def as_r_writes(table, sep):
    return table.to_csv(sep=sep, index_label=False, quoting=2)


KEYED = {
    "one name": (csv(VECTORS, id=NAMES), shuffled(id=NAMES)),
    "two names": (csv(VECTORS, barcode=NAMES), shuffled(cell=NAMES)),
    "numbers under two names": (
        csv(VECTORS, id=1000 + 7 * np.arange(N)),
        shuffled(subject_id=1000 + 7 * np.arange(N)),
    ),
    "row names": (VECTORS.set_axis(NAMES).to_csv(), LABELS.set_axis(NAMES).iloc[ORDER].to_csv()),
    "row names and a column": (VECTORS.set_axis(NAMES).to_csv(), shuffled(sample=NAMES)),
    "pandas' index": (VECTORS.to_csv(), LABELS.iloc[ORDER].to_csv()),
    "write.table": (
        as_r_writes(VECTORS.set_axis(NAMES), " "),
        as_r_writes(LABELS.set_axis(NAMES).iloc[ORDER], "\t"),
    ),
    "more labels than vectors": (csv(VECTORS[:40], id=NAMES[:40]), shuffled(name=NAMES)),
}


@pytest.mark.parametrize("case", KEYED)
def test_identifiers_find_each_other_and_one_note_says_so(case):
    data = joined(*KEYED[case])
    assert is_right(data)
    (note,) = (note for note in data.notes if note.startswith("Joined l.csv"))
    assert f"{len(data.vectors)} of {len(data.vectors)} rows matched" in note
    assert re.search(r" on '", note)


@given(st.permutations(range(N)), st.sampled_from(["id", "", "who"]), st.integers(30, N))
def test_no_order_or_number_of_labels_moves_one_to_another_row(order, name, kept):
    labels = LABELS.assign(**{name: NAMES}).iloc[order[:kept]]
    data = joined(csv(VECTORS, sample=NAMES), labels[[name, *LABELS]].to_csv(index=False))
    has_label = data.columns["number"].notna()
    assert has_label.sum() == kept
    assert data.columns["number"][has_label].tolist() == data.vectors[has_label, 0].tolist()


def test_the_order_is_not_trusted_where_a_file_speaks_against_it():
    batch = np.arange(N) % 3
    noise = VECTORS.drop(columns="dim_0")
    with pytest.raises(InputError, match=r"'batch', in different orders.*\n.*join='order'"):
        joined(csv(noise, batch=batch), shuffled(batch=batch))
    with pytest.raises(InputError, match=r"numbers its rows in another order.*\n.*row0=id.*order"):
        joined(csv(noise), shuffled(id=np.arange(N)))


def test_a_doubt_is_never_settled_by_which_join_fits_the_vectors():
    with pytest.raises(InputError, match=r"unclear which rows.*\n.*row0=id.*order"):
        joined(csv(VECTORS), shuffled(id=np.arange(N)))
    assert is_right(joined(csv(VECTORS), shuffled(id=np.arange(N)), join="row0=id"))


def test_a_labels_file_never_replaces_the_datas_ids():
    data = joined(
        csv(VECTORS, id=np.arange(N), text=NAMES), csv(LABELS, id=np.arange(N) + 1, text=NAMES)
    )
    assert is_right(data)
    assert data.columns["id"].tolist() == list(range(N))
    assert data.columns["id (l.csv)"].tolist() == list(range(1, N + 1))


def test_the_user_chooses_the_columns_or_the_order():
    data, labels = csv(VECTORS, a=NAMES, b=NAMES[::-1]), shuffled(c=NAMES)
    with pytest.raises(InputError, match=r"'a' with 'c', or 'b' with 'c'"):
        joined(data, labels)
    assert is_right(joined(data, labels, join="a=c"))
    assert joined(data, labels, join="b=c").columns["number"][0] == N - 0.5
    by_order = joined(data, labels, join="order")
    assert by_order.columns["number"].tolist() == (ORDER + 0.5).tolist()
    assert by_order.origin.options["join"] == ("order",)
    with pytest.raises(InputError, match=r"'d', which is no column of l.csv"):
        joined(data, labels, join="a=d")


def test_two_columns_make_one_key():
    key = {"speaker": [f"s{i // 6}" for i in range(N)], "take": [f"t{i % 6}" for i in range(N)]}
    assert is_right(joined(csv(VECTORS, **key), shuffled(**key), join=["speaker", "take"]))


def picture(shade):
    return saved(Image.new("L", (8, 8), shade).save, "PNG")


@pytest.fixture
def splits(tmp_path):
    for split in ("train", "val"):
        (tmp_path / "data" / split).mkdir(parents=True)
        for number in range(4):
            (tmp_path / "data" / split / f"{number}.png").write_bytes(picture(number))
    return tmp_path / "data"


@pytest.mark.parametrize("path", ["val/{}.png", "data\\val\\{}.png", "/mnt/data/val/{}.png"])
def test_a_table_for_one_folder_does_not_label_another(splits, file, path):
    table = file("path,y\n" + "".join(f"{path.format(n)},v{n}\n" for n in range(4)), "l.csv")
    with pytest.raises(InputError, match="another folder"):
        load(splits / "train", table)
    assert cells(load(splits / "val", table).columns["y"]) == ["v0", "v1", "v2", "v3"]
    assert cells(load(splits, table).columns["y"]) == [None] * 4 + ["v0", "v1", "v2", "v3"]
    assert load(splits / "train", table, join="name=path").columns["y"].notna().all()


def test_labels_inside_file_names_become_columns(file):
    names = ["25_0_3_2017.jpg.chip.png", "07_1_0_2018.png", "61_1_2017.png"]
    path = file(zipped({name: picture(9) for name in names}), "faces.zip")
    data = load(path, name_pattern="{age}_{gender}_{race}_*")
    found = data.columns.set_index("file").loc[names]
    assert (cells(found["age"]), cells(found["race"])) == ([25, 7, None], [3, 0, None])
    assert "2 of 3 names fit" in " ".join(data.notes)
    for pattern, problem in (("*", "no column"), ("{a}{b}", "nothing between"), ("{a}-*", "none")):
        with pytest.raises(InputError, match=problem):
            load(path, name_pattern=pattern)


def test_keys_with_nothing_in_common_offer_the_order():
    with pytest.raises(InputError, match="no value in common") as refused:
        joined(csv(VECTORS, id=np.arange(N)), csv(LABELS, id=np.arange(N) + 10 * N), join="id")
    assert refused.value.remedy == {"join": "order"}
