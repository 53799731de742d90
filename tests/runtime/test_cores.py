import os

import pytest

from selfsim_runtime import cores
from selfsim_spec.errors import ParameterError

VERSION_1 = {"cpu,cpuacct/cpu.cfs_quota_us": "150000\n", "cpu,cpuacct/cpu.cfs_period_us": "100000"}


@pytest.mark.parametrize(
    ("group", "files", "expected"),
    [
        ("0::/", {"cpu.max": "200000 100000\n"}, 2),
        ("0::/", {"cpu.max": "max 100000\n"}, 64),
        ("0::/a/b", {"a/b/cpu.max": "800000 100000", "a/cpu.max": "50000 100000"}, 1),
        ("4:memory:/x\n3:cpu,cpuacct:/docker/x", VERSION_1, 2),
        ("3:cpu,cpuacct:/", VERSION_1 | {"cpu,cpuacct/cpu.cfs_quota_us": "-1\n"}, 64),
        ("", {}, 64),
    ],
)
def test_a_cpu_quota_limits_64_cores(tmp_path, monkeypatch, group, files, expected):
    files = {f"sys/fs/cgroup/{name}": text for name, text in files.items()}
    for name, text in (files | {"proc/self/cgroup": group}).items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text)
    monkeypatch.setattr(cores, "_quotas", lambda quotas=cores._quotas: quotas(tmp_path))
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: range(64), raising=False)
    monkeypatch.delenv("NUMBA_NUM_THREADS", raising=False)
    assert cores.usable_cores() == expected


@pytest.mark.parametrize("setting", ["x", "0", "-1", "1.5"])
def test_a_bad_number_of_threads_is_named(monkeypatch, setting):
    monkeypatch.setenv("NUMBA_NUM_THREADS", setting)
    with pytest.raises(ParameterError, match="NUMBA_NUM_THREADS"):
        cores.usable_cores()
