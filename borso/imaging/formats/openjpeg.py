"""The part of OpenJPEG's C interface that decodes one area at a reduced resolution.

imagecodecs ships the library but always decodes everything, at 16 bytes a pixel. Pillow can reduce,
but has no areas and turns 16-bit white into black.
"""

import ctypes
import os
from collections.abc import Callable
from contextlib import ExitStack
from ctypes import CFUNCTYPE, POINTER, c_char_p, c_int32, c_int64, c_size_t, c_uint32, c_void_p
from functools import cache
from typing import Any, BinaryIO

import numpy as np
from imagecodecs import _jpeg2k
from numpy.typing import NDArray

from borso.imaging.source import Box


class _Component(ctypes.Structure):
    _fields_ = (
        *((name, c_uint32) for name in ("dx", "dy", "w", "h", "x0", "y0", "prec", "bpp", "sgnd")),
        ("resno_decoded", c_uint32),
        ("factor", c_uint32),
        ("data", POINTER(c_int32)),
        ("alpha", ctypes.c_uint16),
    )


class _Image(ctypes.Structure):
    _fields_ = (
        *((name, c_uint32) for name in ("x0", "y0", "x1", "y1", "numcomps", "color_space")),
        ("comps", POINTER(_Component)),
    )


_READ = CFUNCTYPE(c_size_t, c_void_p, c_size_t, c_void_p)
_SKIP = CFUNCTYPE(c_int64, c_int64, c_void_p)
_SEEK = CFUNCTYPE(c_int32, c_int64, c_void_p)
_REPORT = CFUNCTYPE(None, c_char_p, c_void_p)
_CODESTREAM, _JP2 = 0, 2
_PARAMETER_WORDS = 4096  # room for opj_dparameters_t, whose first word is the reduction


@cache
def library() -> ctypes.CDLL | None:
    """None where the library is linked in statically, as on Windows."""
    linked = ctypes.CDLL(_jpeg2k.__file__)
    if not hasattr(linked, "opj_set_decode_area"):
        return None
    linked.opj_stream_create.restype = linked.opj_create_decompress.restype = c_void_p
    return linked


def decode_area(
    opj: ctypes.CDLL, file: BinaryIO, box: Box, halvings: int, *, boxed: bool
) -> list[NDArray[np.uint16]]:
    """One plane a channel, scaled to 16 bits. Subsampled channels come out smaller."""
    errors: list[str] = []

    def check(succeeded: int) -> None:
        if not succeeded:
            raise ValueError(errors[0] if errors else "OpenJPEG cannot decode it")

    with ExitStack() as cleanup:
        stream = c_void_p(opj.opj_stream_create(c_size_t(2**20), 1))
        cleanup.callback(opj.opj_stream_destroy, stream)
        opj.opj_stream_set_user_data_length(stream, ctypes.c_uint64(file.seek(0, os.SEEK_END)))
        file.seek(0)
        callbacks = _callbacks(file)
        for name, callback in callbacks.items():
            getattr(opj, f"opj_stream_set_{name}_function")(stream, callback)

        codec = c_void_p(opj.opj_create_decompress(_JP2 if boxed else _CODESTREAM))
        cleanup.callback(opj.opj_destroy_codec, codec)
        report = _REPORT(lambda message, _: errors.append(message.decode("latin-1")))
        opj.opj_set_error_handler(codec, report, None)
        parameters = (c_uint32 * _PARAMETER_WORDS)()
        opj.opj_set_default_decoder_parameters(parameters)
        parameters[0] = halvings
        check(opj.opj_setup_decoder(codec, parameters))

        pointer = POINTER(_Image)()
        cleanup.callback(opj.opj_image_destroy, pointer)
        check(opj.opj_read_header(stream, codec, ctypes.byref(pointer)))
        image = pointer.contents
        left, top = image.x0 + box[0], image.y0 + box[1]
        check(opj.opj_set_decode_area(codec, pointer, left, top, left + box[2], top + box[3]))
        check(opj.opj_decode(codec, stream, pointer))
        return [_plane(image.comps[channel]) for channel in range(image.numcomps)]


def _callbacks(file: BinaryIO) -> dict[str, Callable[..., Any]]:
    def read(address: int, count: int, _: None) -> int:
        data = file.read(count)
        ctypes.memmove(address, data, len(data))
        return len(data) or c_size_t(-1).value

    def skip(count: int, _: None) -> int:
        file.seek(count, os.SEEK_CUR)
        return count

    return {
        "read": _READ(read),
        "skip": _SKIP(skip),
        "seek": _SEEK(lambda position, _: file.seek(position) == position),
    }


def _plane(component: _Component) -> NDArray[np.uint16]:
    samples = np.ctypeslib.as_array(component.data, (component.h, component.w))
    return to_16_bits(samples, component.prec, signed=bool(component.sgnd))


def to_16_bits(samples: NDArray[Any], bits: int, *, signed: bool) -> NDArray[np.uint16]:
    scaled = samples.astype(np.float32)
    if signed:
        scaled += 2 ** (bits - 1)
    scaled *= 65535 / (2**bits - 1)
    return np.rint(scaled, out=scaled).astype(np.uint16)
