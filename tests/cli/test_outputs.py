"""Whatever a folder holds, a command changes only what it wrote itself."""

import errno
import io
import os
import stat
import subprocess
import sys
import threading
import zipfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from PIL import Image

from erasure import LEACE, Dataset, InputError, load
from erasure.cli import main
from erasure.display.export.run_files import run_names
from erasure.io.save import WRITERS, dataset_bytes, template_for
from erasure.utils.outputs import RECORD_NAME, OutputFile, OutputFolder
from tests import oracles
from tests.methods.test_repaint import spotted

X, Y = oracles.blobs(80, 4)
RUN = "run d.csv --concept y --method leace"


@pytest.fixture(autouse=True)
def inputs(erasure, one_split):
    pd.DataFrame(X).add_prefix("dim_").assign(y=Y).to_csv("d.csv", index=False)
    LEACE().fit(X, Y).eraser_.save("e.safetensors")


def contents(folder):
    return {p: p.read_bytes() for p in Path(folder).rglob("*") if p.is_file()}


@pytest.mark.parametrize("seed", range(4))
def test_no_command_changes_a_file_of_the_users(erasure, seed):
    rng, mine = np.random.default_rng(seed), {}
    names = run_names([".npz", ".csv", ".xlsx", ".parquet"], has_eraser=True, has_refit=True)
    Path("o").mkdir()
    erasure(f"{RUN} --out o")
    for _ in range(6):
        for path in (Path("o", name) for name in rng.choice(names, rng.integers(3))):
            path.write_bytes(mine.setdefault(path, rng.bytes(20)))
        for path in [path for path in mine if rng.random() < 0.3]:
            path.unlink()
            del mine[path]
        command = rng.choice(
            [
                f"{RUN} --out o --format {rng.choice(['csv', 'xlsx', 'parquet'])}",
                f"apply e.safetensors d.csv -o o/{rng.choice(['erased.csv', 'erased.npz'])}",
                "compare d.csv --concept y --method leace --rank 1 --csv o/scores.csv",
            ]
        )
        before = contents("o")
        with pytest.raises(SystemExit) as ended:
            main(command.split())
        assert {path: path.read_bytes() for path in mine} == mine
        assert ended.value.code == 0 or (ended.value.code == 2 and contents("o") == before)


def test_known_names_prove_nothing_and_the_refusal_comes_first(erasure):
    Path("o").mkdir()
    for name in ("scores.csv", "figure.svg", "erased.xlsx"):
        Path("o", name).write_text("mine")
    for command in (
        "run missing.csv --concept y --out o",
        "compare missing.csv --concept y --csv o/scores.csv",
    ):
        assert "'scores.csv'" in erasure(command, 2)
    Path("o/scrub.json").write_text("mine")
    assert "'scrub.json'" in erasure("scrub missing.csv --concept y --out o", 2)
    assert "Cannot write" in erasure("apply e.safetensors missing.csv -o d.csv/out.csv", 2)
    assert set(contents("o").values()) == {b"mine"}


def test_an_edited_file_is_the_users(erasure):
    erasure(f"{RUN} --out o")
    erasure(f"{RUN} --out o --seed 1")
    with Path("o/report.html").open("a") as file:
        file.write("<p>My note</p>")
    assert "'report.html'" in erasure(f"{RUN} --out o", 2)


@pytest.mark.parametrize(
    "command",
    [
        "apply e.safetensors o/erased.csv -o o/erased.csv",
        "apply e.safetensors d.csv --like o/eraser.safetensors -o o/eraser.safetensors",
        "compare o --concept y --csv o/rows.csv",
        "run link.csv --concept y --out o",
        "run d.csv --concept y --after o/erased.npz --out o",
    ],
)
def test_an_input_is_safe_even_if_we_wrote_it(erasure, command):
    erasure(f"{RUN} --out o")
    Path("link.csv").symlink_to("o/erased.csv")
    assert "would replace an input" in erasure(command, 2)


def test_a_link_is_written_through_and_a_private_file_stays_private(erasure):
    Path("real.csv").touch(0o600)
    Path("link.csv").symlink_to("real.csv")
    for _ in range(2):
        erasure("apply e.safetensors d.csv -o link.csv")
    assert Path("link.csv").is_symlink()
    assert stat.S_IMODE(Path("real.csv").stat().st_mode) == 0o600
    assert load("real.csv").vectors.shape == X.shape


def test_an_eraser_replaces_only_an_eraser():
    eraser = LEACE().fit(X, Y).eraser_
    eraser.save("e.safetensors")
    with pytest.raises(InputError, match="not on record"):
        eraser.save("d.csv")
    assert not Path(RECORD_NAME).exists()


def test_a_record_cannot_reach_outside_its_folder():
    OutputFile("kept.txt").write(b"kept")
    Path("o").mkdir()
    record = Path(RECORD_NAME).read_text().replace("kept", "../kept").replace('""', '"run"')
    Path("o", RECORD_NAME).write_text(record)
    with OutputFolder("o", "run").writing() as new:
        (new / "a").write_text("a")
    assert Path("kept.txt").read_text() == "kept"


def test_runs_at_once_leave_one_whole_run():
    together = threading.Barrier(6)

    def write(run):
        with OutputFolder("o", "run").writing() as new:
            for name in ("a", "b", "c", f"only-{run}"):
                (new / name).write_text(str(run))
            together.wait(20)

    with ThreadPoolExecutor(6) as pool:
        runs = [pool.submit(write, run) for run in range(6)]
    refusals = [str(run.exception()) for run in runs if run.exception()]
    assert ["from an earlier run" in refusal for refusal in refusals] == [True] * 5
    files = {path: held for path, held in contents("o").items() if path.name != RECORD_NAME}
    assert (len(files), len(set(files.values()))) == (4, 1)


