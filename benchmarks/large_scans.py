"""Master scans: Borso's preview and encoding beside a bare libvips thumbnail and the same encoding.

Each is run in a process of its own, on one thread, so that its peak memory is its own.
"""

import argparse
import multiprocessing
import os
import re
import statistics
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import imagecodecs
import pyvips

from borso.imaging.decoding import decoding_memory
from borso.imaging.previews import PREVIEW_SIZE, make_preview
from tests.pictures import picture


def scan(width, height):
    tile = pyvips.Image.new_from_array(picture(width=2000, height=1500), interpretation="srgb")
    return tile.replicate(-(-width // 2000), -(-height // 1500)).crop(0, 0, width, height)


def write_jpeg2000(path):
    samples = scan(8000, 6000).numpy()
    path.write_bytes(imagecodecs.jpeg2k_encode(samples, level=38, reversible=False, numthreads=2))


FILES = {
    "8000x6000.jpg": lambda path: scan(8000, 6000).jpegsave(str(path), Q=92),
    "8000x6000-16-bit.tif": lambda path: scan(8000, 6000).colourspace("rgb16").tiffsave(str(path)),
    "8000x6000-pyramid.tif": lambda path: scan(8000, 6000).tiffsave(
        str(path), tile=True, pyramid=True, compression="jpeg"
    ),
    "8000x6000.jp2": write_jpeg2000,
    "20000x15000-16-bit-grey.tif": lambda path: (
        scan(20000, 15000)[1].copy(interpretation="b-w").colourspace("grey16").tiffsave(str(path))
    ),
}


def borso(path):
    return make_preview(path).pixels


def bare(path):
    if path.suffix == ".jp2":  # the libvips wheel cannot read it
        image = pyvips.Image.new_from_array(imagecodecs.jpeg2k_decode(path.read_bytes()))
        image = image.copy(interpretation="srgb").thumbnail_image(PREVIEW_SIZE)
    else:
        image = pyvips.Image.thumbnail(str(path), PREVIEW_SIZE)
    return image.colourspace("srgb").numpy()


def measure(decode, path, repeats, clock):
    """Median seconds to decode and to encode, and the process's peak memory in MB."""
    from borso.descriptors.mgd import load

    encoder = load("mgd", b"", path.parent)
    encoder.encode(picture())
    decoding, encoding = [], []
    for _ in range(repeats):
        start = clock()
        pixels = decode(path)
        middle = clock()
        encoder.encode(pixels)
        decoding.append(middle - start)
        encoding.append(clock() - middle)
    peak = int(re.search(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())[1]) / 1024
    return statistics.median(decoding), statistics.median(encoding), peak


def alone(function, *arguments):
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(function, *arguments).result()


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--keep", type=Path, help="a folder in which to keep the scans")
    parser.add_argument("--cpu", action="store_true", help="CPU time, for a busy machine")
    options = parser.parse_args()
    clock = time.process_time if options.cpu else time.perf_counter
    os.environ.update(VIPS_CONCURRENCY="1", OMP_NUM_THREADS="1", OPENBLAS_NUM_THREADS="1")
    print("| File | Decoding, s | Bare, s | Ratio with `mgd` | Peak MB | Bare MB | Budgeted MB |")
    print("|---|---|---|---|---|---|---|")
    with tempfile.TemporaryDirectory() as scratch:
        for name, write in FILES.items():
            path = (options.keep or Path(scratch)) / name
            if not path.exists():
                write(path)
            repeats = 5 if name.startswith("8000") and path.suffix != ".jp2" else 1
            decoding, encoding, peak = alone(measure, borso, path, repeats, clock)
            floor, _, floor_peak = alone(measure, bare, path, repeats, clock)
            ratio = (decoding + encoding) / (floor + encoding)
            print(
                f"| {name} | {decoding:.3f} | {floor:.3f} | {ratio:.2f} | {peak:.0f} "
                f"| {floor_peak:.0f} | {decoding_memory(path) / 2**20:.0f} |"
            )


if __name__ == "__main__":
    main()
