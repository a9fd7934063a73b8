import io

import numpy as np

from erasure import load


def test_the_other_way_is_one_click_away_and_stays_beside_the_first(new_tab):
    tab = new_tab("erase", "demo=shortcut&method=leace&erased=1")
    assert "erased only within that task" in tab.text
    tab.press("Erase regardless of the task")
    for seen in (tab, tab.reloaded()):
        first, second = seen.said("headline")
        assert ("beyond what the task" in first, "changed sign" in second) == (True, True)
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
        assert seen.charts()["gains"]["figures"][0]["data"][0]["y"] == [
            "LEACE (2) ",
            "&lt;b&gt;.npy ",
        ]
    assert tab.press("Leave it out").outcome[1] == ["This is out of date"]
    assert "after" in tab.reloaded().said("mark")[0]