def test_the_next_write_clears_what_a_kill_left():
    killed = """
import os
from erasure.utils.outputs import OutputFolder
with OutputFolder("o", "bake").writing() as new:
    (new / "weights").write_text("half")
    os._exit(9)
"""
    root = {"PYTHONPATH": str(Path(__file__).parents[2])}
    subprocess.run([sys.executable, "-c", killed], env=os.environ | root, check=False)
    (left,) = Path("o").iterdir()
    assert stat.S_IMODE(left.stat().st_mode) == 0o700
    (folder := OutputFolder("o", "bake")).check_all()
    with folder.writing() as new:
        (new / "weights").write_text("whole")
    assert sorted(path.name for path in Path("o").iterdir()) == [RECORD_NAME, "weights"]


def test_images_keep_their_folders_and_names():
    kept = ["smile/a", "smile+/a", "e\u0301te\u0301/b", "मुस्कान/चेहरा", "50%/a"]
    escaped = {"<30/a": "%3C30/a", ">30/a": "%3E30/a", "%3C30/a": "%253C30/a"}
    for name in [*kept, *escaped, "x" * 240 + "1/a", "x" * 240 + "2/a"]:
        Path("img", name).parent.mkdir(parents=True)
        Image.new("L", (8, 8), len(name)).save(f"img/{name}.png")
    data = load("img", size=8)
    names = zipfile.ZipFile(io.BytesIO(dataset_bytes(data, ".images.zip"))).namelist()
    assert {f"{name}.png" for name in (*kept[:2], *kept[3:], *escaped.values())} < set(names)
    assert any(name.startswith(("e\u0301te\u0301/", "été/")) for name in names)
    assert len({Path(name).parent for name in names if name != "labels.csv"}) == 10


AS_THEY_CAME = {
    "gaps and fractions": ("kids;a;b;mark\n3;0,5;1,5;2,5\n;1,25;2,5;3\n2;2,5;0,5;4\n", "a..b"),
    "numbers beside the vectors": ("a,b,c,d\n0.5,1.5,2.5,0.1\n1.25,2.5,3.5,0.2\n", "a..b"),
    "a list": ('id,v,tags\nx,"[0.5, 1.5]","[1, 2]"\ny,"[2.5, 0.25]","[3, 4]"\n', "v"),
    "no header": ("0.5,1.5,cat\n1.25,2.5,dog\n0.75,3.5,cat\n", None),
}


@pytest.mark.parametrize("case", AS_THEY_CAME)
def test_a_table_comes_back_cell_for_cell(case):
    text, vectors = AS_THEY_CAME[case]
    Path("t.csv").write_text(text)
    data = load("t.csv", vector_columns=vectors or ())
    assert template_for(data, ".csv")
    assert dataset_bytes(data, ".csv").decode() == text


def test_a_second_embedding_stays_in_the_users_own_file():
    Path("t.csv").write_text("embedding,vector\n" + '"[0.5, 1.5]","[1.5, 2.5]"\n' * 3)
    assert dataset_bytes(load("t.csv"), ".csv") == Path("t.csv").read_bytes()


def test_repainting_writes_pictures_and_no_eraser(erasure, tmp_path):
    np.savez("p.npz", **spotted())
    command = "run p.npz --concept spot --method repaint --set target=no --out o"
    assert "Repaint moved the images to “no”" in " ".join(erasure(command).split())
    pixels = np.load("o/erased.npz")["vectors"].reshape(200, 24, 24)
    assert pixels[1::2, 14:19, 5:10].mean() > 0.8 * pixels[::2, 14:19, 5:10].mean()
    assert not [path for path in (tmp_path / "o").iterdir() if "eraser" in path.name]
    assert "no eraser" in erasure(f"{command} --refit-all", 2)


def test_a_read_only_output_is_not_replaced():
    OutputFile("mine.csv").write(b"first")
    Path("mine.csv").chmod(0o444)
    with pytest.raises(InputError, match="read-only"):
        OutputFile("mine.csv")


@pytest.mark.parametrize("code", [errno.ENOTSUP, errno.ENOSYS, errno.ENOLCK])
def test_a_mount_without_locks_or_permissions_can_be_written_to(monkeypatch, code):
    def unsupported(*arguments, **options):
        raise OSError(code, "Not supported")

    for name in ("fcntl.flock", "os.chmod", "os.fchmod", "os.chown"):
        monkeypatch.setattr(name, unsupported)
    for text in (b"first", b"second"):
        OutputFile("mine.csv").write(text)
    assert Path("mine.csv").read_bytes() == b"second"
    assert [path.name for path in Path().glob(".erasure-lab*")] == [RECORD_NAME]


def test_finders_own_files_do_not_block_a_model_from_being_replaced():
    for weights in ("first", "second"):
        (folder := OutputFolder("o", "bake")).check_all()
        with folder.writing() as new:
            (new / "0_Transformer").mkdir()
            (new / "0_Transformer" / weights).write_text(weights)
        Path("o/0_Transformer/.DS_Store").write_text("icons")
    assert sorted(path.name for path in Path("o/0_Transformer").iterdir()) == [
        ".DS_Store",
        "second",
    ]


@pytest.mark.parametrize("suffix", WRITERS)
def test_a_full_disk_is_the_same_error_in_every_format(suffix):
    class FullDisk(io.BytesIO):
        def write(self, contents):
            raise OSError(errno.ENOSPC, "No space left on device")

        writelines = write

    data = Dataset(np.eye(3), pd.DataFrame({"word": list("abc")}))
    with pytest.raises(OSError, match="No space left"):
        WRITERS[suffix].write(data, FullDisk())
