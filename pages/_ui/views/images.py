"""What erasure did to the images: one function a view."""

from collections.abc import Callable
from typing import Any

import streamlit as st

from erasure.demos.london import LONDON
from erasure.display.figures.images import matrix_figure
from erasure.display.text.answers import named
from erasure.request.codec import number
from erasure.studies.attributes import attribute_columns
from erasure.studies.images import ImageStudy
from pages._ui import text
from pages._ui.studies import CROSS
from pages._ui.tab import Tab
from pages._ui.views.own_photograph import show_own_photograph
from pages._ui.views.read_choices import choose_features, features_of
from pages._ui.widgets import gallery, plots, remember, results

View = Callable[[Tab, ImageStudy], None]

_ALL = "All classes"
_ACROSS, _ACROSS_ENLARGED = 8, 4
_STOPS = {"-3": -3.0, "-1.5": -1.5, "Erased": 0.0, "+1.5": 1.5, "+3": 3.0}
_MOST_ATTRIBUTES = 8


def offer_other_features(tab: Tab) -> None:
    """Let the user read image files again, at another size or in colour."""
    request, state = tab.request.read, tab.loaded.state
    if not (request.demo == LONDON.name or (state and state.menus.has_images)):
        return
    was, loading_job = features_of(request), tab.loading_job
    with st.expander("Size and colour"):
        features = choose_features(lambda name: tab.key(f"images-{name}"), was)
        if st.button("Read the images again", disabled=features.name == was.name):
            tab.read(request.reread(features=None, **features.options))
            st.rerun()
    if (
        loading_job
        and loading_job.error
        and loading_job.request.data == request.data
        and not request.demo
    ):
        text.error(loading_job.error)


def _shuffles() -> int:
    return remember.count("shuffle", st.button("Shuffle", icon=":material/shuffle:"))


def _test_rows(study: ImageStudy, count: int) -> tuple[list[int], int]:
    """Draws the filter and the shuffle button, in the row that is open."""
    only = remember.one_of(
        "class",
        st.selectbox,
        "Class",
        [_ALL, *study.concept.classes],
        scope=f"images of {study.concept.name}",
        format_func=lambda name: name if name == _ALL else f"{study.concept.name}: {name}",
        label_visibility="collapsed",
        width=200,
    )
    shuffles = _shuffles()
    return study.test_rows(count, None if only == _ALL else only, shuffles), shuffles


def _one_row(study: ImageStudy) -> int | None:
    last = len(study.vectors) - 1

    def draw(start: int | None, key: str) -> int | None:
        hint = f"Or type a row, such as {rows[0] if rows else 0}"
        return st.number_input(
            "Row",
            0,
            last,
            start,
            placeholder=hint,
            key=key,
            label_visibility="collapsed",
            width=280,
        )

    with st.container(horizontal=True, vertical_alignment="center"):
        rows, shuffles = _test_rows(study, 1)
        typed = remember.control("row", None, number(int, 0, last), draw, scope=shuffles)
    row = next(iter(rows), None) if typed is None else typed
    if row is None or not study.concept.labelled[row]:
        text.caption("There is no labelled image here. Choose another.")
        return None
    return row


def _gallery(tab: Tab, study: ImageStudy) -> None:
    with st.container(horizontal=True, vertical_alignment="center"):
        enlarged = remember.switch("enlarge", st.toggle, "Enlarge")
        rows, _ = _test_rows(study, _ACROSS_ENLARGED if enlarged else _ACROSS)
    strips = [(study.caption(row), study.strip(row)) for row in rows]
    gallery.columns(strips, _ACROSS_ENLARGED if enlarged else _ACROSS)
    images = "These are test images"
    if study.result.source.is_fitted_here:
        images += ", which nothing was fitted on"
    concept = named(study.concept.name)
    if study.target is not None:
        text.caption(
            f"{images}. Moving makes each look like “{study.target}”. Erasing, here by LEACE, only "
            f"gives every image the average amount of {concept}."
        )
        if study.result.scores.concepts[0].strongest.after.finds_concept:
            text.caption(
                "Looking alike is not being erased. A probe that is trained on the moved images "
                "can tell an image's old class from whatever traces are left."
            )
        return
    text.caption(
        f"{images}. The last row is the difference, amplified {study.amplification:.1f} times; mid "
        "grey is no change."
    )
    text.caption(
        f"Why is there a trace of {concept} in every image? An eraser is not told an image's "
        "class. It gives every image the same, average amount, so that the amount tells nothing. "
        "To take it right off, choose “Move to a class”."
    )


def _direction(tab: Tab, study: ImageStudy) -> None:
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


