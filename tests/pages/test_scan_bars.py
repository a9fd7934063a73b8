"""The Erase page's bars of what the vectors reveal."""

import json

from pages._ui.views import scan


def bars(tab):
    sent = (json.loads(node.proto.json or "{}") for node in tab.app.get("bidi_component"))
    return next(data for data in sent if "names" in data and "html" in data)


def test_the_bars_come_before_an_erasure_and_follow_it(new_tab):
    tab = new_tab("erase", "demo=reviews&method=leace&colour=length")
    assert sorted(bars(tab)["names"]) == ["length", "sentiment", "site"]
    assert (tab.widget("Colour by").value, "→" in bars(tab)["html"]) == ("length", False)
    scan._erase(tab.state, tab.job("read.scan").value, "length")
    assert bars(tab.run())["html"].count("→") == 3
    assert tab.result().question.concepts == ("length",)
    assert tab.reloaded().result() is tab.result()
