import pytest

from tests.pictures import encoded, jpeg, picture


@pytest.fixture
def stocked(client):
    """An idle archive with uploads, a record, tags, a model, a deleted image and a purged one."""
    for seed in range(4):
        for pattern in ("stripes", "dots"):
            metadata = {"title": f"Löwe 獅子 {pattern}", "notes": ["a\tb\\N\n", seed, None, 1.5]}
            content = encoded(picture(pattern, seed), ".png")
            image_id = client.upload(content, f"{pattern}{seed}.png", metadata, record=str(seed))
            answer = client.put(
                f"/images/{image_id}/tags/stripes", json={"present": pattern != "dots"}
            )
            answer.raise_for_status()
    deleted, purged = (client.upload(jpeg("checks", seed), f"{seed}.jpg") for seed in range(2))
    client.settle()
    for path in (f"/images/{deleted}", f"/images/{purged}", f"/trash/{purged}"):
        client.delete(path).raise_for_status()
    client.post("/concepts/train").raise_for_status()
    client.settle()
    return client
