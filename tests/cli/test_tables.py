"""Tables about people, and that what comes out is what was asked for."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from safetensors import safe_open
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import cross_val_score

from erasure import Eraser, InputError, load
from erasure.display.export import run_files
from tests import oracles
from tests.people import census

RUN = "run people.csv --concept sex --method leace"


def auc(table, sex):
    features = pd.get_dummies(table.drop(columns=["id", "sex"])).astype(float)
    features = (features - features.mean()) / features.std()
    return cross_val_score(LogisticRegression(), features, sex, scoring="roc_auc").mean()


def test_a_column_that_passes_through_is_named_and_all_columns_erases_it(erasure):
    people = census()
    people.to_csv("people.csv", index=False)
    plain = json.loads(erasure(f"{RUN} --out plain --json"))
    (warning,) = (w["text"] for w in plain["warnings"] if w["code"] == "passed-through")
    assert ("'role'" in warning, "'job'" in warning) == (True, False)
    written = pd.read_csv("plain/erased.csv")
    assert (list(written), auc(written, people["sex"]) > 0.85) == (list(people), True)

    whole = json.loads(erasure(f"{RUN} --all-columns --out whole --json"))
    written = pd.read_csv("whole/erased.csv")
    assert not any(warning["code"] == "passed-through" for warning in whole["warnings"])
    assert auc(written, people["sex"]) < 0.55
    assert list(dict.fromkeys(name.partition("=")[0] for name in written)) == list(people)
    assert "job=(missing) or other" in written
    assert any("'diver'" in note for note in whole["notes"])

    second = census(2000, seed=1).iloc[:, ::-1]
    second.loc[:9, "job"] = "pilot"
    second.to_csv("second.csv", index=False)
    said = erasure("apply whole/eraser.safetensors second.csv -o out.csv", notes=True)
    assert "unseen or rare categories as '(missing) or other': 'diver', 'pilot'" in said
    assert auc(pd.read_csv("out.csv"), second["sex"]) < 0.6
    erasure("apply whole/eraser.safetensors people.csv -o again.csv")
    pd.testing.assert_frame_equal(pd.read_csv("again.csv"), written)
    second.drop(columns="job").to_csv("short.csv", index=False)
    assert "lacks 'job'" in erasure("apply whole/eraser.safetensors short.csv -o no.csv", 2)

    for folder, version in (("plain", "1"), ("whole", "2")):  # a reader of 1 refuses 2
        with safe_open(f"{folder}/eraser.safetensors", "np") as stored:
            assert stored.metadata()["format_version"] == version
    code = Path("whole/using-the-eraser.md").read_text().split("```python")[1].split("```")[0]
    exec(code.replace("table.csv", "people.csv").replace("eraser.s", "whole/eraser.s"), ran := {})
    np.testing.assert_allclose(ran["erased"], load("whole/erased.npz").vectors)


def test_a_stored_eraser_still_encodes_and_erases_its_table(file):
    path = Path(__file__).parents[1] / "files" / "format-2-table.safetensors"
    data = load(file("role,hours,job,age,wage\nwife,38,nurse,30,29000\n"), like=path)
    assert data.dimension_names[:3] == ("age", "role=husband", "role=single")
    erased = Eraser.load(path)(data.vectors)[0, :3]
    np.testing.assert_allclose(erased, [-1.02166, 0.58323, -0.02383], atol=1e-5)


def test_a_published_table_reads_as_it_is(file):
    people = census(500).drop(columns="id")
    people["hours"] = people["hours"].astype(object).mask(people.index < 50, "?")
    text = "".join(", ".join(map(str, row)) + "\n" for row in people.itertuples(index=False))
    data = load(file(text + "\n", "people.data"), all_columns=True, label_columns=["column 3"])
    assert data.columns["column 3"].tolist() == people["sex"].tolist()
    features = pd.DataFrame(data.vectors, columns=data.dimension_names)
    assert features["column 2=wife"].tolist() == (people["role"] == "wife").tolist()
    assert features["column 4=(missing)"].sum() == 50
    assert features["column 6"].std(ddof=0) == pytest.approx(1)


def test_a_stray_word_among_numbers_is_named(file):
    text = census(500).to_csv(index=False) + "500,40,wife,Female,forty,clerk,1\n"
    with pytest.raises(InputError, match="'hours' holds numbers, and also 'forty'"):
        load(file(text), all_columns=True)


@pytest.fixture
def voices(erasure, one_split):
    X, y = oracles.blobs(400, 4)
    table = pd.DataFrame(X, columns=["height", "weight", "pitch", "tempo"])
    table.insert(2, "sex", np.array(["f", "m"])[y])
    table.to_csv("people.csv", index=False, sep=";", decimal=",")
    erasure(f"{RUN} --out run")
    return table


def test_columns_are_matched_by_name_and_a_table_comes_back_as_it_came(erasure, voices):
    erased = pd.read_csv("run/erased.csv", sep=";", decimal=",")
    assert (list(erased), erased["pitch"].dtype) == (list(voices), float)
    voices.rename(columns={"pitch": "tone"}).to_csv("other.csv", index=False)
    refusal = erasure("apply run/eraser.safetensors other.csv -o out.csv", 2)
    assert "lack 'pitch', and have 'tone'" in refusal
    voices.assign(tone=voices["pitch"] * 3).iloc[:, ::-1].to_csv("wider.csv", index=False)
    erasure("apply run/eraser.safetensors wider.csv -o out.csv")
    pd.testing.assert_frame_equal(pd.read_csv("out.csv")[list(voices)], erased)


def contents(folder):
    return {path.name: path.read_bytes() for path in Path(folder).iterdir()}


def test_a_folder_holds_one_whole_run_and_the_users_own_files(erasure, voices, monkeypatch):
    Path("run/notes.txt").write_text("mine")
    Path("run/erased.xlsx").write_text("mine too")
    assert "'erased.csv' from an earlier run" in erasure(f"{RUN} --out run --format parquet", 2)
    Path("run/erased.csv").unlink()
    erasure(f"{RUN} --out run --format parquet")
    before = contents("run")
    assert ("erased.csv" in before, "erased.parquet" in before) == (False, True)
    assert (before["notes.txt"], before["erased.xlsx"]) == (b"mine", b"mine too")
    assert "not on record" in erasure(f"{RUN} --out run --format xlsx", 2)

    def full_disk(result, options):
        raise OSError(28, "No space left on device")

    monkeypatch.setitem(run_files.RUN_FILES, "figure.svg", full_disk)
    assert "No space left" in erasure(f"{RUN} --out run --format parquet --seed 1", 2)
    assert contents("run") == before


def test_an_audit_never_deletes_the_eraser_of_an_earlier_run(erasure, voices):
    before = contents("run")
    np.save("other.npy", np.load("run/erased.npz")["vectors"])
    command = " ".join(RUN.split()[:4])
    refusal = erasure(f"{command} --after other.npy --out run", 2)
    assert "'eraser.safetensors'" in refusal
    assert "Training" not in refusal
    assert contents("run") == before
