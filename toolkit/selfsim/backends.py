"""The table of backends. Only the modules of the chosen one are imported."""

from __future__ import annotations

from functools import cache
from importlib import import_module
from typing import TYPE_CHECKING, Literal, NamedTuple, TypeAlias, cast, get_args

from selfsim_spec.checks import one_of

if TYPE_CHECKING:
    import selfsim_optimized.extended
    import selfsim_optimized.ifs
    import selfsim_optimized.pifs
    import selfsim_optimized.shapes
    import selfsim_optimized.similarity
    import selfsim_reference.extensions.extended
    import selfsim_reference.ifs
    import selfsim_reference.pifs
    import selfsim_reference.shapes
    import selfsim_reference.similarity
    from selfsim_spec.extended import ExtendedTwin
    from selfsim_spec.ifs import IfsTwin
    from selfsim_spec.pifs import PifsTwin
    from selfsim_spec.shapes import ShapeTwin
    from selfsim_spec.similarity import SimilarityTwin

    # mypy holds each module to the spec's protocol for its area.
    _similarity: list[SimilarityTwin] = [selfsim_optimized.similarity, selfsim_reference.similarity]
    _extended: list[ExtendedTwin] = [
        selfsim_optimized.extended,
        selfsim_reference.extensions.extended,
    ]
    _ifs: list[IfsTwin] = [selfsim_optimized.ifs, selfsim_reference.ifs]
    _pifs: list[PifsTwin] = [selfsim_optimized.pifs, selfsim_reference.pifs]
    _shapes: list[ShapeTwin] = [selfsim_optimized.shapes, selfsim_reference.shapes]


class _Modules(NamedTuple):
    """The module that serves each area. A backend names those where it is not the fast twin."""

    similarity: str = "selfsim_optimized.similarity"
    extended: str = "selfsim_optimized.extended"
    ifs: str = "selfsim_optimized.ifs"
    pifs: str = "selfsim_optimized.pifs"
    shapes: str = "selfsim_optimized.shapes"


Backend: TypeAlias = Literal["optimized", "reference"]
BACKENDS: tuple[Backend, ...] = get_args(Backend)

_MODULES: dict[Backend, _Modules] = {
    "optimized": _Modules(),
    "reference": _Modules(
        similarity="selfsim_reference.similarity",
        extended="selfsim_reference.extensions.extended",
        ifs="selfsim_reference.ifs",
        pifs="selfsim_reference.pifs",
        shapes="selfsim_reference.shapes",
    ),
}


_imported = cache(import_module)


def _modules(backend: Backend) -> _Modules:
    return _MODULES[one_of("backend", backend, BACKENDS)]


def similarity_twin(backend: Backend) -> SimilarityTwin:
    return cast("SimilarityTwin", _imported(_modules(backend).similarity))


def extended_twin(backend: Backend) -> ExtendedTwin:
    return cast("ExtendedTwin", _imported(_modules(backend).extended))


def ifs_twin(backend: Backend) -> IfsTwin:
    return cast("IfsTwin", _imported(_modules(backend).ifs))


def pifs_twin(backend: Backend) -> PifsTwin:
    return cast("PifsTwin", _imported(_modules(backend).pifs))


def shape_twin(backend: Backend) -> ShapeTwin:
    return cast("ShapeTwin", _imported(_modules(backend).shapes))
