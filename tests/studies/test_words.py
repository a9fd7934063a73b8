import json

import numpy as np
import pandas as pd
import pytest
from gensim.models import KeyedVectors

from benchmarks import real_data
from erasure import load
from erasure.cli import main
from erasure.experiment.question import first_question
from erasure.experiment.run import Experiment
from erasure.experiment.source import MethodChoice
from erasure.studies.words import WordStudy


def in_gensim(words, vectors):
    model = KeyedVectors(vectors.shape[1], dtype=vectors.dtype)
    model.add_vectors(words, vectors)
    return model


def run_json(arguments, capsys):
    with pytest.raises(SystemExit, match=r"^0$"):
        main([*arguments, "--json"])
    return json.loads(capsys.readouterr().out)


@pytest.mark.usefixtures("glove")
def test_the_command_reproduces_the_reference_on_glove(capsys):
    path = str(real_data.folder() / "glove.100d.txt.gz")
    found = run_json(["run", path, "--pair", "he,she", "--per-side", "7500"], capsys)
    effects = [[t[w]["effect"] for w in ("before", "after")] for t in found["words"]["weat"]]
    expected = [[1.72, 0.80], [1.54, 0.77], [1.28, -0.8]]
    np.testing.assert_allclose(np.array(effects)[[0, 1, 3]], expected, atol=0.1)
    assert found["words"]["simlex"]["pearson_after"] == pytest.approx(0.321, abs=0.01)
    assert found["concept"]["after_fresh_rows"] == pytest.approx(0.52, abs=0.02)


def test_a_verbs_forms_stay_together_and_draw_nearer():
    data = load("demo:tense")
    result = Experiment(data, first_question(data.name, data.columns)).run(
        MethodChoice("mean-projection")
    )
    assert pd.Series(result.roles).groupby(data.columns["verb"]).nunique().max() == 1
    past = WordStudy(result).partners[0]
    rows = np.flatnonzero((data.columns["tense"] == "past") & (result.roles != "fit"))
    model = in_gensim(data.columns["word"].tolist(), result.fit.eraser(data.vectors))
    nearest = [model.most_similar(word, topn=1)[0][0] for word in data.columns["word"][rows]]
    assert past.after == pytest.approx((data.columns["verb"][rows] == nearest).mean(), abs=0.003)
    assert past.after > past.before
