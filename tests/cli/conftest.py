import pytest

from erasure.cli import main


@pytest.fixture(autouse=True)
def _small_probes(small_probes):
    """These tests are about the commands. The audit has its own in tests/experiment."""


@pytest.fixture
def erasure(tmp_path, monkeypatch, capsys):
    """Runs a command in an empty folder. Gives what it printed, or its error."""
    monkeypatch.chdir(tmp_path)

    def call(command, code=0, *, notes=False):
        with pytest.raises(SystemExit) as ended:
            main(command.split() if isinstance(command, str) else command)
        printed = capsys.readouterr()
        assert ended.value.code == code, printed.err
        return printed.err if code or notes else printed.out

    return call
