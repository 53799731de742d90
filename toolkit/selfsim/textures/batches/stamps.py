"""Telling whether a case's files have changed, between runs or during one."""

import time
from collections.abc import Generator, Sequence
from contextlib import closing, suppress
from hashlib import blake2b
from pathlib import Path

from selfsim.textures.batches.cases import Case
from selfsim.textures.batches.rows import Findings, Job

_FEW_FILES = 8  # a series of more is looked at once a second, and at its end


def _stamp(case: Case, files: Sequence[Path]) -> str:
    facts: list[object] = [str(case.image), str(case.mask), case.by_label, case.label, case.roi]
    for path in files:
        with suppress(OSError):  # reading it will say what is wrong
            status = path.stat()
            facts += str(path), status.st_size, status.st_mtime_ns, status.st_ctime_ns
    return blake2b(ascii(facts).encode(), digest_size=16).hexdigest()


class Stamps:
    """Stamps each case before it is read, and again as its findings come."""

    def __init__(self) -> None:
        self._files: dict[str, list[Path]] = {}

    def job(self, case: Case) -> Job:
        stamp = _stamp(case, files := list(case.files()))
        self._files[stamp] = files
        return Job(case, stamp)

    def unchanged(
        self, findings: Generator[Findings, None, None]
    ) -> Generator[Findings, None, None]:
        """The findings, up to where a case's files change. A failure stands for the rest of it."""
        changed, unchecked, due = False, False, 0.0
        with closing(findings):
            for found in findings:
                job = found.job
                unchecked |= bool(found.rows or found.failures) and not (changed or job.complete)
                if unchecked and (found.last or time.monotonic() >= due):
                    files = self._files.get(job.stamp) or list(job.case.files())
                    changed, unchecked = _stamp(job.case, files) != job.stamp, False
                    due = time.monotonic() + 1 if len(files) > _FEW_FILES else 0
                if not changed:
                    yield found
                elif found.last:
                    failure = "It or its mask changed while it was measured. Measure it again."
                    yield Findings(job, failures=[f"{job.case.name}: {failure}"], last=True)
                if found.last:
                    self._files.pop(job.stamp, None)
                    changed, due = False, 0
