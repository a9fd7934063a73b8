import importlib.util
import re
import tomllib

import pytest
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from erasure.utils.files import app_folder

ROOT = app_folder()
_spec = importlib.util.spec_from_file_location("install", ROOT / ".install.py")
install = importlib.util.module_from_spec(_spec)
_spec.loader.exec_module(install)


@pytest.mark.parametrize(
    ("machine", "reason"),
    [
        (((3, 11), "Linux", "x86_64", ""), None),
        (((3, 14), "Windows", "AMD64", ""), None),
        (((3, 13), "Darwin", "arm64", "26.1"), None),
        (((3, 10), "Linux", "x86_64", ""), "This is Python 3.10"),
        (((3, 15), "Linux", "aarch64", ""), "needs 3.11 to 3.14"),
        (((3, 12), "Darwin", "x86_64", "15.0"), "Intel Macs"),
        (((3, 12), "Darwin", "arm64", "13.6"), "Update macOS"),
        (((3, 12), "Windows", "ARM64", ""), "does not support Windows on ARM64"),
    ],
)
def test_a_machine_that_cannot_run_it_is_told_why(machine, reason):
    found = install.why_unsupported(*machine)
    assert reason in found if reason else found is None


@pytest.mark.parametrize(
    ("system", "has_nvidia", "asked", "expected"),
    [
        ("Linux", False, "", True),
        ("Linux", True, "", False),
        ("Linux", True, "cpu", True),
        ("Linux", False, "cuda", False),
        ("Darwin", False, "cpu", False),
    ],
)
def test_the_cpu_build_is_for_linux_without_a_card(system, has_nvidia, asked, expected):
    assert install.wants_cpu_build(system, has_nvidia, asked) == expected


@pytest.mark.parametrize("answers", [[True], [False, True], [False, False]])
def test_the_cpu_build_is_sought_nearby_first_and_done_without(answers, monkeypatch, capsys):
    calls = []
    monkeypatch.setattr(
        install, "pip_install", lambda *words, quiet: calls.append(words) or answers[len(calls) - 1]
    )
    install.install_cpu_torch()
    assert [install.CPU_INDEX in words for words in calls] == [False, True][: len(answers)]
    assert re.fullmatch(r"torch==[\d.]+\+cpu", calls[0][1])
    assert ("the default build will be installed" in capsys.readouterr().out) == (not any(answers))


def test_the_apps_list_pins_what_the_project_names_and_nothing_of_the_tests():
    def pins(name):
        lines = re.findall(r"^\w.*", (ROOT / name).read_text("utf-8"), re.M)
        return {
            canonicalize_name(r.name): next(iter(r.specifier)).version
            for r in map(Requirement, lines)
        }

    project = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["project"]
    app, tests = pins("requirements.txt"), pins("tests/requirements.txt")
    extras = [name for names in project["optional-dependencies"].values() for name in names]
    for pinned, named in ((app, project["dependencies"]), (tests, extras)):
        for wanted in map(Requirement, named):
            assert pinned[canonicalize_name(wanted.name)] in wanted.specifier
    assert app.keys().isdisjoint(tests)
