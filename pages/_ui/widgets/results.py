"""The one way in which a page gets a result: looked up or run, named, linked, and marked."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, Generic, TypeVar

import streamlit as st
from streamlit.delta_generator import DeltaGenerator

from erasure.display.text.account import action_summary
from erasure.errors import InputError
from erasure.experiment.result import Result
from erasure.experiment.source import MethodChoice
from erasure.io.files import untagged
from erasure.methods.registry import METHODS
from erasure.request import codec
from erasure.request.options import Words, options_of
from erasure.request.request import Request
from pages._ui import text
from pages._ui.jobs import FULL_SPEED, Job, load_solvers
from pages._ui.store import Study
from pages._ui.tab import Tab
from pages._ui.widgets import live
from pages._ui.widgets.frame import linked_request

T = TypeVar("T")

_UNSET = {"rank": "auto", "seeds": "1", "kind": "auto", "task_kind": "auto", "within_task": "auto"}
_UNSET |= {"pooling": "the default", "layers": "every block", "within_clusters": "off"}
_NAMES = {"within_task": "erase within the task", "scrub_with": "method", "after": "erased file"}
_NAMES |= {"task": "task to keep", "panel": "run every probe", "towards": "steer towards"}
_NAMES |= {"within_clusters": "erase within clusters"}
_WORDS = [option.name for option in options_of(Words).values()]
_MOST_SPELLED = 80
_HEAD_START_SECONDS, _MOST_QUICK_BYTES = 1.5, 150_000_000


@dataclass(frozen=True)
class Shown(Generic[T]):
    """A job as it was when the page began to draw it, since its thread goes on changing it.

    `job` is None unless it is running, and `value` is then what it has given so far. `request` is
    the job's, or else that of the controls.
    """

    value: T | None
    job: Job[T] | None
    request: Request
    place: DeltaGenerator

    def say(self, sentences: Sequence[str], caption: str = "", answers: Sequence[Any] = ()) -> None:
        """Show the result's sentences or its three answers, at the top of the page."""
        if not self.job:
            with self.place:
                if sentences:
                    text.headline(*sentences)
                if answers:
                    text.answers(answers)
                if caption:
                    text.caption(caption)


def _option_name(request: Request, name: str) -> str:
    """Return an option's name as its control shows it."""
    if isinstance(request.source, MethodChoice) and name in request.source.settings:
        return request.source.info.setting(name).label.lower()
    return _NAMES.get(name, name.replace("_", " "))


def _spelled(request: Request, name: str) -> str:
    """Return an option's value as a user would say it."""
    if (value := request.fields.get(name)) in (None, ""):
        is_setting = isinstance(request.source, MethodChoice) and name in request.source.settings
        return _UNSET.get(name, "the default" if is_setting else "none")
    if isinstance(value, bool):
        return "yes" if value else "no"
    parts = [str(part) for part in (value if isinstance(value, tuple) else [value])]
    if name in ("method", "methods"):
        parts = [METHODS[part].title for part in parts]
    spelled = ("; " if any("," in part for part in parts) else ", ").join(map(untagged, parts))
    return spelled if len(spelled) <= _MOST_SPELLED else f"{spelled[:_MOST_SPELLED]}…"


def _what_changed(made: Request, asked: Request) -> str:
    names, sources = made.differences(asked), {"method", "eraser", "after"}
    if sources & set(names):  # their settings need no mention
        names = [n for n in names if n in sources or n not in made.erasure | asked.erasure]
    if names == ["add_labels"]:
        return "The columns that you made have changed."
    changes = (
        f"{_option_name(made, name)} from {_spelled(made, name)} to {_spelled(asked, name)}"
        for name in names
        if name != "add_labels" and not ("concept" in names and name in _WORDS)
    )
    return f"The controls have changed: {'; '.join(changes)}."


def _made_by(tab: Tab, study: Study[Any], request: Request, value: object) -> str:
    """Say what was run, on which data, and with each option that is not the data's default."""
    defaults = Request(request.data, question=tab.loaded.first_question).roles
    names = [
        name
        for name, chosen in request.roles.items()
        if name not in _WORDS and (name in ("concept", "task") or chosen != defaults.get(name))
    ]
    if isinstance(request.source, MethodChoice):
        names += request.source.changed
    action = study.title(request)
    if isinstance(value, Result) and isinstance(request.source, MethodChoice):
        action = action_summary(value)
    options = (f"{_option_name(request, name)}: {_spelled(request, name)}" for name in names)
    return " · ".join([action, f"data: {tab.title_of(request)}", *options])


def _mark(tab: Tab, study: Study[Any], asked: Request, job: Job[Any], key: str) -> None:
    is_stopped = job.made.stopped is not None and not job.is_running
    if job.answers(asked) and not is_stopped:
        return
    with st.container(key=f"stale-{key}", horizontal=True, vertical_alignment="center", wrap=False):
        label = "Run it again"
        if job.answers(asked):
            text.mark(
                "Stopped early.", f"{job.stop_reason} This is the result up to that point.".strip()
            )
            label = "Continue" if study.can_continue else label
        else:
            changes = _what_changed(replace(job.request, stopped=None), asked)
            text.mark("This result is out of date.", changes)
        st.button(label, key=f"again-{key}", icon=":material/refresh:")
        if is_stopped and (last := next((j for j in tab.store.like(asked) if j.is_complete), None)):
            link = codec.link_to(last.request, tab.loaded.first_question) | {asked.study: ["1"]}
            st.button(
                "Back to the last complete result",
                f"whole-{key}",
                on_click=tab.address.arrive,
                args=(link,),
            )


