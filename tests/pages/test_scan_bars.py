"""The Erase page's bars of what the vectors reveal."""

import json

from pages._ui.views import scan
from pages._ui.views.scan import show_scan
from pages._ui.widgets import explorer


def bars(tab):
    sent = (json.loads(node.proto.json or "{}") for node in tab.app.get("bidi_component"))
    return next(data for data in sent if "names" in data and "html" in data)


def test_the_bars_come_before_an_erasure_and_follow_it(new_tab, monkeypatch):
    monkeypatch.setattr(scan, "show_scan", show_scan)
    tab = new_tab("erase", "demo=reviews&method=leace&colour=length")
    assert sorted(bars(tab)["names"]) == ["length", "sentiment", "site"]
    assert (tab.widget("Colour by").value, "→" in bars(tab)["html"]) == ("length", False)
    scan._erase(tab.state, tab.job("read.scan").value, "length")
    assert bars(tab.run())["html"].count("→") == 3
    assert tab.result().question.concepts == ("length",)
    assert tab.reloaded().result() is tab.result()


def test_a_selected_column_gets_a_bar_that_says_it_is_model_labelled(new_tab, monkeypatch):
    monkeypatch.setattr(scan, "show_scan", show_scan)
    tab = new_tab("erase", "demo=explore")
    assert bars(tab)["names"] == ["length"]
    explorer.select(tab.state, list(range(1000)))
    html = bars(tab.run().press("Make these rows a concept"))["html"]
    assert "readable, model-labelled" in html
    assert "proves nothing" in html
