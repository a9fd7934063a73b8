"""One HTML file that tells a run, and needs nothing else to open."""

import platform
from base64 import b64encode
from contextlib import suppress
from importlib.metadata import PackageNotFoundError, version
from typing import Any

from plotly.offline import get_plotlyjs

from erasure.dataset import row_captions
from erasure.dataset.pictures import data_url
from erasure.display.export.figure import figure_svg
from erasure.display.export.presentation import Presentation
from erasure.display.export.rendering import render
from erasure.display.export.scores import score_table
from erasure.display.export.snippets import snippets_for
from erasure.display.export.tables import measures
from erasure.display.export.text_tables import weat_table, word_findings
from erasure.display.figures import layout
from erasure.display.figures.images import sprite
from erasure.display.figures.live import live_figures
from erasure.display.figures.probes import describe_probes
from erasure.display.figures.scatter import before_and_after
from erasure.display.figures.style import STATUS_COLOURS
from erasure.display.figures.views import AXES
from erasure.experiment.result import Result
from erasure.experiment.studies.images import ImageStudy
from erasure.io.demos import first_axes
from erasure.request.codec import repeat_command

_GALLERY_ROWS = 8
_NOTEBOOK_POINTS = 2500
_PACKAGES = ("erasure-lab", "numpy", "scipy", "scikit-learn", "torch", "pandas", "plotly")
_ENCODING_PACKAGES = ("sentence-transformers", "transformers")


def _versions(result: Result) -> dict[str, str]:
    found = {"Python": platform.python_version()}
    for name in _PACKAGES + (_ENCODING_PACKAGES if "encoder" in result.data.origin.options else ()):
        with suppress(PackageNotFoundError):  # run from a checkout that was never installed
            found[name] = version(name)
    return found


def _settings(presentation: Presentation) -> dict[str, Any]:
    result, question = presentation.result, presentation.result.question
    used = result.fitted and result.fit.eraser.metadata.get("settings")
    shown = {
        "Data": result.data.name,
        "Encoder": result.data.encoder or None,
        "Concept": ", ".join(question.concepts),
        "Task": question.task,
        "Group": question.group,
        "Pairs": question.pairs,
        "Method": result.title,
        "Rank": result.fitted and result.fit.eraser.rank,
        "Split": question.split,
        "Seed": question.seed,
        "Seeds": question.seeds if question.seeds > 1 else None,
        "Axes": AXES[presentation.axes],
    }
    own = {k: v for k, v in used.items() if k != "rank"} if isinstance(used, dict) else {}
    return {name: value for name, value in (shown | own).items() if value is not None}


def _charts(presentation: Presentation) -> dict[str, str]:
    result, colours = presentation.result, presentation.colours
    pair = before_and_after(presentation.view, colours, row_captions(result.data), "")
    charts = {
        "picture": layout.describe(
            pair,
            height=380,
            min_width=300,
            legend=colours.legend,
            revision=1,
            sprite=sprite(result.data, presentation.view.rows),
        ),
        "probes": describe_probes(result.audit),
    }
    if presentation.curves:
        charts["curves"] = layout.describe(
            live_figures(presentation.curves), height=170, min_width=220
        )
    return charts


def _gallery(result: Result) -> list[dict[str, str]]:
    if not (result.fitted and result.data.pictures and result.data.pictures.canvas):
        return []
    study = ImageStudy(result)
    strips = (study.strip(row) for row in study.test_rows(_GALLERY_ROWS))
    return [{title: data_url(image) for title, image in strip.items()} for strip in strips]


def report_html(presentation: Presentation) -> str:
    result, study = presentation.result, presentation.words
    weats = [test for test in study.weats if test.before] if study else []
    return render(
        "report.html",
        result=result,
        drawn=len(presentation.view.rows),
        colour=presentation.colour_name,
        charts=_charts(presentation),
        scores=score_table(result),
        measures=measures(result),
        weats=weat_table(weats) if weats else None,
        word_findings=list(word_findings(study)) if study else [],
        gallery=_gallery(result),
        settings=_settings(presentation),
        versions=_versions(result),
        command=repeat_command(result),
        snippets=snippets_for(result.fit.eraser) if result.fitted else {},
        colours=STATUS_COLOURS,
        chart_styles=layout.STYLES.read_text("utf-8"),
        chart_script=layout.script(),
        plotly=get_plotlyjs(),
    )


def notebook_html(result: Result) -> str:
    """With no script, so that it also shows in a notebook that is not trusted."""
    presentation = Presentation(result, first_axes(result.data), most_drawn=_NOTEBOOK_POINTS)
    return render(
        "notebook.html",
        result=result,
        picture=b64encode(figure_svg(presentation).encode()).decode(),
        scores=score_table(result),
        measures=measures(result),
        colours=STATUS_COLOURS,
    )
