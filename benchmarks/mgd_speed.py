"""The MGD beside VLFeat's on one core, at 640x480: time an image, and agreement."""

from functools import partial

from benchmarks import vlfeat
from borso.descriptors.gaussian import symmetric_kl
from borso.descriptors.presets import Recipe, load

SHORTLIST = 200


def main():
    reference, pictures = vlfeat.reference(), vlfeat.photographs(2)
    print(f"{'':24}{'VLFeat ms':>10}{'Borso ms':>10}{'ratio':>8}  least cosine")
    for name in ("mgd-rgbsift", "mgd-pyramid", "mgd"):
        peer, encode = (
            partial(reference.mgd, pyramid=name == "mgd-pyramid"),
            load(Recipe(name)).encode,
        )
        theirs, ours = vlfeat.race(peer, encode, pictures)
        agreement = ""
        if name != "mgd":
            agreement = f"{min(vlfeat.cosine(peer(p), encode(p).vector) for p in pictures):.7f}"
        print(f"{name:24}{theirs:10.1f}{ours:10.1f}{theirs / ours:7.1f}x  {agreement}", flush=True)

    first, second = ([reference.gaussian(d) for d in reference.phow(p)[1]] for p in pictures)

    def peer_divergences(count):
        return [sum(map(reference.symmetric_kl, first, second)) for _ in range(count)]

    def divergences(details, count):
        return symmetric_kl(details[0], details[1:] * count)

    stored = {
        name: [load(Recipe(name)).encode(pixels).detail for pixels in pictures]
        for name in ("mgd-rgbsift", "mgd")
    }
    for name, details in stored.items():
        theirs, ours = vlfeat.race(peer_divergences, partial(divergences, details), [SHORTLIST])
        print(f"{f'sKL of {SHORTLIST}, {name}':24}{theirs:10.1f}{ours:10.1f}{theirs / ours:7.1f}x")
    error = divergences(stored["mgd-rgbsift"], 1)[0] / peer_divergences(1)[0] - 1
    print(f"sKL after storage differs by {abs(error):.3%}")


if __name__ == "__main__":
    main()