def _blend(study: ImageStudy, row: int, face: Any) -> None:
    def draw(start: int, key: str) -> int:
        label = "From the original to the moved picture"
        return int(st.slider(label, 0, 100, start, format="%d%%", key=key))

    shares = [remember.control("moved", 100, number(int, 0, 100), draw), 0, 25, 50, 75, 100]
    titles = [f"{share}% moved" for share in shares]
    chosen, *stops = study.blend(row, [share / 100 for share in shares])
    gallery.tiles(dict(zip(titles[1:], stops, strict=True)), len(stops))
    with face:
        gallery.tiles({titles[0]: chosen}, 1)


def _slider(tab: Tab, study: ImageStudy) -> None:
    if (row := _one_row(study)) is None:
        return
    face, controls = st.columns([1, 2.2], gap="large")
    if study.target is not None:
        with controls:
            _blend(study, row, face)
        return
    with controls:
        label = "From the opposite class, through erased, to exaggerated"
        help = "In standard deviations of the images along the removed direction."
        amount = remember.control(
            "amount",
            2.0,
            number(float, -3, 3),
            lambda start, key: round(
                st.slider(label, -3.0, 3.0, start, 0.1, key=key, help=help), 6
            ),
        )
        chosen, *stops = study.slide(row, [amount, *_STOPS.values()])
        pairs = zip(_STOPS, stops, strict=True)
        gallery.tiles({f"{name}: {stop.probability:.0%}": stop.image for name, stop in pairs}, 5)
        text.caption(
            "Each percentage is how sure the old probe, trained before erasure, is of this image's "
            "own class. It never saw an erased image, so it can be sure of one, even 100%, and be "
            "as sure and wrong on the next. The verdict counts probes trained on erased images."
        )
        text.caption(
            f"Erasure only softens {named(study.concept.name)}. "
            "Choose “Move to a class” to take it off."
        )
    with face:
        label = f"{study.concept.name}: {study.class_of(row)}"
        gallery.tiles({f"{chosen.probability:.0%} sure of “{label}”": chosen.image}, 1)


def _neighbours(tab: Tab, study: ImageStudy) -> None:
    if (row := _one_row(study)) is None:
        return

    asked, found = st.columns([1, 4.5], gap="medium")
    with asked:
        gallery.tiles({study.caption(row): study.pictures.of(row, study.vectors)}, 1)
    with found:
        for when, rows in zip(("before", "after"), study.neighbours(row, _ACROSS), strict=True):
            alike = sum(study.concept.values[rows] == study.concept.values[row])
            text.caption(f"Nearest {when} erasure: {alike} of {len(rows)} share its class")
            gallery.tiles(
                {study.caption(near): study.pictures.of(near, study.vectors) for near in rows},
                _ACROSS,
            )
    if study.pictures.canvas is None:
        text.caption(
            "A model's features cannot be drawn, so neighbours show what they now stand for."
        )


def _attributes(tab: Tab, study: ImageStudy) -> None:
    data = study.result.data
    columns = tab.memo("attributes", data, lambda: attribute_columns(data))
    if len(columns) < 2:
        text.notes(["This view compares attributes, and needs two columns with few classes."])
        return
    with st.container(horizontal=True, vertical_alignment="bottom"):
        box: dict[str, Any] = {"max_selections": _MOST_ATTRIBUTES, "label_visibility": "collapsed"}
        remember.some_of("attributes", "Attributes", columns, columns[:6], **box)
        pressed, shuffles = (
            st.button("Erase each" if study.target is None else "Move each"),
            _shuffles(),
        )
    invitation = "Fit an eraser for each attribute, and see what that does to the others."
    cross = results.show(tab, CROSS, pressed, invitation, key="each").value
    if cross is None:
        return
    if canvas := study.pictures.canvas:
        vector = study.vectors[cross.telling_rows[shuffles % len(cross.telling_rows)]]
        erased = {
            cross.done_to(name): canvas.draw(eraser(vector))
            for name, eraser in cross.erasers.items()
        }
        gallery.tiles({"Original": canvas.draw(vector), **erased}, max(7, 1 + len(erased)))
    plots.draw("matrix", matrix_figure(cross), height=50 + 34 * len(cross.accuracy))


MODEL_VIEWS: dict[str, View] = {"Neighbours": _neighbours, "Every attribute": _attributes}
PIXEL_VIEWS: dict[str, View] = {
    "Gallery": _gallery,
    "Direction": _direction,
    "Slider": _slider,
    "Your photograph": show_own_photograph,
    **dict(reversed(MODEL_VIEWS.items())),
}
