"""Choosing a channel by its number, its name in the file, its colour or its stain."""

from collections.abc import Sequence
from typing import TypeAlias

from selfsim_spec.checks import whole_number
from selfsim_spec.errors import ParameterError

Channel: TypeAlias = str | int | None
"""A number from 0, a name in the file, a colour or a stain. None is a colour image's luma."""

COLOURS = ("red", "green", "blue")
STAINS = ("haematoxylin", "eosin", "dab")


def checked_channel(channel: object) -> Channel:
    """A channel as a number or a name, as far as it can be checked without a file."""
    if not isinstance(channel, str):
        return None if channel is None else whole_number("channel", channel, 0)
    name = channel.strip()
    if not name or (name[0] == "-" and name[1:].isdecimal()):
        raise ParameterError(f"channel must be a name or a number from 0, not {channel!r}.")
    known = name.lower().replace("hemat", "haemat")
    return int(name) if name.isdecimal() else known if known in COLOURS + STAINS else name


def find_channel(channel: Channel, names: Sequence[str], is_colour: bool) -> Channel:
    """A checked channel's number among `names`, or a stain's name. Grey counts as colour."""
    listed = ", ".join(n if n == str(at) else f"{at} ({n})" for at, n in enumerate(names))
    if channel is None:
        if is_colour:
            return None
        raise ParameterError(
            f"its {len(names)} channels are not colours. Choose a channel with --channel: {listed}"
        )
    if isinstance(channel, int):
        if channel < max(len(names), 3 * is_colour):
            return channel
    else:
        found = [at for at, name in enumerate(names) if name == channel] or [
            at for at, name in enumerate(names) if _key(name) == _key(channel)
        ]
        if len(found) > 1:
            raise ParameterError(f"several channels are called {channel}. Give a number: {listed}")
        if found:
            return found[0]
        if is_colour and channel in COLOURS:
            return COLOURS.index(channel)
        if channel in STAINS and tuple(names[:3]) == COLOURS:
            return channel
    stains = f", or a stain: {', '.join(STAINS)}" if tuple(names[:3]) == COLOURS else ""
    known = "It is grey" if tuple(names) == ("0",) else f"Its channels are {listed}{stains}"
    raise ParameterError(f"it has no channel {channel}. {known}")


def _key(name: str) -> str:
    return name.strip().casefold().replace("hemat", "haemat")
