"""`borso evaluate`, from files to the report."""

import json
import shutil

import numpy as np
import pytest

from app.cli.labelled import read_labelled
from borso.descriptors import bovw, dictionary
from borso.errors import InvalidInput
from borso.evaluation.describer import Describer
from borso.evaluation.dictionaries import Lesson, learn
from borso.evaluation.methods import Sizes, parse_methods
from borso.imaging.previews import make_preview
from tests.pictures import encoded, jpeg, picture

LABELS = {"stripes": "stripes", "dots": "<b>dots & 点", "checks": "checks"}
SMALL = ("--area", 6000, "--words", 16, "--gaussians", 2, "--patches", 1500)


def write(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content)


@pytest.fixture
def folder(tmp_path):
    for pattern, label in LABELS.items():
        for seed in range(6):
            write(tmp_path / "pictures" / label / f"{pattern} {seed}.jpg", jpeg(pattern, seed))
    return tmp_path / "pictures"


@pytest.fixture
def evaluate(borso, tmp_path):
    def run(*arguments):
        status, output, errors = borso("evaluate", *arguments, "-o", tmp_path / "out")
        assert status == 0, errors
        return json.loads((tmp_path / "out/results.json").read_text()), output

    return run


def test_a_labelled_folder_with_a_broken_file(folder, evaluate, tmp_path):
    write(folder / "checks/broken.jpg", b"not a picture")
    results, output = evaluate(folder)
    assert (results["images"], results["held_out"]) == (18, 6)
    assert list(results["left_out"]) == ["checks/broken.jpg"] and "broken.jpg" in output
    assert [each["metric"] for each in results["retrieval"]] == ["default", "cosine", "l2"]
    assert min(each["mean_average_precision"] for each in results["retrieval"]) > 0.8
    assert set(results["tagging"][0]["average_precision"]) == set(LABELS.values())
    page = (tmp_path / "out/report.html").read_text()
    assert "&lt;b&gt;dots &amp; 点" in page and "<b>dots" not in page
    assert page.count("<svg") == 4 and page.count("base64,/9j/") == 48 and "://" not in page


def test_the_cache_follows_content_and_survives_damage(folder, evaluate, tmp_path):
    def stamps():
        return {p: p.stat().st_mtime_ns for p in tmp_path.glob("data/*/encodings/*/*")}

    first, before = evaluate(folder, "-e", "retrieval")[0], stamps()
    damaged = min(before)
    damaged.write_bytes(b"")
    assert evaluate(folder, "-e", "retrieval")[0] == first
    assert [path for path, stamp in stamps().items() if stamp != before[path]] == [damaged]
    write(folder / "checks/checks 0.jpg", jpeg("dots", 9))
    assert evaluate(folder, "-e", "retrieval")[0]["retrieval"] != first["retrieval"]
    assert len(stamps()) == 19


def test_both_studies_with_overlapping_labels(folder, evaluate, tmp_path):
    rows = [f"{p} {seed}.jpg;{p};{'ab'[seed % 2]}" for p in LABELS for seed in range(6)]
    (folder / "sheet.csv").write_text("\n".join(["File;Kind;Era", *rows]), "utf-8-sig")
    shutil.copytree(folder / "checks", tmp_path / "other")
    results, _ = evaluate(
        folder / "sheet.csv",
        *("--label", "kind", "--label", "era", "--other", tmp_path / "other", "--repeats", 1),
        *("-e", "retrieval,diversity,samples", "-d", "bovw:sift,fisher:sift,mgd:sift", *SMALL),
        *("--metric", "skl,intersection"),
    )
    measured = [(each["descriptor"], each["metric"]) for each in results["retrieval"]]
    assert measured == [("bovw:sift", "intersection"), ("mgd:sift", "skl")]
    assert [study["size"] for study in results["diversity"]] == [16, 2]
    for trial in results["diversity"][0]["trials"]:
        assert trial["diversity"] == 2 * len(trial["classes"])
    samples = [(each["sample"], each["images"]) for each in results["samples"]]
    assert samples == [("varied", 10), ("other collection", 6), ("whole", 12)] * 2


