"""A pydicom plugin that decodes lossless JPEG, JPEG-LS and JPEG 2000 through imagecodecs."""

from typing import Any

import imagecodecs
from pydicom import uid
from pydicom.pixels.decoders.base import get_decoder

PLUGIN = "selfsim"
SYNTAXES = (uid.JPEGLossless, uid.JPEGLosslessSV1, uid.JPEGExtended12Bit)
SYNTAXES_LS = (uid.JPEGLSLossless, uid.JPEGLSNearLossless)
SYNTAXES_2000 = tuple(uid.JPEG2000TransferSyntaxes)


def is_available(_syntax: str) -> bool:
    return True


def decode_frame(data: bytes, runner: Any) -> bytes:
    if runner.transfer_syntax in SYNTAXES_LS:
        samples = imagecodecs.jpegls_decode(data)
    elif runner.transfer_syntax in SYNTAXES_2000:
        samples = imagecodecs.jpeg2k_decode(data)
        if runner.photometric_interpretation in ("YBR_ICT", "YBR_RCT"):
            runner.set_option("photometric_interpretation", "RGB")
    else:  # pydicom converts the colours itself
        space = "RGB" if runner.samples_per_pixel == 3 else None
        samples = imagecodecs.jpeg_decode(data, colorspace=space, outcolorspace=space)
    runner.set_option("bits_allocated", 8 * samples.itemsize)
    runner.set_option("planar_configuration", 0)
    return bytes(samples.astype(samples.dtype.newbyteorder("<")).tobytes())


def plugin_for(syntax: uid.UID) -> str:
    """The name of this plugin if it decodes the transfer syntax, or else "" for pydicom's own."""
    if syntax not in SYNTAXES + SYNTAXES_LS + SYNTAXES_2000:
        return ""
    decoder = get_decoder(syntax)
    if PLUGIN not in decoder.available_plugins:
        decoder.add_plugin(PLUGIN, (__name__, "decode_frame"))
    return PLUGIN
