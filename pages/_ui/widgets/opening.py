"""Open a page on the data and controls that its link names."""

import json

import streamlit as st

from erasure.dataset.mending import mended
from erasure.errors import InputError, quoted
from erasure.experiment.request import Request
from erasure.io.demos import DEFAULT_DEMO, DEMOS, is_ready_demo
from erasure.io.demos.demo import PREFIX
from erasure.io.load import untagged
from pages._ui.session import access, links, text
from pages._ui.session.address import Link, items
from pages._ui.session.holding import Holding
from pages._ui.session.state import Session, current_session, opening_holding, shared_holding
from pages._ui.session.workspace import Workspace
from pages._ui.widgets.navigation import PageEnd, enter_through_app


class _Missing(InputError):
    """The link's data is not here, and `page` can get it."""

    def __init__(self, message: str, page: str) -> None:
        super().__init__(message)
        self.page = page


def _how_read(wanted: Link) -> str:
    options = [
        f"{name.removeprefix('read.').replace('_', ' ')} {untagged(', '.join(values))}"
        for name, values in wanted.items()
        if name.startswith("read.")
    ]
    return f", read with {'; '.join(options)}" if options else ""


def _ready_demo(name: str, wanted: Link) -> Holding:
    together = {"together": t[-1]} if (t := wanted.get("read.together")) else {}
    if together and access.is_shared():
        raise InputError(
            "A shared app keeps one set of faces for all. Run it on your own computer."
        )
    if unknown := wanted.keys() - {"demo", "read.together", "read.leave_out", "read.missing"}:
        if unknown <= {f"read.{option}" for option in DEMOS[name].options}:
            raise _Missing(f"This link needs {DEMOS[name].title}{_how_read(wanted)}.", "model")
        raise InputError(f"{name} comes ready, and has no use for {quoted(min(unknown))}.")
    data = shared_holding(name, json.dumps(together)).data
    left_out, missing = (items(wanted.get(f"read.{n}", [])) for n in ("leave_out", "missing"))
    return Holding(mended(data, left_out, missing))


def _open_data(session: Session, wanted: Link) -> bool:
    """Only among this session's own data. False if its file has been read in another way since."""
    held = [(links.data_link(w.holding), w) for w in reversed(session.workspaces)]
    same = [workspace for link, workspace in held if link == wanted]
    akin = [w for link, w in held if "file" in wanted and link.get("file") == wanted["file"]]
    if found := next(iter(same or akin), None):
        if found is not session.workspace:
            session.switch_to(found)
        return bool(same)
    if links.data_link(opening := opening_holding()) == wanted:
        session.add(opening)
    elif "file" in wanted:
        name = untagged(wanted["file"][-1])
        raise _Missing(f"This link needs the file {name}{_how_read(wanted)}.", "data")
    elif is_ready_demo(name := PREFIX + wanted["demo"][-1]):
        session.add(_ready_demo(name, wanted))
    elif demo := DEMOS.get(name):
        raise _Missing(f"This link needs {demo.title}{_how_read(wanted)}.", demo.page or "data")
    else:
        ready = ", ".join(demo.removeprefix(PREFIX) for demo in DEMOS if is_ready_demo(demo))
        raise InputError(f"Its demo is {quoted(wanted['demo'][-1])}; choose one of {ready}.")
    return True


def linked_request(session: Session, base: Request, link: Link) -> Request | None:
    """None, with a note, if it needs a saved eraser that is not here."""
    eraser, tag = None, link.pop("eraser", [""])[-1]
    if tag and (eraser := session.erasers.get(tag)) is None:
        session.address.note(
            f"This link needs the saved eraser {untagged(tag)}. Add it on the Export page."
        )
        return None
    return links.changed(base, link, session.workspace.holding, session.address, eraser)


def _follow(session: Session, link: Link, usual_demo: str | None) -> None:
    address = session.address
    names = [name for name in link if name in ("demo", "file") or name.startswith("read.")]
    wanted = {name: link[name] for name in names}
    if "demo" in wanted:
        wanted["demo"] = [wanted["demo"][-1].removeprefix(PREFIX)]
    elif "file" not in wanted:
        demo = usual_demo or (DEFAULT_DEMO if link.keys() & {"method", "rank", "seed"} else None)
        usual = {"demo": [demo.removeprefix(PREFIX)]} if demo else None
        wanted |= usual or links.data_link(opening_holding())
    is_same = _open_data(session, wanted)
    for name in names:
        del link[name]
    workspace = session.workspace
    if not is_same:
        address.note(
            f"The link is for {workspace.holding.data.name}{_how_read(wanted) or ' alone'}. It is "
            "read in another way here, so the controls are left as they were."
        )
    if is_same and (asked := linked_request(session, workspace.holding.first_request, link)):
        workspace.set_controls(asked)
    else:
        address.drop_link()


def _ask_for_data(session: Session, missing: _Missing) -> None:
    text.headline(str(missing))
    text.caption(
        "A link holds no data, and this tab does not have it. "
        f"Open it on the {missing.page.title()} page, and then follow the link again."
    )
    with st.container(horizontal=True, vertical_alignment="center"):
        if missing.page == "data":
            st.page_link("pages/data.py", label="Go to the Data page", icon=":material/upload:")
        st.button("Go on without it", on_click=session.address.drop_link)
    session.address.is_waiting = True
    raise PageEnd


def open_workspace(usual_demo: str | None = None, *, opens_data: bool = False) -> Workspace:
    """`usual_demo` is for a link that names no data. A page that `opens_data` is drawn even if
    the link's own is missing."""
    enter_through_app()
    session = current_session()
    address = session.address
    if address.unread is not None and not address.is_request_read:
        try:
            _follow(session, address.unread, usual_demo)
        except InputError as error:
            if isinstance(error, _Missing) and not opens_data:
                _ask_for_data(session, error)
            lead = "" if isinstance(error, _Missing) else "This link cannot be followed. "
            address.note(f"{lead}{error}")
            address.drop_link()
        address.is_request_read = True
    session.collect()
    address.shows_data = True
    return session.workspace
