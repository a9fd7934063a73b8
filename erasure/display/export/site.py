"""Build the static site: the lesson and the demos, computed and drawn by the app's own code."""

import re
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from importlib.metadata import version
from itertools import product

from latex2mathml.converter import convert
from markdown_it import MarkdownIt

from erasure.demos import DEFAULT_DEMO, DEMOS, held_demo, is_ready_demo
from erasure.demos.demo import PREFIX, Demo
from erasure.demos.faces import FACES
from erasure.display import playground
from erasure.display.export.plot import ExportOptions
from erasure.display.export.report import report_values
from erasure.display.figures import layout
from erasure.display.html import render
from erasure.display.lessons import CHAPTERS
from erasure.experiment.callbacks import EVERY_ROUND, Callbacks, SilentCallbacks
from erasure.experiment.question import first_question
from erasure.experiment.result import Result
from erasure.experiment.source import MethodChoice
from erasure.io.files import InputFile
from erasure.request.execute import execute
from erasure.request.request import Request
from erasure.studies.next_steps import recommended_step
from erasure.utils.files import app_folder

_METHODS = (MethodChoice("rlace"), MethodChoice("leace"), MethodChoice("kernel-game"))
_PIXEL_METHODS = (
    MethodChoice("whitened-rlace"),
    MethodChoice("leace"),
    MethodChoice("transport", settings={"target": "no"}),
)
_FRONT_POINTS = 900  # so that the first page stays under 3 MB
_FORMULA = re.compile(r"\$\$(.+?)\$\$|\$(.+?)\$", re.DOTALL)

File = tuple[str, str]  # a file's name and its contents


def _demos() -> list[Demo]:
    """Return the demos that are ready to use without a download."""
    return [demo for name, demo in DEMOS.items() if is_ready_demo(name) and demo.concept]


def _methods_for(demo: Demo) -> tuple[MethodChoice, ...]:
    return _PIXEL_METHODS if demo is FACES else _METHODS


def _page_name(demo: Demo, choice: MethodChoice) -> str:
    return f"{demo.name.removeprefix(PREFIX)}-{choice.method}"


def _page(template: str, name: str, **values: object) -> File:
    """Render a site template with the shared menu, and return it as the file `name`.html."""
    demos = ((demo.title, _page_name(demo, _methods_for(demo)[0])) for demo in _demos())
    menu = [("The lesson", "lesson-1"), ("Playground", "playground"), *demos]
    menu += [("Glossary", "glossary"), ("The app", "about")]
    shared = {"menu": menu, "here": name, "chart_styles": layout.styles()}
    return f"{name}.html", render(f"site-{template}.html", **shared | values)


def _markdown_to_html(markdown: str) -> str:
    """Convert Markdown to HTML, with its formulas as MathML, which browsers can draw natively."""
    formulas = [
        convert(match[1] or match[2], display="block" if match[1] else "inline")
        for match in _FORMULA.finditer(markdown)
    ]
    # A placeholder character stands in for each formula while the Markdown is rendered.
    first, *rest = (
        MarkdownIt().enable("table").render(_FORMULA.sub("\ue000", markdown)).split("\ue000")
    )
    return first + "".join(formula + text for formula, text in zip(formulas, rest, strict=True))


def _chapters(callbacks: Callbacks) -> Iterator[File]:
    """Yield a page for each chapter, with an animation for every combination of its settings."""
    chapters = [(number, f"lesson-{number}") for number in range(1, len(CHAPTERS) + 1)]
    first_pages = {
        d.name.removeprefix(PREFIX): _page_name(d, _methods_for(d)[0]) for d in DEMOS.values()
    }
    for (number, name), chapter in zip(chapters, CHAPTERS, strict=True):
        callbacks.stage(f"Chapter {number}")
        films = {}
        for options in product(*chapter.settings.values()):
            settings = dict(zip(chapter.settings, options, strict=True))
            films[",".join(options)] = chapter.film(**settings).describe()
        prose = {
            "text": _markdown_to_html(chapter.text),
            "formula": _markdown_to_html(chapter.formula),
        }
        navigation = {"number": number, "chapters": chapters, "first_pages": first_pages}
        yield _page("chapter", name, chapter=chapter, films=films, **navigation, **prose)


class _WithCurves(SilentCallbacks):
    """Callbacks that ask for the training curves to be measured in every round."""

    def curve_detail(self) -> str:
        """Tell an iterative fit to measure its training curves in every round."""
        return EVERY_ROUND


def _step_page(demo: Demo, result: Result) -> str | None:
    """Return the page that shows the result's suggested next step, or None if the site has none."""
    step = recommended_step(result)
    if step and step.question == result.question and step.choice in _methods_for(demo):
        return _page_name(demo, step.choice)
    return None


def _demo_pages(demo: Demo, callbacks: Callbacks) -> Iterator[File]:
    """Run each method on a demo and yield its page. The default demo also yields the front page."""
    data = held_demo(demo.name)
    request = Request(InputFile(demo.name), question=first_question(data.name, data.columns))
    methods = [(choice.title, _page_name(demo, choice)) for choice in _methods_for(demo)]
    for choice in _methods_for(demo):
        callbacks.stage(f"{demo.title} with {choice.title}")
        result = execute(replace(request, source=choice), _WithCurves(callbacks), data)
        page = partial(
            _page, "demo", demo=demo, methods=methods, step_page=_step_page(demo, result)
        )
        yield page(
            _page_name(demo, choice), is_front=False, **report_values(result, ExportOptions())
        )
        if (demo.name, choice) == (DEFAULT_DEMO, _METHODS[0]):
            front = ExportOptions(most_drawn=_FRONT_POINTS)
            yield page("index", is_front=True, **report_values(result, front))


def site_names() -> list[str]:
    """Return the names of the files that `site_files` yields, without computing them."""
    pages = [_page_name(demo, choice) for demo in _demos() for choice in _methods_for(demo)]
    pages += [f"lesson-{number}" for number in range(1, len(CHAPTERS) + 1)]
    pages = ["index", "about", "glossary", "playground", *pages]
    return ["lab.js", *(f"{name}.html" for name in pages)]


def site_files(callbacks: Callbacks) -> Iterator[File]:
    """Compute the site, and yield its files one by one."""
    yield "lab.js", layout.script_for_files()
    credits = (app_folder() / "assets" / "README.md").read_text("utf-8")
    notices = "\n\n".join(demo.notices_text() for demo in DEMOS.values() if demo.notices)
    about = {
        "credits": _markdown_to_html(credits),
        "notices": notices,
        "version": version("erasure-lab"),
    }
    yield _page("about", "about", **about)
    yield _page("glossary", "glossary")
    yield _page("playground", "playground", playground=playground)
    yield from _chapters(callbacks)
    for demo in _demos():
        yield from _demo_pages(demo, callbacks)
