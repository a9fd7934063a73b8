"""A name that matches nothing is refused, and a file of ours that is no data set is too."""

import numpy as np
import pandas as pd
import pytest

from erasure import InputError, audit, load
from erasure.io.formats import streams
from erasure.io.options import LoadOptions
from erasure.io.stream import open_large
from tests.releases.manual import command
from tests.releases.test_releases import SECOND

MEASURES = ("Cells_Area", "Cells_Shape", "Nuclei_Area")
TABLE = pd.DataFrame(
    np.random.default_rng(0).normal(size=(200, 6)),
    columns=["Metadata_Dose", "Metadata_Count", "dose [mg]", *MEASURES],
).assign(plate=["p", "q"] * 100)


@pytest.fixture(autouse=True)
def _files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    TABLE.to_csv("t.csv", index=False)
    TABLE.to_parquet("t.parquet")
    np.savez("t.npz", X=TABLE[list(MEASURES)], plate=np.arange(200) % 2)
    np.save("t.npy", TABLE[list(MEASURES)])


@pytest.mark.parametrize("path", ["t.csv", "t.parquet"])
@pytest.mark.parametrize("options", [{}, {"all_columns": True}, {"vector_columns": "*_*"}])
def test_a_wildcard_keeps_its_columns_out_and_brackets_may_be_part_of_a_name(path, options):
    data = load(path, label_columns=["Metadata_*", "dose [mg]", "plate"], **options)
    assert data.dimension_names == MEASURES
    assert list(data.columns) == ["Metadata_Dose", "Metadata_Count", "dose [mg]", "plate"]
    assert load(data.origin.path, **data.origin.options).dimension_names == MEASURES


@pytest.mark.parametrize("path", ["t.csv", "t.parquet", "t.npz", "t.npy", "demo:reviews"])
@pytest.mark.parametrize("name", ["Metdata_Dose", "meta*"])
def test_a_name_that_matches_nothing_is_refused(path, name):
    with pytest.raises(InputError, match=r"has no column 'met.* to keep out|no column 'Metdata"):
        load(path, label_columns=[name])


def test_a_column_of_the_labels_file_may_be_named():
    TABLE[["plate"]].to_csv("labels.csv", index=False)
    assert list(load("t.npy", "labels.csv", label_columns="pl*").columns) == ["plate"]


def test_a_streamed_file_follows_the_same_rules(monkeypatch):
    monkeypatch.setattr(streams, "STREAMED_FROM_VALUES", 1)
    how = {"label_columns": ["Metadata_*"], "optional_labels": ["dose [mg]", "absent"]}
    with open_large("t.parquet", LoadOptions.of(how)) as large:
        assert large.stream.contents.dimension_names == MEASURES
    with (
        pytest.raises(InputError, match="no column 'absent'"),
        open_large("t.parquet", LoadOptions(label_columns=("absent",))),
    ):
        pass


def test_new_rows_and_erased_rows_need_not_have_the_labels():
    kept_out = ["--label-column", "Metadata_*", "--label-column", "dose [mg]"]
    command("run", "t.csv", *kept_out, "--concept", "plate", "--method", "leace", "--out", "run")
    TABLE[list(MEASURES)].to_csv("bare.csv", index=False)
    command("apply", "run/eraser.safetensors", "bare.csv", "-o", "erased.csv")
    assert tuple(pd.read_csv("erased.csv")) == MEASURES
    data = load("t.csv", vector_columns=MEASURES)
    assert audit(data, "plate", after="erased.csv").to_dict()["rows"] == 200


@pytest.mark.parametrize(
    ("name", "remedy"),
    [("eraser", "Eraser.load"), ("Transport", "Eraser.load"), ("scrubber", "Scrubber.load")],
)
def test_an_eraser_or_a_scrubber_is_no_data_set_and_holds_no_labels(name, remedy):
    path = SECOND / f"{name}.safetensors"
    for files in ([path], ["t.npy", path]):
        with pytest.raises(InputError, match=f"not data.*{remedy}"):
            load(*files)
