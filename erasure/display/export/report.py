"""Render the report as HTML and its plot as SVG, from templates that escape every value."""

import platform
from base64 import b64encode
from collections.abc import Iterator
from contextlib import suppress
from importlib.metadata import PackageNotFoundError, version
from typing import Any

import numpy as np
from markdown_it import MarkdownIt

from erasure.dataset.pictures import data_url
from erasure.demos import DEMOS
from erasure.display.export.plot import ExportOptions, Plot, plot_of
from erasure.display.export.snippets import snippets_for
from erasure.display.export.tables import (
    folded,
    gain_table,
    measures,
    score_table,
    weat_table,
    word_findings,
)
from erasure.display.figures import layout
from erasure.display.figures.explorer import describe_neighbours, describe_pair, describe_rows
from erasure.display.figures.live import describe_curves
from erasure.display.figures.probes import describe_probes
from erasure.display.figures.scan import scan_html, scan_styles
from erasure.display.figures.scatter import (
    marker_size,
    shared_ranges,
    unlabelled_first,
)
from erasure.display.figures.style import STATUS_COLOURS, one_line
from erasure.display.figures.views import AXES
from erasure.display.html import render
from erasure.display.text.account import fit_summary, within_note
from erasure.display.text.answers import answers
from erasure.display.text.next_steps import step_effect, step_label
from erasure.display.text.nouns import noun_for
from erasure.display.text.verdict import verdicts
from erasure.experiment.result import Result
from erasure.request.codec import repeat_command
from erasure.studies.images import ImageStudy
from erasure.studies.next_steps import recommended_step
from erasure.studies.scan import scan_result
from erasure.studies.words import word_study
from erasure.utils.names import NOT_IN_XML

_WIDTH, _PANEL, _TOP = 1000, np.array([440, 360]), 40
_PANEL_LEFTS, _MOST_DOTS = (45, 545), 20_000
_LETTER_WIDTH, _LINE_HEIGHT = 9, 24


def _legend(plot: Plot) -> Iterator[dict[str, Any]]:
    """Yield the legend's entries with their positions, starting a new line when one is full."""
    x, y = _PANEL_LEFTS[0], _TOP + _PANEL[1] + 60
    heading = {"name": f"{plot.colour_name}:", "colour": "", "mark": ""}
    for entry in [heading, *plot.colours.legend]:
        name = one_line(NOT_IN_XML.sub(" ", entry["name"]))
        mark = {"": 0, "dot": 16, "scale": 104}[entry["mark"]]
        width = mark + _LETTER_WIDTH * len(name) + 12
        if x + width > _WIDTH:
            x, y = _PANEL_LEFTS[0], y + _LINE_HEIGHT
        yield {**entry, "name": name, "x": x, "y": y, "text_x": x + mark}
        x += width


def figure_svg(result: Result, options: ExportOptions) -> str:
    """Return the plots of the rows before and after erasure, side by side, as SVG."""
    plot = plot_of(result, options)
    view, colours = plot.view, plot.colours
    assert view.after is not None
    title = one_line(NOT_IN_XML.sub(" ", result.title))
    after = f"After: {title}" if not result.fitted else f"After {title}"
    if scope := result.scores.worst_concept.scope:
        after += f", audited only {scope}"
    panels = {"Before": view.before, after: view.after}
    low, high = np.array(shared_ranges(list(panels.values()))).T
    order = unlabelled_first(view, colours)
    order = order[order < _MOST_DOTS]
    codes = colours.codes[view.rows[order]].tolist()
    drawn = []
    for left, (title, panel) in zip(_PANEL_LEFTS, panels.items(), strict=True):
        x, y = ((panel.points[order] - low) / (high - low) * _PANEL).T
        dots = zip(x.round(1).tolist(), (_PANEL[1] - y).round(1).tolist(), codes, strict=True)
        drawn.append({"left": left, "title": title, "axes": panel.titles, "dots": dots})
    legend = list(_legend(plot))
    return render(
        "figure.svg",
        width=_WIDTH,
        height=legend[-1]["y"] + 20,
        top=_TOP,
        size=_PANEL,
        panels=drawn,
        # Not every drawing program reads rgba().
        fills=["#DDDEE3", *colours.colours[1:]],
        radius=round(marker_size(len(order)) / 2, 1),
        legend=legend,
    )


_GALLERY_ROWS = 8
_NOTEBOOK_POINTS = 2500
_PACKAGES = ("erasure-lab", "numpy", "scipy", "scikit-learn", "torch", "pandas", "plotly")
_ENCODING_PACKAGES = ("sentence-transformers", "transformers")


def _versions(result: Result) -> dict[str, str]:
    """Return the versions of Python and of the packages that the result depends on."""
    versions = {"Python": platform.python_version()}
    packages = list(_PACKAGES)
    if "encoder" in result.data.origin.options:
        packages += _ENCODING_PACKAGES
    for name in packages:
        with suppress(PackageNotFoundError):  # as in a checkout that was never installed
            versions[name] = version(name)
    return versions


