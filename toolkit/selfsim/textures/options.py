"""How images are read and measured. The estimator, maps and batches all take these options."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Literal, Self, TypeAlias, TypeVar

from selfsim.backends import BACKENDS, Backend
from selfsim.files import Channel, ReadOptions, checked_channel
from selfsim.files.raster import Pixels
from selfsim.files.tables import Column
from selfsim.textures.extended import tile_columns, tile_values
from selfsim.textures.tiling import checked_tile
from selfsim_spec.arrays import Floats, Ints
from selfsim_spec.checks import listed, one_of
from selfsim_spec.errors import ParameterError
from selfsim_spec.extended import FeatureSet
from selfsim_spec.similarity import SimilarityParameters

BoundsOption: TypeAlias = tuple[float, float, float] | Literal["auto"] | None
TileOption: TypeAlias = int | Sequence[int] | None
ChannelOption: TypeAlias = Channel | Sequence[Channel]

TILE = 64
REGION_TILES = (64, 32, 16, 8, 4)
"""The tiles for whole images and for regions, unless others are asked for."""

T = TypeVar("T", SimilarityParameters, FeatureSet, ReadOptions)


@dataclass(frozen=True)
class TextureOptions:
    """The checked options of `SimilarityFeatures`, which describes them."""

    search: SimilarityParameters
    features: FeatureSet
    reading: ReadOptions
    tiles: tuple[int, ...]
    """From the largest down."""
    channels: tuple[Channel, ...]
    keep: float | None
    """None, unless the bounds are still to be chosen."""
    backend: Backend

    @classmethod
    def of(
        cls,
        tile: TileOption = None,
        channel: ChannelOption = None,
        keep: float | None = None,
        backend: Backend = "optimized",
        **rest: Any,
    ) -> Self:
        if isinstance(rest.get("bounds"), str) and rest["bounds"] == "auto":
            rest["bounds"] = 0, 0, 0  # any will do, to check the other options
            keep = 0.9 if keep is None else keep
        elif keep is not None:
            raise ParameterError("keep serves only the bounds 'auto'. Leave it out, or use those.")
        search, features = _taken(SimilarityParameters, rest), _taken(FeatureSet, rest)
        reading = _taken(ReadOptions, rest)
        if rest:
            raise ParameterError(f"There is no option {next(iter(rest))!r}.")
        tiles = sorted(map(checked_tile, several("tile", TILE if tile is None else tile)))[::-1]
        search.levels(tiles[0])  # refuses levels that the tile does not have
        kept = dict.fromkeys(
            side
            for side in tiles
            if side >= 2 << search.min_level and tile_columns(_within(search, side), side, features)
        )
        if not kept:
            raise ParameterError(
                f"A tile of {tiles[0]} px has no level left when it is shrunk by "
                f"{min(features.scales)}. Use a larger tile or smaller scales."
            )
        channels = dict.fromkeys(map(checked_channel, several("channel", channel)))
        backend = one_of("backend", backend, BACKENDS)
        return cls(search, features, reading, tuple(kept), tuple(channels), keep, backend)

    @property
    def automatic(self) -> bool:
        return self.keep is not None

    @cached_property
    def as_stored(self) -> bool:
        """Whether a grey array is measured just as it is."""
        return self.channels == (None,) and self.reading == ReadOptions()

    def keywords(self) -> dict[str, Any]:
        """What `of` would make these options from."""
        own = {"tile": self.tiles, "channel": self.channels, "keep": self.keep}
        return own | vars(self.search) | vars(self.features) | vars(self.reading)

    def with_bounds(self, bounds: tuple[float, float, float]) -> Self:
        return replace(self, search=replace(self.search, bounds=bounds), keep=None)

    def search_in(self, tile: int) -> SimilarityParameters:
        return _within(self.search, tile)

    @cached_property
    def columns(self) -> list[Column]:
        """The features: by tile, then by channel.

        A name ends in its tile, unless that is 64, and in its channel if there are several. With
        one tile and one channel, only the features that `scales` or `rotation_invariant` add do.
        """
        bare = set()
        if len(self.tiles) == len(self.channels) == 1:
            plain = FeatureSet(self.features.extended)
            bare = {column.name for column in tile_columns(self.search, self.tiles[0], plain)}
        columns = []
        for tile in self.tiles:
            of_tile = tile_columns(self.search_in(tile), tile, self.features)
            for channel in self.channels:
                ending = _ending(channel) if len(self.channels) > 1 else ""
                where = "" if channel is None else f" In the channel {channel}."
                for one in of_tile:
                    size = "" if tile == TILE or one.name in bare else f"_tile{tile}"
                    meaning = f"{one.definition}{where} Averaged over the tiles."
                    columns.append(Column(one.name + size + ending, float, meaning, one.unit))
        return columns

    def names(self) -> list[str]:
        return [column.name for column in self.columns]

    def values(
        self, pixels: Pixels, corners: Ints, tile: int, unit: float | Floats, n_jobs: int | None
    ) -> Floats:
        """(tiles, features) of one channel. `unit` is the grey difference that counts as 1."""
        search, features = self.search_in(tile), self.features
        return tile_values(
            pixels, corners, tile, search, features, unit, backend=self.backend, n_jobs=n_jobs
        )

    def width(self, tile: int) -> int:
        """How many features `values` gives."""
        return len(tile_columns(self.search_in(tile), tile, self.features))


def _taken(kind: type[T], keywords: dict[str, Any]) -> T:
    """An object of this kind, from the keywords that are its fields. Those are removed."""
    own = keywords.keys() & kind.__dataclass_fields__
    return kind(**{name: keywords.pop(name) for name in own})


def _within(search: SimilarityParameters, tile: int) -> SimilarityParameters:
    """The search in one of several tiles. A smaller one may end before `max_level`."""
    is_deeper = (search.max_level or 0) > tile.bit_length() - 2
    return replace(search, max_level=None) if is_deeper else search


def _ending(channel: Channel) -> str:
    return f"_channel{channel}" if isinstance(channel, int) else f"_{channel or 'luma'}"


def several(name: str, given: object) -> list[Any]:
    if not (values := listed(given)):
        raise ParameterError(f"{name} needs at least one value.")
    return values
