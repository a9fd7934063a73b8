import re

import pytest

from erasure import Eraser
from erasure.files import app_folder


@pytest.mark.parametrize("page", ["README.md", "docs/library.md"])
def test_the_example_runs(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (example,) = re.findall(r"```python\n(.*?)```", (app_folder() / page).read_text("utf-8"), re.S)
    exec(example, {})
    assert Eraser.load("site.safetensors").rank == 2
