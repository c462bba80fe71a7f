import json

from tests.pictures import jpeg


def last_column(table: str) -> list[str]:
    return [line.split()[-1] for line in table.splitlines()[1:]]


def test_keywords_and_filters_alone_list_images(borso, client_without_worker):
    client = client_without_worker
    for seed, title in enumerate(["A river", "A lion", "River gods", "The river at night"]):
        client.upload(jpeg(seed=seed), f"{seed}.jpg", {"title": title, "room": f"{seed % 2}"})

    assert last_column(borso("search", "-q", "river")[1]) == ["0.jpg", "2.jpg", "3.jpg"]
    assert last_column(borso("search", "-q", "river", "--filter", "room=1")[1]) == ["3.jpg"]
    _, table, hint = borso("search", "-q", "river", "--limit", 1, "--offset", 1)
    assert (last_column(table), hint) == (["2.jpg"], "There are more. Add --offset 2.\n")
    assert borso("search", "-q", "tiger")[:2] == (0, "Nothing was found.\n")
    printed = borso("search", "-q", "river", "--limit", 2, "--json")[1]
    assert json.loads(printed) == client.json("/images", q="river", limit=2)
    assert borso("search", "-q", "river", "--metric", "l2")[0] == 2


def test_suggestions_are_reviewed_and_answered(borso, client_without_worker):
    ids = {
        f"{pattern}{seed}": client_without_worker.upload(jpeg(pattern, seed), f"{pattern}{seed}")
        for pattern in ("stripes", "dots", "checks")
        for seed in range(6)
    }
    borso("descriptors", "add", "mgd")  # waits until the uploads are encoded
    borso("concepts", "tag", "dotted", ids["dots0"])
    status, _, complaint = borso("concepts", "review", "dotted")
    assert (status, "Tag at least 2 more" in complaint) == (1, True)

    borso("concepts", "tag", "dotted", ids["dots1"], ids["dots2"], ids["dots3"])
    borso("train")
    offered = last_column(borso("concepts", "review", "dotted", "--limit", 2)[1])
    assert sorted(offered) == ["dots4", "dots5"]
    borso("concepts", "tag", "dotted", ids["dots4"], "--no")
    queue = json.loads(borso("concepts", "review", "dotted", "--json")[1])
    assert (queue["items"][0]["name"], queue["undecided"]) == ("dots5", 13)


def test_no_csv_is_written_under_a_workbooks_name(borso, tmp_path):
    status, _, complaint = borso("export", tmp_path / "tags.xlsx", "--format", "csv")
    assert (status, ".csv" in complaint) == (2, True)
    assert not (tmp_path / "tags.xlsx").exists()
