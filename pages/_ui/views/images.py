"""What erasure did to the images: one function a view."""

from collections.abc import Callable
from functools import partial

import streamlit as st

from erasure.display.figures.images import matrix_figure
from erasure.experiment.studies.attributes import attribute_columns, cross_erase
from erasure.experiment.studies.images import ImageStudy
from pages._ui.session import text
from pages._ui.session.jobs import Job
from pages._ui.session.state import Workspace
from pages._ui.widgets import gallery, plots
from pages._ui.widgets.live import follow, show_status

View = Callable[[Workspace, ImageStudy], None]

_ALL = "All classes"
_ACROSS, _ACROSS_ENLARGED = 8, 4
_STOPS = {"-3": -3.0, "-1.5": -1.5, "Erased": 0.0, "+1.5": 1.5, "+3": 3.0}
_MOST_ATTRIBUTES = 8


def _test_rows(workspace: Workspace, study: ImageStudy, count: int) -> list[int]:
    """Draws the filter and the shuffle button, in the row that is open."""
    classes = [_ALL, *study.concept.classes]
    only = st.selectbox(
        "Class",
        classes,
        format_func=lambda name: name if name == _ALL else f"{study.concept.name}: {name}",
        key=workspace.key(f"class-{study.concept.name}"),
        label_visibility="collapsed",
        width=200,
    )
    if st.button("Shuffle", icon=":material/shuffle:"):
        workspace.kept["shuffle"] = workspace.kept.get("shuffle", 0) + 1
    return study.test_rows(count, None if only == _ALL else only, workspace.kept.get("shuffle", 0))


def _one_row(workspace: Workspace, study: ImageStudy) -> int | None:
    with st.container(horizontal=True, vertical_alignment="center"):
        rows = _test_rows(workspace, study, 1)
        typed = st.number_input(
            "Row",
            0,
            len(study.vectors) - 1,
            None,
            placeholder=f"Or type a row, such as {rows[0] if rows else 0}",
            key=workspace.key(f"row-{workspace.kept.get('shuffle', 0)}"),
            label_visibility="collapsed",
            width=280,
        )
    row = next(iter(rows), None) if typed is None else typed
    if row is None or not study.concept.labelled[row]:
        text.caption("There is no labelled image here. Choose another.")
        return None
    return row


def _gallery(workspace: Workspace, study: ImageStudy) -> None:
    with st.container(horizontal=True, vertical_alignment="center"):
        enlarged = st.toggle("Enlarge", key=workspace.key("enlarge"))
        rows = _test_rows(workspace, study, _ACROSS_ENLARGED if enlarged else _ACROSS)
    strips = [(f"{study.class_of(row)} · {row}", study.strip(row)) for row in rows]
    gallery.columns(strips, _ACROSS_ENLARGED if enlarged else _ACROSS)
    text.caption(
        "Test images, which the eraser never saw, with their class and row. Erasure moves every "
        "image to the average between the classes, so a faint trace appears on all. Removed is the "
        f"difference, amplified {study.amplification:.1f} times; mid grey is no change."
    )
    if study.pictures.without is None and study.result.choice.method != "leace":
        text.caption(
            "In photographs the direction overlaps with brightness, so a very dark or light one "
            "can change a lot. LEACE allows for that, and edits least."
        )


def _direction(workspace: Workspace, study: ImageStudy) -> None:
    direction, means = st.columns([1, 1.25], gap="large")
    before, after = study.class_means()
    with direction:
        directions = study.directions()
        gallery.tiles(directions, min(2, len(directions)))
        text.caption(
            f"What is taken from each image, in its own amount. Light is more of it in "
            f"“{study.concept.classes[-1]}”, and dark is less."
        )
    with means:
        strips = [(name, {"Before": before[name], "After": after[name]}) for name in before]
        gallery.columns(strips, len(strips))
        text.caption("Each class's mean image. Linear erasure is complete when they are the same.")


