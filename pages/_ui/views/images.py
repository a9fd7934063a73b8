"""The Images page's views of what erasure did to the images. Each view is one function."""

from collections.abc import Callable
from typing import Any

import streamlit as st

from erasure.demos.london import LONDON
from erasure.display.figures.images import matrix_figure
from erasure.display.text.nouns import named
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
    current, loading_job = features_of(request), tab.loading_job
    with st.expander("Size and colour"):
        features = choose_features(lambda name: tab.key(f"images-{name}"), current)
        if st.button("Read the images again", disabled=features.name == current.name):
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
    """Draw the Shuffle button, and return how often it has been pressed."""
    return remember.count("shuffle", st.button("Shuffle", icon=":material/shuffle:"))


def _test_rows(study: ImageStudy, count: int) -> tuple[list[int], int]:
    """Draw the class filter and the Shuffle button. Return the test rows and the shuffle count."""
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
    """Let the user pick one image, and return its row, or None if it has no label."""
    last = len(study.vectors) - 1

    def draw(start: int | None, key: str) -> int | None:
        hint = f"Or type an image number, such as {rows[0] if rows else 0}"
        return st.number_input(
            "Row",
            0,
            last,
            start,
            placeholder=hint,
            key=key,
            label_visibility="collapsed",
            width=320,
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
    """Show test images before and after the edit."""
    with st.container(horizontal=True, vertical_alignment="center"):
        enlarged = remember.switch("enlarge", st.toggle, "Enlarge")
        rows, _ = _test_rows(study, _ACROSS_ENLARGED if enlarged else _ACROSS)
    strips = [(study.caption(row), study.strip(row)) for row in rows]
    gallery.columns(strips, _ACROSS_ENLARGED if enlarged else _ACROSS)
    images = "These are test images"
    if study.result.source.is_fitted_here:
        images += ", which the eraser never saw"
    concept = named(study.concept.name)
    if study.target is not None:
        text.caption(
            f"{images}. Moving makes each image look like the class “{study.target}”. For "
            "comparison, the “Erased” row uses LEACE, which only gives every image the average "
            f"amount of {concept}."
        )
        if study.result.scores.concepts[0].strongest.after.finds_concept:
            text.caption(
                "The moved images may look alike, but the concept is not erased. A probe that is "
                "trained on them can still tell an image's old class from the traces that remain."
            )
        return
    text.caption(
        f"{images}. The last row shows what was removed, amplified {study.amplification:.1f} "
        "times. Mid grey means no change."
    )
    text.caption(
        f"Why is there a trace of {concept} in every image? An eraser is not told an image's "
        "class. It gives every image the same, average amount, so that the amount no longer "
        "reveals the class. To remove the attribute completely, choose “Move images to one "
        "class”."
    )


def _direction(tab: Tab, study: ImageStudy) -> None:
    """Show the removed directions as images, beside each class's mean image before and after."""
    direction, means = st.columns([1, 1.25], gap="large")
    before, after = study.class_means()
    with direction:
        directions = study.directions()
        gallery.tiles(directions, min(2, len(directions)))
        text.caption(
            "The eraser subtracts this pattern from every image, in a different amount for each. "
            f"Light areas are brighter in the class “{study.concept.classes[-1]}”, and dark areas "
            "are darker in that class."
        )
    with means:
        strips = [(name, {"Before": before[name], "After": after[name]}) for name in before]
        gallery.columns(strips, len(strips))
        text.caption(
            "These are the mean images of the classes. Linear erasure is complete when all the "
            "classes have the same mean image."
        )


def _blend(study: ImageStudy, row: int, face: Any) -> None:
    """Draw a slider from the original to the moved image, and show its image in `face`."""

    def draw(start: int, key: str) -> int:
        label = "From the original to the moved image"
        return int(st.slider(label, 0, 100, start, format="%d%%", key=key))

    shares = [remember.control("moved", 100, number(int, 0, 100), draw), 0, 25, 50, 75, 100]
    titles = [f"{share}% moved" for share in shares]
    chosen, *stops = study.blend(row, [share / 100 for share in shares])
    gallery.tiles(dict(zip(titles[1:], stops, strict=True)), len(stops))
    with face:
        gallery.tiles({titles[0]: chosen}, 1)


def _slider(tab: Tab, study: ImageStudy) -> None:
    """Let the user add the removed direction back to one image, or blend it with its move."""
    row = _one_row(study)
    if row is None:
        return
    face, controls = st.columns([1, 2.2], gap="large")
    if study.target is not None:
        with controls:
            _blend(study, row, face)
        return
    with controls:
        label = "From the opposite class, through erased, to exaggerated"
        help = (
            "How much of the removed direction is added back to the erased image. The unit is one "
            "standard deviation of the images along that direction."
        )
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
            "Each percentage is the probability that a probe gives to this image's own class. That "
            "probe was trained before erasure and never saw an erased image. It can therefore be "
            "100% sure about one erased image, and just as sure but wrong about the next. The "
            "verdict above uses new probes, which are trained on erased images."
        )
        text.caption(
            f"Erasure only softens {named(study.concept.name)}. "
            "To remove it completely, choose “Move images to one class”."
        )
    with face:
        label = f"{study.concept.name}: {study.class_of(row)}"
        gallery.tiles({f"The probe is {chosen.probability:.0%} sure of “{label}”": chosen.image}, 1)


