"""How many cores this process may keep busy.

joblib can tell too, but importing it would add a fifth to the time that a command takes to start.
"""

import math
import os
from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from pathlib import Path

from selfsim_spec.errors import ParameterError


def usable_cores() -> int:
    """`NUMBA_NUM_THREADS`, which joblib's workers set, or else the cores within any CPU quota."""
    if chosen := os.environ.get("NUMBA_NUM_THREADS", "").strip():
        if not chosen.isdecimal() or int(chosen) == 0:
            raise ParameterError(
                f"NUMBA_NUM_THREADS is {chosen!r}. Set it to a number of 1 or more, or unset it."
            )
        return int(chosen)
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    return min([cores or 1, *_quotas()])


@cache
def _quotas(root: Path = Path("/")) -> list[int]:
    """Linux's limits on this process, in whole cores, from either version of control groups."""
    found = []
    for group in _control_groups(root):
        for names in ["cpu.max"], ["cpu.cfs_quota_us", "cpu.cfs_period_us"]:
            with suppress(OSError, ValueError):  # no limit is written as "max" or -1
                quota, period = map(int, " ".join((group / n).read_text() for n in names).split())
                if quota > 0:
                    found.append(math.ceil(quota / period))
    return found


def _control_groups(root: Path) -> Iterator[Path]:
    with suppress(OSError, ValueError):
        for line in (root / "proc/self/cgroup").read_text().splitlines():
            _, controllers, name = line.split(":", 2)
            if not controllers or "cpu" in controllers.split(","):
                own = Path(name.lstrip("/"))
                for group in own, *own.parents:
                    yield root / "sys/fs/cgroup" / controllers / group
