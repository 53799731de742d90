"""Saying why a file cannot be read: damage, a missing extra, or a change while it was open."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from selfsim_spec.errors import FileError, SelfsimError

TRUNCATED = "it is truncated. Copy or export it again"

_MEDICAL = ("pydicom", "nibabel", "nrrd", "SimpleITK")


@contextmanager
def naming(name: object) -> Iterator[None]:
    """Turn whatever a reader raises into one refusal that names the file."""
    try:
        yield
    except SelfsimError as error:
        if str(error).startswith("Cannot read "):
            raise
        raise type(error)(f"Cannot read {name}: {str(error).rstrip('.')}.") from None
    except MemoryError:
        raise
    except ImportError as error:
        cause = f"a library that it needs is missing ({error})"
        if (error.name or "").partition(".")[0] in _MEDICAL:
            cause = 'it needs the medical extra. In selfsim\'s folder, pip install ".[medical]"'
        raise FileError(f"Cannot read {name}: {cause}.") from error
    except Exception as error:  # damaged bytes fail in many ways inside the decoders
        detail = " ".join(str(error).split()) or type(error).__name__
        cause = getattr(error, "strerror", None) or f"it is damaged or unsupported ({detail})"
        raise FileError(f"Cannot read {name}: {cause}.") from error


def version_of(path: Path) -> tuple[int, int, int] | None:
    """What changes when a file is rewritten or replaced."""
    try:
        status = path.stat()
    except OSError:
        return None
    return status.st_ino, status.st_size, status.st_mtime_ns


class Watch:
    """Notices that a file is no longer the one that was opened."""

    def __init__(self) -> None:
        self.versions: dict[Path, object] = {}

    def add(self, paths: Iterable[Path]) -> None:
        self.versions |= {path: version_of(path) for path in paths if path not in self.versions}

    def check(self, paths: Iterable[Path] | None = None) -> None:
        for path in self.versions if paths is None else paths:
            if version_of(path) != self.versions[path]:
                which = "it" if len(self.versions) == 1 else path.name
                raise FileError(f"{which} changed while it was being read. Run again")