def _neighbours(tab: Tab, study: ImageStudy) -> None:
    """Show one image's nearest neighbours, before and after erasure."""
    row = _one_row(study)
    if row is None:
        return

    query_column, neighbours_column = st.columns([1, 4.5], gap="medium")
    with query_column:
        gallery.tiles({study.caption(row): study.pictures.of(row, study.vectors)}, 1)
    with neighbours_column:
        for when, rows in zip(("before", "after"), study.neighbours(row, _ACROSS), strict=True):
            same_class = sum(study.concept.values[rows] == study.concept.values[row])
            text.caption(
                f"Nearest neighbours {when} erasure: {same_class} of {len(rows)} have the same "
                "class as this image."
            )
            gallery.tiles(
                {study.caption(near): study.pictures.of(near, study.vectors) for near in rows},
                _ACROSS,
            )
    if study.pictures.canvas is None:
        text.caption(
            "These vectors are a model's features, which cannot be drawn as images. The nearest "
            "neighbours show which images the model treats as similar after erasure."
        )


def _attributes(tab: Tab, study: ImageStudy) -> None:
    """Erase each of several attributes in turn, and show the effect on the probes for all."""
    data = study.result.data
    columns = tab.memo("attributes", data, lambda: attribute_columns(data))
    if len(columns) < 2:
        text.notes(
            [
                "This view compares attributes with each other. It needs at least two columns "
                "that have between 2 and 10 classes."
            ]
        )
        return
    with st.container(horizontal=True, vertical_alignment="bottom"):
        box: dict[str, Any] = {"max_selections": _MOST_ATTRIBUTES, "label_visibility": "collapsed"}
        remember.some_of("attributes", "Attributes", columns, columns[:6], **box)
        pressed, shuffles = (
            st.button("Erase each" if study.target is None else "Move each"),
            _shuffles(),
        )
    invitation = "Erase each attribute in turn, and see how that affects the other attributes."
    cross = results.show(tab, CROSS, pressed, invitation, key="each").value
    if cross is None:
        return
    if canvas := study.pictures.canvas:
        vector = study.vectors[cross.example_rows[shuffles % len(cross.example_rows)]]
        erased = {
            cross.done_to(name): canvas.draw(eraser(vector))
            for name, eraser in cross.erasers.items()
        }
        gallery.tiles({"Original": canvas.draw(vector), **erased}, max(7, 1 + len(erased)))
    plots.draw("matrix", matrix_figure(cross), height=50 + 34 * len(cross.auc))
    text.notes(cross.failures)


MODEL_VIEWS: dict[str, View] = {"Neighbours": _neighbours, "Every attribute": _attributes}
PIXEL_VIEWS: dict[str, View] = {
    "Gallery": _gallery,
    "Direction": _direction,
    "Slider": _slider,
    "Your photograph": show_own_photograph,
    **dict(reversed(MODEL_VIEWS.items())),
}