def _slider(workspace: Workspace, study: ImageStudy) -> None:
    if (row := _one_row(workspace, study)) is None:
        return
    face, controls = st.columns([1, 2.2], gap="large")
    with controls:
        amount = st.slider(
            "From the opposite class, through erased, to exaggerated",
            -3.0,
            3.0,
            2.0,
            0.1,
            help="In standard deviations of the images along the removed direction.",
        )
        chosen, *stops = study.slide(row, [amount, *_STOPS.values()])
        pairs = zip(_STOPS, stops, strict=True)
        gallery.tiles({f"{name}: {stop.probability:.0%}": stop.image for name, stop in pairs}, 5)
        text.caption(
            "Each percentage is how sure a probe trained before erasure is of the image's own "
            "class. On real photographs, erasure only softens a smile; pushing further along the "
            "same direction is what makes the concept visible."
        )
    with face:
        label = f"{study.concept.name}: {study.class_of(row)}"
        gallery.tiles({f"{chosen.probability:.0%} sure of “{label}”": chosen.image}, 1)


def _neighbours(workspace: Workspace, study: ImageStudy) -> None:
    if (row := _one_row(workspace, study)) is None:
        return

    def tile(near: int) -> str:
        return f"{study.class_of(near) if study.concept.labelled[near] else 'unlabelled'} · {near}"

    asked, found = st.columns([1, 4.5], gap="medium")
    with asked:
        gallery.tiles({tile(row): study.pictures.of(row, study.vectors)}, 1)
    with found:
        for when, rows in zip(("before", "after"), study.neighbours(row, _ACROSS), strict=True):
            alike = sum(study.concept.values[rows] == study.concept.values[row])
            text.caption(f"Nearest {when} erasure: {alike} of {len(rows)} share its class")
            gallery.tiles(
                {tile(near): study.pictures.of(near, study.vectors) for near in rows}, _ACROSS
            )
    if study.pictures.canvas is None:
        text.caption(
            "A model's features cannot be drawn, so neighbours show what they now stand for."
        )


def _start_crossing(workspace: Workspace, names: list[str]) -> None:
    job, question, choice = Job(), workspace.question, workspace.choice

    def work() -> None:
        workspace.cross = cross_erase(workspace.data, names, question, choice, job)

    workspace.start("cross", job, work)


def _attributes(workspace: Workspace, study: ImageStudy) -> None:
    columns = workspace.memo("attributes", None, lambda: attribute_columns(workspace.data))
    if len(columns) < 2:
        text.notes(["This view compares attributes, and needs two columns with few classes."])
        return
    with st.container(horizontal=True, vertical_alignment="bottom"):
        names = st.multiselect(
            "Attributes",
            columns,
            list(workspace.cross.erasers) if workspace.cross else columns[:6],
            max_selections=_MOST_ATTRIBUTES,
            key=workspace.key("attributes"),
            label_visibility="collapsed",
        )
        if st.button("Erase each"):
            _start_crossing(workspace, names)
        if shuffled := st.button(
            "Shuffle", icon=":material/shuffle:", disabled=not workspace.cross
        ):
            workspace.kept["shuffle"] = workspace.kept.get("shuffle", 0) + shuffled
    if job := workspace.running("cross"):
        follow(job, partial(show_status, job))
        return
    workspace.show_error("cross")
    if (cross := workspace.cross) is None:
        text.caption("Fits an eraser for each attribute, and sees what that does to the others.")
        return
    if canvas := study.pictures.canvas:
        vector = study.vectors[
            cross.telling_rows[workspace.kept.get("shuffle", 0) % len(cross.telling_rows)]
        ]
        erased = {
            f"{name} erased": canvas.draw(eraser(vector)) for name, eraser in cross.erasers.items()
        }
        gallery.tiles({"Original": canvas.draw(vector), **erased}, max(7, 1 + len(erased)))
    plots.draw("matrix", matrix_figure(cross), height=50 + 34 * len(cross.accuracy))


MODEL_VIEWS: dict[str, View] = {"Neighbours": _neighbours, "Every attribute": _attributes}
PIXEL_VIEWS: dict[str, View] = {
    "Gallery": _gallery,
    "Direction": _direction,
    "Slider": _slider,
    **dict(reversed(MODEL_VIEWS.items())),
}
