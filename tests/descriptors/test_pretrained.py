"""Adding a pretrained model from a folder or a hub, and what happens when that goes wrong."""

import hashlib
import shutil
import subprocess
import sys
import threading
from dataclasses import replace
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import numpy as np
import pytest
from huggingface_hub import constants, file_download, hf_hub_url

from borso.descriptors import dinov2, presets, siglip2
from borso.descriptors.contract import Preparation, TextEncoder
from borso.errors import InvalidInput, Unavailable
from tests.descriptors import tiny_models as tiny
from tests.pictures import picture


def preparation(models, weights=None, progress=lambda *report: None):
    return Preparation(models, lambda count: [], progress, weights)


def files_in(folder):
    return sorted(p.name for p in folder.rglob("*") if p.is_file() and p.suffix != ".lock")


@pytest.fixture
def recipe(tmp_path):
    folder = tiny.siglip2_folder(tmp_path / "weights")
    return presets.prepare("siglip2", preparation(tmp_path / "models", folder))


def fresh_encoder(recipe):
    return siglip2.load(recipe.name, recipe.parameters, recipe.models)


def test_a_model_works_once_the_folder_it_came_from_is_gone(recipe, tmp_path):
    shutil.rmtree(tmp_path / "weights")
    encoder = presets.load(recipe)
    vectors = [encoder.encode(picture(width=w, height=h)).vector for w, h in [(1, 1), (900, 7)]]
    assert isinstance(encoder, TextEncoder)
    assert vectors[0].dtype == np.float16
    vectors.extend(encoder.encode_text(["a ship", ""]))
    np.testing.assert_allclose(np.linalg.norm(vectors, axis=1), 1, atol=1e-3)


def test_the_identity_follows_the_weights(recipe, tmp_path):
    def identity(seed):
        folder = tiny.siglip2_folder(tmp_path / str(seed), seed)
        return presets.prepare("siglip2", preparation(tmp_path / "elsewhere", folder)).identity

    assert identity(0) == recipe.identity != identity(1)


def test_words_are_read_alike_however_they_were_typed(recipe):
    reader = siglip2.TextReader(recipe.models / recipe.identity, tiny.LENGTH)
    assert reader.token_ids(" A\tSHIP  Fru\u0308chte") == [3, 4, 8, 1, 0, 0, 0, 0]
    assert reader.token_ids("ship " * 50) == [4] * 7 + [1]
    assert reader.token_ids("ship <eos> storm").count(1) == 1


@pytest.mark.parametrize("file", ["text.onnx", "embeddings.npy", "tokenizer.json"])
def test_pictures_need_no_text_tower_and_a_damaged_one_can_be_mended(recipe, tmp_path, file):
    (recipe.models / recipe.identity / file).write_bytes(b"damaged")
    encoder = fresh_encoder(recipe)
    assert encoder.encode(picture()).vector.shape == (tiny.WIDTH,)
    with pytest.raises(Unavailable, match="borso descriptors add siglip2"):
        encoder.encode_text(["a ship"])
    presets.prepare("siglip2", preparation(recipe.models, tmp_path / "weights"))
    assert encoder.encode_text(["a ship"]).shape == (1, tiny.WIDTH)


def test_a_machine_without_the_model_says_how_to_get_it(recipe):
    shutil.rmtree(recipe.models)
    with pytest.raises(Unavailable, match="borso descriptors add siglip2 --weights FOLDER"):
        fresh_encoder(recipe)


@pytest.mark.parametrize(
    ("file", "spoil"),
    [
        ("model.safetensors", lambda content: content[:-100]),
        ("model.safetensors", lambda content: b"version https://git-lfs.github.com/spec/v1\n"),
        ("config.json", lambda content: b"<html>"),
        ("tokenizer.json", lambda content: content[:50]),
    ],
)
def test_a_spoilt_file_is_refused_and_leaves_nothing(tmp_path, file, spoil):
    folder = tiny.siglip2_folder(tmp_path / "weights")
    (folder / file).write_bytes(spoil((folder / file).read_bytes()))
    with pytest.raises(InvalidInput, match="whole copy of google/siglip2"):
        presets.prepare("siglip2", preparation(tmp_path / "models", folder))
    assert files_in(tmp_path / "models") == []


def test_another_models_folder_is_refused(tmp_path):
    with pytest.raises(InvalidInput, match=r"lacks tokenizer\.json"):
        presets.prepare("siglip2", preparation(tmp_path, tiny.dinov2_folder(tmp_path / "d")))
    with pytest.raises(InvalidInput, match="whole copy of facebook/dinov2-small"):
        presets.prepare("dinov2", preparation(tmp_path, tiny.siglip2_folder(tmp_path / "s")))


