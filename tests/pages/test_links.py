import re

import pytest
from streamlit.testing.v1 import AppTest

from erasure.display.lessons import CHAPTERS
from erasure.utils.files import app_folder


def opened(page, **link):
    app = AppTest.from_file(str(app_folder() / "app.py"), default_timeout=60).run()
    app.switch_page("pages/data.py").run()
    app.switch_page(f"pages/{page}.py")
    app.query_params.update(link)
    app.run()
    assert not app.exception
    return app


@pytest.mark.parametrize("chapter", ["0", "9", "x", "²"])
def test_a_spoilt_lesson_link_opens_the_start(chapter):
    app = opened("learn", chapter=chapter, shape="<b>", at="nan")
    assert app.subheader[0].value == "1. A concept is a direction"


@pytest.mark.parametrize(
    "link",
    [{"demo": "glove"}, {"rank": "-1"}, {"method": "x"}, {"seed": "9" * 5000}]
    + [{"demo": "reviews", name: "x"} for name in ("solver", "concept")],
    ids=lambda link: list(link)[-1],
)
def test_a_spoilt_erase_link_says_why(link):
    assert any(
        "link cannot be followed" in h.proto.body for h in opened("erase", **link).get("html")
    )


def test_the_teaching_plans_links_name_real_settings():
    plan = (app_folder() / "docs" / "teaching.md").read_text("utf-8")
    links = re.findall(r"/learn\?([^)`]+)", plan)
    assert len(links) >= 8
    for link in links:
        given = dict(part.split("=") for part in link.split("&"))
        chapter = CHAPTERS[int(given.pop("chapter")) - 1]
        for name in given.keys() - {"present", "at"}:
            assert given[name] in [o.lower().replace(" ", "-") for o in chapter.settings[name]]