def _settings(result: Result, options: ExportOptions) -> dict[str, Any]:
    """Return the run's settings by their labels, leaving out those that were not set."""
    question, plot = result.question, plot_of(result, options)
    method_settings = result.fitted and result.fit.eraser.metadata.get("settings")
    settings = {
        "Data": result.data.name,
        "Encoder": result.data.encoder or None,
        "Concept": ", ".join(question.concepts),
        "Task": question.task,
        "Within clusters": "yes" if question.within_clusters else None,
        "Within the task": question.task and ("yes" if result.is_within_task else "no"),
        "Group": question.group,
        "Pairs": question.pairs,
        "Method": result.title,
        "Rank": result.fitted and result.fit.eraser.rank,
        "Split": question.split,
        "Seed": question.seed,
        "Seeds": question.seeds if question.seeds > 1 else None,
        "Axes": AXES[plot.axes_name],
    }
    if isinstance(method_settings, dict):
        settings |= {name: value for name, value in method_settings.items() if name != "rank"}
    return {name: value for name, value in settings.items() if value is not None}


def _charts(result: Result, options: ExportOptions) -> dict[str, str]:
    """Return the descriptions from which the browser draws the report's charts."""
    plot, shows_texts = plot_of(result, options), not options.is_bare
    scatter = describe_pair(
        result.data, plot.view, plot.colours, names_regions=shows_texts, revision=1, glides=True
    )
    charts = {"picture": scatter, "probes": describe_probes(result.scores)}
    if curves := result.curves:
        charts |= {
            "curve": describe_curves(curves, first=True, plotted=(result.data, plot.view)),
            "curves": describe_curves(curves, first=False),
        }
    return charts


def _score_values(result: Result) -> dict[str, Any]:
    """Return the answers and scores that both the report and the notebook view show."""
    return {
        "result": result,
        "answers": answers(result),
        "verdicts": verdicts(result),
        "within_note": within_note(result),
        "fit_summary": fit_summary(result),
        "step": recommended_step(result),
        "step_label": step_label,
        "step_effect": step_effect,
        "scores": score_table(result),
        "gains": gain_table(result),
        "measures": measures(result),
    }


def _gallery(result: Result) -> list[dict[str, str]]:
    """Return some test images before and after the edit, as data URLs, if the data is pixels."""
    if not (result.fitted and result.data.pictures and result.data.pictures.canvas):
        return []
    study = ImageStudy(result)
    strips = (study.strip(row) for row in study.test_rows(_GALLERY_ROWS))
    return [{title: data_url(image) for title, image in strip.items()} for strip in strips]


def report_values(result: Result, options: ExportOptions) -> dict[str, Any]:
    """Return the values for report.html, or for a template that extends it."""
    is_bare, plot = options.is_bare, plot_of(result, options)
    study, rows = None if is_bare else word_study(result), plot.view.rows
    weats = [test for test in study.weats if test.before] if study else []
    demo = DEMOS.get(result.data.origin.path)
    labels = result.data.columns[result.question.concepts[0]].iloc[rows].astype("str").fillna("")
    return {
        **_score_values(result),
        "drawn": len(rows),
        "noun": noun_for(result.data),
        "colour": plot.colour_name,
        "explored": {
            "charts": _charts(result, options),
            "rows": describe_rows(result.data, rows, bare=is_bare),
            "labels": [one_line(label, 24) for label in labels],
            "nearest": describe_neighbours(result.data, result.erasure, rows),
        },
        "scan": scan_html(scan_result(result)),
        "folded": folded,
        "notes": [fit_summary(result), *([] if is_bare else result.data.notes), *result.notes],
        "weats": weat_table(weats) if weats else None,
        "word_findings": list(word_findings(study)) if study else [],
        "gallery": [] if is_bare else _gallery(result),
        "settings": _settings(result, options),
        "versions": _versions(result),
        "command": repeat_command(result),
        "snippets": snippets_for(result.fit.eraser) if result.has_eraser_file else {},
        "colours": STATUS_COLOURS,
        "chart_styles": layout.styles() + scan_styles(),
        "credit": MarkdownIt().renderInline(demo.credit) if demo else "",
        "notices": demo.notices_text() if demo else "",
    }


def report_html(result: Result, options: ExportOptions) -> str:
    return render("report.html", **report_values(result, options), script=layout.script_for_files())


def notebook_html(result: Result) -> str:
    """Return the report without scripts, so that it also shows in an untrusted notebook."""
    options = ExportOptions(most_drawn=_NOTEBOOK_POINTS)
    picture = b64encode(figure_svg(result, options).encode()).decode()
    return render(
        "notebook.html", **_score_values(result), picture=picture, styles=layout.styles("result")
    )
