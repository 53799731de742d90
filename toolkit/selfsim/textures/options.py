"""What is measured in each tile. The estimator, maps and batches all take these options."""

from dataclasses import dataclass, fields, replace
from typing import Any, Literal, Self, TypeAlias

from selfsim.backends import BACKENDS, Backend, similarity_twin
from selfsim.files.grey import Channel, channel_number
from selfsim.files.raster import Pixels
from selfsim.similarity import feature_name
from selfsim.textures.extended import extended_values, reported
from selfsim.textures.tiling import checked_tile
from selfsim_runtime.threads import thread_count
from selfsim_spec.checks import flag, one_of
from selfsim_spec.errors import ParameterError
from selfsim_spec.extended import searched
from selfsim_spec.similarity import SimilarityParameters, square_image

BoundsOption: TypeAlias = tuple[float, float, float] | Literal["auto"] | None


@dataclass(frozen=True)
class TextureOptions:
    """The checked options of `SimilarityFeatures`, which describes them."""

    search: SimilarityParameters
    tile: int
    keep: float | None
    """None, unless the bounds are still to be chosen."""
    extended: bool
    channel: Channel
    backend: Backend

    @classmethod
    def of(
        cls,
        tile: int = 64,
        keep: float | None = None,
        extended: bool = False,
        channel: Channel = None,
        backend: Backend = "optimized",
        **search: Any,
    ) -> Self:
        if isinstance(search.get("bounds"), str) and search["bounds"] == "auto":
            search["bounds"] = 0, 0, 0  # any will do, to check the other options
            keep = 0.9 if keep is None else keep
        elif keep is not None:
            raise ParameterError("keep serves only the bounds 'auto'. Leave it out, or use those.")
        parameters, tile = SimilarityParameters(**search), checked_tile(tile)
        parameters.levels(tile)  # refuses levels that the tile does not have
        if extended := flag("extended", extended):
            parameters = searched(parameters, tile)
        backend = one_of("backend", backend, BACKENDS)
        return cls(parameters, tile, keep, extended, channel_number(channel), backend)

    @property
    def automatic(self) -> bool:
        return self.keep is not None

    def keywords(self) -> dict[str, Any]:
        return vars(self.search) | {one.name: getattr(self, one.name) for one in fields(self)[1:]}

    def with_bounds(self, bounds: tuple[float, float, float]) -> Self:
        return replace(self, search=replace(self.search, bounds=bounds), keep=None)

    def names(self) -> list[str]:
        """The name of each of `values`."""
        if self.extended:
            return [column.name for column in reported(self.search, self.tile)]
        return [feature_name(level) for level in self.search.levels(self.tile)]

    def values(self, tile: Pixels, unit: float, n_jobs: int | None) -> list[float]:
        """One tile's features. `unit` is the grey difference that counts as 1."""
        twin, parameters = similarity_twin(self.backend), self.search.in_grey_levels(unit)
        matches = twin.search(square_image(tile), parameters, thread_count(n_jobs))
        if self.extended:
            return extended_values(tile, matches, self.search, unit, self.backend)
        return [found.feature / unit for found in matches.values()]