def test_telemetry_is_off_before_onnx_runtime_loads():
    script = """
import os, sys
os.environ.pop("ORT_DISABLE_TELEMETRY", None)
def watch(event, arguments):
    if event == "import" and arguments[0] == "onnxruntime":
        print(os.environ.get("ORT_DISABLE_TELEMETRY"))
sys.addaudithook(watch)
import borso.descriptors.siglip2
"""
    assert subprocess.check_output([sys.executable, "-c", script], text=True).split() == ["1"]


class HubHandler(BaseHTTPRequestHandler):
    def do_HEAD(self):
        self.server.paths.append(self.path)
        file = self.server.folder / self.path.rsplit("/", 1)[1]
        content = file.read_bytes() if file.is_file() else b""
        self.send_response(200 if content else 404)
        self.send_header("X-Repo-Commit", dinov2.RELEASE.revision)
        self.send_header("ETag", hashlib.sha256(content).hexdigest())
        self.send_header("Content-Length", str(len(content)))
        self.end_headers()
        return content

    def do_GET(self):
        content = self.do_HEAD()
        self.wfile.write(self.server.spoil(content) if "safetensors" in self.path else content)

    def log_message(self, *arguments):
        pass


@pytest.fixture
def hub(tmp_path, monkeypatch):
    """A hub on this machine that publishes a tiny DINOv2 as `hub.model`."""
    server = ThreadingHTTPServer(("127.0.0.1", 0), HubHandler)
    server.folder, server.paths, server.spoil = tiny.dinov2_folder(tmp_path / "hub"), [], bytes
    digest = hashlib.sha256((server.folder / "model.safetensors").read_bytes()).hexdigest()
    server.model = replace(dinov2.MODEL, release=replace(dinov2.RELEASE, digest=digest))
    address = f"http://127.0.0.1:{server.server_port}"
    template = constants.HUGGINGFACE_CO_URL_TEMPLATE.replace(constants.ENDPOINT, address)
    monkeypatch.setattr(constants, "HUGGINGFACE_CO_URL_TEMPLATE", template)
    monkeypatch.setattr(constants, "ENDPOINT", address)
    monkeypatch.setattr(constants, "HF_HUB_CACHE", str(tmp_path / "downloads"))
    monkeypatch.setattr(constants, "HF_HUB_OFFLINE", False)
    monkeypatch.setattr(constants, "HF_HUB_DISABLE_IMPLICIT_TOKEN", True)
    monkeypatch.setattr(constants, "HF_HUB_DISABLE_TELEMETRY", True)
    assert hf_hub_url("a/b", "c").startswith(address)
    threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
    yield server
    server.shutdown()
    server.server_close()


def test_a_download_is_pinned_reports_progress_and_is_not_repeated(hub, tmp_path):
    reports, models = [], tmp_path / "models"
    parameters = hub.model.prepare(preparation(models, progress=lambda *r: reports.append(r)))
    size = (hub.folder / "model.safetensors").stat().st_size
    assert ("Downloading model.safetensors", size, size) in reports
    assert f"/facebook/dinov2-small/resolve/{dinov2.RELEASE.revision}/config.json" in hub.paths
    assert parameters == hub.model.prepare(preparation(models, hub.folder))

    hub.paths.clear()
    shutil.rmtree(models)
    assert files_in(hub.model.built(parameters, models)) == ["image.onnx"]
    shutil.rmtree(models)
    shutil.rmtree(tmp_path / "downloads")
    with pytest.raises(Unavailable, match="Run `borso descriptors add dinov2` here"):
        hub.model.built(parameters, models)
    assert hub.paths == []


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda content: content[:1000], "Could not download model.safetensors.*--weights"),
        (lambda content: content[:-4] + bytes(4), "checksum is wrong"),
    ],
    ids=["cut off", "damaged"],
)
def test_a_failed_download_leaves_nothing_and_can_be_tried_again(
    hub, tmp_path, monkeypatch, spoil, message
):
    monkeypatch.setattr(file_download.time, "sleep", lambda seconds: None)
    hub.spoil, models = spoil, tmp_path / "models"
    with pytest.raises(Unavailable, match=message):
        hub.model.prepare(preparation(models))
    assert not models.exists()
    hub.spoil = bytes
    assert hub.model.prepare(preparation(models)).decode() == hub.model.release.digest


@pytest.mark.parametrize("stage", [("Downloading model.safetensors", 1), ("Building the model", 1)])
def test_stopping_at_any_stage_leaves_no_model(hub, tmp_path, stage):
    class Stopped(Exception):
        pass

    def progress(doing, done, total):
        if doing == stage[0] and done >= stage[1]:
            raise Stopped

    with pytest.raises(Stopped):
        hub.model.prepare(preparation(tmp_path / "models", progress=progress))
    assert files_in(tmp_path / "models") == []
