"""The static site suggests a next step only if it has a page for that step."""

from types import SimpleNamespace

import pytest

from erasure.demos.shipped import EMOJI
from erasure.display import html
from erasure.display.export import site
from erasure.display.text.next_steps import step_label
from erasure.experiment.source import MethodChoice
from erasure.studies.next_steps import NextStep


@pytest.mark.parametrize(
    ("method", "question", "expected"),
    [
        ("kernel-game", "same", "emoji-kernel-game"),
        ("kernel-game", "another", None),
        ("pair-pca", "same", None),
    ],
)
def test_a_step_is_linked_or_left_out(monkeypatch, method, question, expected):
    step = NextStep("beside", "a step", question, MethodChoice(method), {})
    monkeypatch.setattr(site, "recommended_step", lambda _: step)
    page = site._step_page(EMOJI, SimpleNamespace(question="same"))
    assert page == expected

    template = html._TEMPLATES.get_template("site-demo.html")
    context = template.new_context({"step": step, "step_page": page, "step_label": step_label})
    text = "".join(template.blocks["next_step"](context))
    if expected:
        assert f'href="{expected}.html"' in text
        assert f"{expected}.html" in site.site_names()
    else:
        assert text == ""
