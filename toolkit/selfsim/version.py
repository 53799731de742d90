"""Which selfsim this is."""

from functools import cache
from importlib.util import find_spec
from pathlib import Path

VERSION = "0.2.0"

_PACKAGES = "selfsim_spec", "selfsim_reference", "selfsim_optimized"
_ROOMS = "files", "similarity", "textures"


@cache
def build() -> str:
    """The version, with a digest of all the source that texture features depend on.

    Two checkouts may state one version and still measure differently.
    """
    from hashlib import blake2b

    specs = filter(None, map(find_spec, _PACKAGES))
    folders = [Path(spec.origin or "").parent for spec in specs]
    digest = blake2b(digest_size=6)
    for folder in folders + [Path(__file__).with_name(room) for room in _ROOMS]:
        for source in sorted(folder.rglob("*.py"), key=Path.as_posix):
            digest.update(source.read_bytes().replace(b"\r", b""))
    return f"{VERSION}+{digest.hexdigest()}"
