"""The limits of the machine are respected, and the user's process is left as it was."""

import subprocess
import sys

import pytest

from erasure.utils import machine

GB = 10**9
LAYOUTS = {
    "systemd": (
        "0::/system.slice/lab.service",
        {
            "system.slice/lab.service/memory.max": "max",
            "system.slice/memory.max": 2 * GB,
            "system.slice/memory.current": 2 * GB - 1,
            "system.slice/memory.stat": "active_file 700\ninactive_file 200\nslab_reclaimable 99",
            "system.slice/lab.service/cpu.max": "100000 100000",
        },
    ),
    "slurm": (
        "4:memory:/slurm/job_7\n3:cpu,cpuacct:/slurm/job_7",
        {
            "memory/slurm/job_7/memory.limit_in_bytes": 2 * GB,
            "memory/slurm/job_7/memory.usage_in_bytes": 2 * GB - 100,
            "memory/slurm/job_7/memory.stat": "total_active_file 700\ntotal_inactive_file 200",
            "cpu,cpuacct/slurm/cpu.cfs_quota_us": 50_000,
            "cpu,cpuacct/slurm/cpu.cfs_period_us": 100_000,
        },
    ),
}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_a_limit_on_any_group_above_the_process_counts_and_its_cache_is_free(
    tmp_path, monkeypatch, layout
):
    membership, files = LAYOUTS[layout]
    for name, text in {"self": membership, **files}.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(f"{text}\n")
    monkeypatch.setattr(machine, "_CGROUP", tmp_path)
    monkeypatch.setattr(machine, "_MEMBERSHIP", tmp_path / "self")
    monkeypatch.setattr(machine, "cpu_count", lambda: 8)
    assert (machine.free_memory(), machine.cores()) == (1000, 1)


UNTOUCHED = """
import csv, warnings, numpy as np, pandas, scipy.stats, sklearn.neural_network, torch, PIL.Image
import sklearn.ensemble
before = csv.field_size_limit(), list(warnings.filters)
import erasure, erasure.encoders.pixels
open("long.csv", "w").write('a,b,text\\n0.5,1.5,"' + "word " * 50_000 + '\\n"\\n2.5,3.5,x\\n')
assert len(erasure.load("long.csv", vector_columns=["a", "b"]).columns["text"][0]) > 200_000
X = np.random.default_rng(0).normal(size=(300, 4))
erasure.audit(X, X[:, 0] > 0, erasure.LEACE())
assert (csv.field_size_limit(), list(warnings.filters)) == before
"""


@pytest.mark.slow
def test_the_library_leaves_the_process_as_it_was(tmp_path):
    done = subprocess.run([sys.executable, "-c", UNTOUCHED], cwd=tmp_path, capture_output=True)
    assert (done.returncode, done.stderr.decode()) == (0, "")
