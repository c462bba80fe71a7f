"""The published models. The reference outputs are those of transformers on PyTorch."""

import cv2
import numpy as np
import pytest

from borso.descriptors import dinov2, presets, siglip2
from borso.descriptors.checkpoint import already_downloaded
from borso.descriptors.contract import Preparation
from borso.descriptors.tower import Tower
from borso.search.exact import unit
from tests.pictures import picture
from tests.shared_files import SHARED, needs_shared

pytestmark = [pytest.mark.models, pytest.mark.xdist_group("models")]


@pytest.fixture(scope="module")
def recipes(tmp_path_factory):
    preparation = Preparation(tmp_path_factory.mktemp("models"), lambda n: [], lambda *r: None)
    return {name: presets.prepare(name, preparation) for name in ("siglip2", "dinov2")}


@pytest.fixture(scope="module")
def reference():
    return np.load(SHARED / "reference" / "learned_vectors.npz")


@pytest.fixture(scope="module", params=[siglip2, dinov2], ids=["siglip2", "dinov2"])
def towers(request, recipes):
    """A model's name, its image tower in floats, and the encoder that an archive uses."""
    method, name = request.param, request.param.MODEL.name
    exact = Tower(method.image_graph(already_downloaded(method.RELEASE), "float"))
    return name, exact, presets.load(recipes[name])


def least_cosine(vectors, others):
    return (unit(np.array(vectors)) * unit(np.array(others))).sum(axis=1).min()


@needs_shared
def test_pictures_give_the_reference_vectors(towers, reference):
    name, exact, encoder = towers
    pictures, expected = reference["pixels"], reference[f"{name}_image"]
    assert least_cosine([exact(pixels) for pixels in pictures], expected) > 0.9999
    assert least_cosine([encoder.encode(pixels).vector for pixels in pictures], expected) > 0.99


def test_the_fast_path_holds_on_blank_and_soft_pictures(towers):
    _, exact, encoder = towers
    pictures = [np.full((224, 224, 3), shade, np.uint8) for shade in (0, 255)]
    pictures.append(cv2.GaussianBlur(picture(width=224, height=224), (0, 0), 4))
    fast = [encoder.encode(pixels).vector for pixels in pictures]
    assert least_cosine(fast, [exact(pixels) for pixels in pictures]) > 0.99


@needs_shared
def test_words_give_the_reference_tokens_and_vectors(recipes, reference):
    recipe, texts = recipes["siglip2"], reference["texts"].tolist()
    reader = siglip2.TextReader(recipe.models / recipe.identity, 64)
    exact = Tower(siglip2.text_graph(already_downloaded(siglip2.RELEASE), "float"))
    expected = reference["siglip2_text"]
    assert [reader.token_ids(text) for text in texts] == reference["token_ids"].tolist()
    assert least_cosine([exact(reader.embeddings(text)) for text in texts], expected) > 0.9999
    assert least_cosine(presets.load(recipe).encode_text(texts), expected) > 0.99


def test_words_in_several_languages_find_their_picture(recipes):
    encoder = presets.load(recipes["siglip2"])
    vectors = np.array([encoder.encode(picture(p)).vector for p in ("stripes", "dots", "checks")])
    texts = ["Vertical STRIPES", "polka dots", "una scacchiera", "竖条纹", "Schachbrettmuster"]
    assert (encoder.encode_text(texts) @ vectors.T).argmax(axis=1).tolist() == [0, 1, 2, 0, 2]
