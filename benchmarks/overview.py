"""`make bench`: every feature through the interface that people use, beside its floor or peer.

    python -m benchmarks.overview [imports] [start] [features] [peers]

A REST row's floor is one trivial authenticated request plus the bare operation. With PEER set to
a Python that has torch, transformers and pillow, SigLIP 2 is also timed on PyTorch.
"""

import os
import subprocess
import sys

from benchmarks import commands, features, import_speed
from benchmarks.service import COLLECTIONS

PEERS = {
    "mgd_speed": [],
    "sgd_speed": [],
    "dictionary_speed": [],
    "learned_speed": ["--peer", os.environ["PEER"]] if os.environ.get("PEER") else [],
    "large_scans": [],
    "catalogue_import": [],
}


def peers():
    for name, arguments in PEERS.items():
        print(f"\npython -m benchmarks.{name}", flush=True)
        subprocess.run([sys.executable, "-m", f"benchmarks.{name}", *arguments], check=True)


PARTS = {
    "imports": import_speed.measure,
    "start": commands.start,
    "features": features.measure,
    "peers": peers,
}

if __name__ == "__main__":
    if not COLLECTIONS.is_dir():
        sys.exit("The benchmarks need the real collections in ../shared.")
    for part in sys.argv[1:] or PARTS:
        PARTS[part]()