def test_a_bag_of_words_is_encoded_as_the_service_encodes_it(folder, archive):
    describer = Describer(archive, lambda *_: None)
    dataset = describer.read(read_labelled(folder, (), None, archive.folder).thinned(3))
    (method,) = parse_methods(["bovw"], Sizes(words=[16]))
    (coder,) = learn(describer, [Lesson(method, tuple(dataset.items), 1500)])
    vectors = describer.load(describer.encode(dataset, [coder]), coder).vectors
    vocabulary = bovw.Vocabulary(**describer.cache.get(coder.dictionary))
    service = bovw.BagOfWords(vocabulary, dictionary.grid_of("bovw"))
    expected = service.encode(make_preview(dataset.items[0].source).pixels).vector
    np.testing.assert_allclose(vectors[0], expected, atol=2e-3)


def test_same_picture(tmp_path, evaluate):
    works = [picture("scribbles", seed, 400, 300) for seed in range(5)]
    files = {f"work {n}.jpg": work for n, work in enumerate(works[:4])}
    files |= {f"q{n}.jpg": works[n][20:-20, 30:-30] for n in (0, 1, 4)}
    for name, pixels in files.items():
        write(tmp_path / "set" / name, encoded(pixels))
    rows = [f"work {n}.jpg,gallery," for n in range(4)]
    rows += ["q0.jpg,query,work 0.jpg", "q1.jpg,query,work 2.jpg", "q4.jpg,query,"]
    (tmp_path / "set/labels.csv").write_text("\n".join(["file,role,matches", *rows]))
    results, _ = evaluate(tmp_path / "set", "-d", "mgd,keypoints", "--metric", "cosine")
    found = [(s["queries"], s["accuracy"], s["false_matches"]) for s in results["same_picture"]]
    assert found == [(2, 0.5, None), (2, 0.5, 0)]


@pytest.mark.both_databases
def test_the_archives_tags_need_no_second_encoding(folder, borso, evaluate, tmp_path):
    assert "no images yet" in borso("evaluate", "-o", tmp_path / "out")[2]
    assert borso("import", folder, "--tags-from-folders")[0] == 0
    results, _ = evaluate()
    assert results["concepts"] == dict.fromkeys(LABELS.values(), 6)
    assert results["tagging"][0]["mean_average_precision"] > 0.8
    assert not (tmp_path / "data/evaluation-cache").exists()
    assert borso("check")[0] == 0


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (("-d", "bovw:surf"), "no local descriptor"),
        (("-d", "dinov2:sift"), "takes no local"),
        (("-e", "diversity", "-d", "mgd"), "Only bovw and fisher"),
        (("--words", "many"), "whole numbers"),
        (("--metric", "hamming"), "no metric"),
        (("--label", "era"), "has none"),
    ],
)
def test_wrong_options_are_named(folder, borso, tmp_path, arguments, message):
    status, _, errors = borso("evaluate", folder, *arguments, "-o", tmp_path / "out")
    assert status == 2 and message in errors


def test_train_and_test_folders_are_splits(tmp_path):
    for name in ("all/Train/lion/a.jpg", "all/test/Lion/x/b.jpg", "all/Train/owl/c.jpg", "d.jpg"):
        write(tmp_path / name, b"")
    dataset = read_labelled(tmp_path, (), None, tmp_path / "data")
    found = [(*item.concepts, item.held_out) for item in dataset.items]
    assert found == [("lion", False), ("owl", False), ("lion", True)]
    assert list(dataset.left_out) == ["d.jpg"]


def test_an_empty_cell_says_nothing_and_a_missing_file_is_reported(tmp_path):
    for name in "abc":
        write(tmp_path / f"{name}.jpg", b"")
    sheet = tmp_path / "labels.csv"
    rows = "a.jpg,lion|owl,Han,train\nb.jpg,Lion,,TEST\nc.jpg,,,\ngone.jpg,owl,,\n"
    sheet.write_text("file,label,era,split\n" + rows)
    dataset = read_labelled(sheet, ("label", "era"), None, tmp_path / "data")
    assert dataset.concepts == ["era: Han", "label: lion", "label: owl"]
    assert dataset.labels.tolist() == [[1, 1, 1], [0, 1, -1]]
    assert dataset.held_out.tolist() == [False, True]
    assert set(dataset.left_out) == {"c.jpg", "labels.csv row 5"}
    sheet.write_text("file,label,era,split\n" + rows.replace("TEST", "later"))
    with pytest.raises(InvalidInput, match="row 3: the split 'later'"):
        read_labelled(sheet, (), None, tmp_path / "data")
