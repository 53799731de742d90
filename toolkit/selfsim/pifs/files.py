"""Codes on disk. Every release reads the files of all earlier ones."""

from dataclasses import asdict

from selfsim.files.archives import Archive, read_archive, write_archive
from selfsim.files.writing import StrPath
from selfsim.pifs.coding import checked
from selfsim_spec.pifs import Partition, Pifs, PifsParameters

FORMAT, VERSION = "selfsim PIFS code", 1

_ARRAYS = "domains", "mappings", "contrast", "brightness"
_OF_THE_IMAGE = "low", "span", "pixel_type"
_OF_THE_SEARCH = "range_size", "domain_step", "isometries", "division", "max_contrast"


def save(code: Pifs, path: StrPath) -> None:
    """Write a code at full precision. An earlier file is replaced only once that has succeeded."""
    described = {name: getattr(checked(code), name) for name in ("shape", *_OF_THE_IMAGE)}
    arrays = {name: getattr(code, name) for name in _ARRAYS}
    write_archive(path, FORMAT, Archive(VERSION, described | asdict(code.parameters), arrays))


def load(path: StrPath) -> Pifs:
    """Read a code that `save` wrote. A damaged or inconsistent file raises `FileError`."""
    with read_archive(path, FORMAT, VERSION) as archive:
        header = archive.parameters
        parameters = PifsParameters(*(header[name] for name in _OF_THE_SEARCH))
        height, width = header["shape"]
        fields = {name: header[name] for name in _OF_THE_IMAGE}
        fields |= {name: archive.arrays[name] for name in _ARRAYS}
        return Pifs(Partition((height, width), parameters), **fields)
