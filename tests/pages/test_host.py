"""Each call outside Streamlit's public interface, against a real runtime."""

import ast
import asyncio
import io
import subprocess
import sys
from unittest.mock import Mock

import pytest
from starlette.datastructures import Headers
from starlette.formparsers import MultiPartParser
from streamlit.proto.BackMsg_pb2 import BackMsg
from streamlit.runtime import Runtime, RuntimeConfig
from streamlit.runtime.app_session import AppSession
from streamlit.runtime.memory_media_file_storage import MemoryMediaFileStorage
from streamlit.runtime.memory_uploaded_file_manager import MemoryUploadedFileManager
from streamlit.runtime.uploaded_file_manager import UploadedFileRec

from erasure.utils.files import SHARED_FLAG, app_folder
from pages._ui import host

SCRIPT = """
import streamlit as st
from pages._ui import host
from tests.pages.test_host import SEEN

host.release_upload("first")
SEEN.append((host.session_id(), host.came_by_history(), st.button("Press")))
"""
SEEN = []


@pytest.fixture
def patched(monkeypatch):
    monkeypatch.setattr(sys, "argv", ["app.py", SHARED_FLAG])
    monkeypatch.setattr(AppSession, "request_rerun", AppSession.request_rerun)
    monkeypatch.setattr(MultiPartParser, "spool_max_size", MultiPartParser.spool_max_size)
    host.patch.__wrapped__()


def test_sessions_history_clicks_and_uploads(patched, file, monkeypatch):
    monkeypatch.setattr(Runtime, "_instance", None)
    monkeypatch.setitem(sys.modules, "__main__", sys.modules["__main__"])  # a script replaces it
    uploads, client = MemoryUploadedFileManager("/up"), Mock(client_context=None)
    server = Runtime(
        RuntimeConfig(str(file(SCRIPT, "s.py")), MemoryMediaFileStorage("/m"), uploads)
    )

    def sent():
        return [call.args[0] for call in client.write_forward_msg.call_args_list]

    async def drawn(session, pressed=None, **how):
        message, count = BackMsg(rerun_script=how), len(sent())
        if pressed:
            message.rerun_script.widget_states.widgets.add(id=pressed, trigger_value=True)
        server.handle_backmsg(session, message)
        while not any(m.HasField("script_finished") for m in sent()[count:]):
            await asyncio.sleep(0.01)
        return SEEN[-1]

    async def visit():
        await server.start()
        session = server.connect_session(client, {})
        for name in ("first", "second"):
            uploads.add_file(session, UploadedFileRec(name, name, "", b"1"))
        assert await drawn(session) == (session, False, False)
        assert [f.file_id for f in uploads.get_files(session, ["first", "second"])] == ["second"]
        assert await drawn(session, is_history_navigation=True) == (session, True, False)
        button = next(filter(None, (m.delta.new_element.button.id for m in sent())))
        assert (await drawn(session, button))[2]
        assert not (await drawn(session, button, is_auto_rerun=True))[2]

        assert host.is_connected(session)
        server.disconnect_session(session)
        assert (host.is_connected(session), len(uploads.get_files(session, ["second"]))) == (
            False,
            1,
        )
        host.close(session)
        assert uploads.get_files(session, ["second"]) == []
        server.stop()

    asyncio.run(asyncio.wait_for(visit(), 60))


def test_a_shared_apps_upload_is_not_spooled_to_disk(patched):
    async def body():
        yield b'--b\r\nContent-Disposition: form-data; name="f"; filename="f"\r\n\r\n'
        yield bytes(3_000_000) + b"\r\n--b--\r\n"

    headers = Headers({"content-type": "multipart/form-data; boundary=b"})
    form = asyncio.run(MultiPartParser(headers, body()).parse())
    assert isinstance(form["f"].file._file, io.BytesIO)


def test_no_other_module_reaches_into_streamlit():
    types = {"streamlit.delta_generator", "streamlit.navigation.page"}
    found = {
        path.name
        for path in (app_folder() / "pages").rglob("*.py")
        for node in ast.walk(ast.parse(path.read_text("utf-8")))
        if isinstance(node, ast.ImportFrom)
        and node.module.startswith(("streamlit", "starlette"))
        and node.module not in types
    }
    assert found == {"host.py"}


def test_a_shared_server_stays_open_when_its_settings_are_read_again():
    program = f"""
import sys
from streamlit import config
from pages._ui import host

sys.argv = ["app.py", "{SHARED_FLAG}"]
host.configure()
config.get_config_options(force_reparse=True)  # as Streamlit does when a config.toml changes
print(config.get_option("server.allowedHosts"), config.get_option("server.maxUploadSize"))
"""
    printed = subprocess.check_output([sys.executable, "-c", program], cwd=app_folder(), text=True)
    assert printed.strip() == "['*'] 25"