def start_if_asked(
    tab: Tab, study: Study[T], base: Request, flag: str, pressed: bool, pace: str = FULL_SPEED
) -> None:
    """Start the work if a button was pressed, or if the link's `flag` names what is not stored."""
    asked, link = study.request(base, base.own), tab.address.take_result(flag)
    slot = replace(asked, study=flag)
    linked_pace = FULL_SPEED
    if tab.pending_study == flag:  # a button elsewhere has asked for it
        tab.pending_study, link, linked_pace = "", {}, pace
    if pressed or st.session_state.get(f"again-{flag}"):
        job = tab.show(tab.run(study, asked, pace), slot)
        if pace == FULL_SPEED and tab.data.vectors.nbytes <= _MOST_QUICK_BYTES and study.waits:
            job.wait(_HEAD_START_SECONDS)
    elif link is not None:
        try:
            stopped = tab.address.parsed(link, "stopped", codec.number(int, 1), None)
            linked = linked_request(tab, replace(base, stopped=stopped), link)
            linked = study.request(linked, linked.own)
            tab.show(tab.store.find(linked) or tab.run(study, linked, linked_pace), slot)
        except InputError as error:
            tab.address.note(str(error))


def look_up(tab: Tab, study: Study[T], pressed: bool, pace: str = FULL_SPEED) -> Job[T] | None:
    """Return the job to show for the controls. Call it after every control.

    A job under way comes first, then a result for the controls, and then the last one shown.
    """
    own = {name: tab.address.values[name] for name in study.own}
    start_if_asked(tab, study, replace(tab.request, own=own), study.name, pressed, pace)
    asked = study.request(tab.request, own)
    last = tab.last_shown(asked)
    is_current = last and (last.is_running or last.answers(asked))
    jobs = [last if is_current else None, tab.store.find(asked), last, *tab.store.like(asked)]
    usable = [job for job in jobs if job and (job.is_running or job.parts)]
    if not study.is_useful_in_part:
        usable.sort(key=lambda job: not (job.is_running or job.is_complete))
    return tab.show(usable[0]) if usable else None


def present(
    tab: Tab,
    study: Study[T],
    job: Job[T] | None,
    asked: Request,
    draw_job: Callable[[Job[T]], None] = live.show_progress,
    key: str = "banner",
    flag: str = "",
) -> Shown[T]:
    """Show the job's progress and what made its result, and record that result in the link.

    The link's parameter is the study's name, unless a `flag` is given.
    """
    address, flag = tab.address, flag or study.name

    def state() -> object:
        return job and (job.parts, bool(job.preview.erasure))

    running, drawn = job if job and job.is_running else None, state()  # before the value is read
    made = job.made if job else asked
    address.moves |= asked.own
    address.is_waiting |= bool(running)
    if job:
        changes = codec.changes(made, asked).items()
        address.written |= {flag: ["1"], **{f"{flag}.{name}": value for name, value in changes}}
    with st.container(key=f"mark-{flag}"):
        if (tried := tab.store.find(asked)) and tried.error:
            text.error(tried.error)
        if job:
            _mark(tab, study, asked, job, flag)
    with st.container(key=key, gap=None):
        place = st.container(key=f"said-{flag}", gap=None)
        if running:
            live.follow(running, partial(draw_job, running), lambda: state() != drawn)
        if job:
            text.caption(_made_by(tab, study, made, job.value))
    return Shown(job.value if job else None, running, made, place)


def show(
    tab: Tab,
    study: Study[T],
    pressed: bool,
    invitation: str,
    caption: str = "",
    pace: str = FULL_SPEED,
    **more: Any,
) -> Shown[T]:
    """Look up and present the study's result. Without one, show the invitation and caption."""
    job = look_up(tab, study, pressed, pace)
    shown = present(tab, study, job, study.request(tab.request, tab.address.values), **more)
    if shown.value is None:
        shown.say([invitation], caption)
    return shown


def extra(
    tab: Tab,
    of: Request,
    name: str,
    work: Callable[[Job[T]], T],
    button: tuple[str, str] | None = None,
    **options: Any,
) -> T | None:
    """Return a slow view of a result, or show its progress and return None.

    The `work` runs once: when the view is first shown, or when its `button` is pressed. The button
    is given as a label and a tooltip. `options` are whatever else the view depends on.
    """
    request = replace(of, study=f"{of.study}.{name}", own={**of.own, **options})

    def parts(job: Job[T]) -> Iterable[T]:
        load_solvers()
        return [work(job)]

    job = tab.store.find(request)
    if st.session_state.get(again := f"again-{request.study}") or not (job or button):
        job = tab.start(request, parts)
    if button and not job:
        st.button(button[0], again, button[1])
    if job and job.is_running:
        tab.address.is_waiting = True  # the link may name something that this view will add
        live.follow_part(job)
        return None
    if job and not job.is_complete:
        with st.container(horizontal=True, vertical_alignment="center"):
            if job.error:
                text.error(job.error)
            else:
                text.caption("This part was stopped.")
            if job.may_retry:
                st.button("Try again", again)
    return job.value if job else None
