"""What the browser tests' archive holds."""

import json

import numpy as np

from tests.pictures import encoded, jpeg, picture

SHAPES = [(192, 144), (144, 192), (240, 120), (160, 160)]
EACH = 8
HOSTILE = "<script>alert(1)</script><img src=x onerror=alert(2)>"


def diptych():
    """Stripes on the left and dots on the right."""
    return np.hstack([picture("stripes", 50, 240, 240), picture("dots", 50, 240, 240)])


def stock(api):
    """Returns the images' ids by title. The gallery is public, and the store is not."""
    ids = {}

    def add(title, content, collection="gallery", record=None, **metadata):
        metadata |= {"title": title, "donor": "A secret donor"}
        fields = {"collection": collection, "record": record, "metadata": json.dumps(metadata)}
        answer = api.post("/images", files={"file": (f"file-{len(ids)}.jpg", content)}, data=fields)
        ids[title] = answer.raise_for_status().json()["id"]

    for seed in range(EACH):
        width, height = SHAPES[seed % len(SHAPES)]
        for pattern, collection in (
            ("stripes", "gallery"),
            ("dots", "gallery"),
            ("checks", "store"),
        ):
            content = jpeg(pattern, seed, width=width, height=height)
            add(f"{pattern} {seed}", content, collection, pattern=pattern)
    add("diptych", encoded(diptych()), "store")
    add(HOSTILE, jpeg(seed=1), **{HOSTILE: "javascript:alert(3)"})
    add("vase, front", jpeg(seed=2), "store", record="vase")
    add("vase, back", jpeg(seed=3), "store", record="vase")
    tapestry = picture(seed=4, width=480, height=360)
    add("tapestry", encoded(tapestry), "store")
    add("tapestry again", encoded(tapestry, ".png"), "store")
    api.patch("/collections/gallery", json={"public": True}).raise_for_status()
    dotted = [{"image": ids[f"dots {n}"], "concept": "dotted", "present": True} for n in range(4)]
    api.post("/tags", json={"decisions": dotted}).raise_for_status()
    api.put("/descriptors/keypoints").raise_for_status()
    return ids
