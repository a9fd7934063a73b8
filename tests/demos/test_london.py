import pytest

from erasure import InputError, load
from erasure.demos import london
from erasure.experiment.question import first_question
from erasure.utils.files import CACHE_VARIABLE
from tests.io.stand_in import stand_in


@pytest.fixture
def london_site(real_folder, tmp_path, monkeypatch):
    table, folder = london.photographs(), real_folder / "london"
    table = table[[(folder / path).exists() for path in table["path"]]].reset_index(drop=True)
    with stand_in({f"/{path}": (folder / path).read_bytes() for path in table["path"]}) as server:
        monkeypatch.setattr(london, "SITE", server.url)
        monkeypatch.setattr(london, "photographs", lambda: table)
        monkeypatch.setenv(CACHE_VARIABLE, str(tmp_path))
        yield server


def test_london_is_checked_fetched_once_and_aligned(london_site):
    london_site.faults.append("portal")
    with pytest.raises(InputError, match="does not match the known hash"):
        load("demo:london")
    data = load("demo:london", size=100)
    load("demo:london")
    assert len(london_site.asked) == 1 + 6
    assert data.columns.groupby("person")["smile"].agg(set).tolist() == [{"yes", "no"}] * 3
    assert (first_question(data.name, data.columns).group, "DeBruine" in data.notes[0]) == (
        "person",
        True,
    )
    for face in data.vectors.reshape(6, 100, 100):
        for across in (33, 67):
            eye, cheek = (face[y - 1 : y + 1, across - 1 : across + 1].mean() for y in (40, 54))
            assert eye < 0.6 * cheek
