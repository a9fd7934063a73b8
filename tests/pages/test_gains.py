import io
import json

import numpy as np
import pytest

from erasure import load
from erasure.dataset.pictures import image_bytes


@pytest.mark.usefixtures("complete_audit")
def test_the_other_way_is_one_click_away_and_stays_beside_the_first(new_tab):
    tab = new_tab("erase", "demo=shortcut&method=leace&erased=1")
    assert "erased only within the task" in tab.text
    tab.press("Erase regardless of the task")
    for seen in (tab, tab.reloaded()):
        first, second = seen.said("headline")
        assert (first[:15], second) == ("Within the task", "“site” is not erased.")
        assert "changed sign" in " ".join(seen.said("box"))
    tab.press("Go on with LEACE regardless of the task")
    assert (tab.widget("Erase within the task").value, "within_task=false" in tab.query) == (
        "Never",
        True,
    )
    tab.set("Task to keep", "")
    assert "within_task" not in tab.query.replace("erased.within_task", "")


def test_compare_ranks_a_peer_among_the_methods(new_tab):
    tab = new_tab("compare", "demo=shortcut&methods=leace&ranks=2")
    np.save(file := io.BytesIO(), load("demo:shortcut").vectors[:, :50])
    tab.upload({"<b>.npy": file.getvalue()}, "Vectors erased").press("Compare")
    for seen in (tab, tab.reloaded()):
        titles = [plot["title"] for plot in seen.charts()["multiples"]["plots"]]
        assert titles == ["Original", "LEACE", "<b>.npy"]
        seen.app.session_state["more-charts"] = True
        assert seen.run().charts()["gains"]["figures"][0]["data"][0]["y"] == [
            "LEACE (rank 2) ",
            "&lt;b&gt;.npy ",
        ]
    assert tab.press("Leave it out").outcome[1] == ["This result is out of date"]
    assert "erased file from <b>.npy to none" in tab.reloaded().said("mark")[0]


def test_a_card_switches_the_demo(new_tab):
    tab = new_tab().press("Can a classifier stop cheating?")
    assert (tab.query, tab.buttons("Can a classifier stop cheating?")) == (
        "demo=shortcut&method=rlace",
        [],
    )


def test_an_image_lands_among_the_rows_and_a_broken_one_is_refused(new_tab):
    tab, data = new_tab("erase", "demo=faces"), load("demo:faces")
    tab.upload({"me.png": image_bytes(data.pictures.of(7, data.vectors))}, "Drop an image")
    (marks,) = (
        json.loads(n.proto.json) for n in tab.app.get("bidi_component") if '"near"' in n.proto.json
    )
    assert (marks["near"][0][0], marks["guest"]["text"]) == (7, "me.png")
    assert "can be read" in tab.upload({"x.png": b"no picture"}, "Drop an image").said("error")[0]


def test_own_text_stays_out_of_the_address_until_it_is_asked_for(new_tab, model_folder):
    tab = new_tab("erase", "demo=reviews&method=leace&erased=1")
    tab.set("Your own text", "The soup was cold.").set("Search", "secret")
    assert ("soup" in tab.query, "secret" in tab.query) == (False, False)
    assert tab.reloaded().widget("Your own text").value == "The soup was cold."
    lists = [
        n.proto.body
        for n in tab.set("Search", "").app.get("html")
        if '"lab-ranking"' in n.proto.body
    ]
    assert ["soup" in body for body in lists] == [True, True]
    assert "soup" in new_tab("erase", tab.press("Put my text in the link").query).query
    assert "rice" not in tab.set("Your own text", "The rice was cold.").query
