import subprocess
import sys

from erasure.files import app_folder

FIRST_PAINT = """
import sys
from streamlit.testing.v1 import AppTest
from pages._ui import jobs

jobs.warm_up = lambda: None
app = AppTest.from_file("app.py", default_timeout=60).run()
print([error.value for error in app.exception], [button.label for button in app.button])
print(sorted({"torch", "sklearn"} & set(sys.modules)))
"""


def test_the_first_picture_needs_neither_torch_nor_scikit_learn():
    printed = subprocess.check_output(
        [sys.executable, "-c", FIRST_PAINT], cwd=app_folder(), text=True
    )
    assert printed.splitlines() == ["[] ['Erase']", "[]"]
