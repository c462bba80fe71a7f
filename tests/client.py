"""A client for the REST API in this process, with the steps that most tests begin with."""

import json
import time

from fastapi.testclient import TestClient

ADMIN_KEY = "the-tests-admin-key"


def wait_for(condition, seconds=180):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.02)
    return result


class Client(TestClient):
    def __init__(self, archive, key=ADMIN_KEY, **options):
        from app.api.application import create_app

        headers = {"Authorization": f"Bearer {key}"} if key else {}
        super().__init__(
            create_app(archive), base_url="http://testserver/api/v1", headers=headers, **options
        )

    def json(self, path, **parameters):
        answer = self.get(path, params=parameters)
        assert answer.status_code == 200, answer.text
        return answer.json()

    def upload(self, content, name="picture.jpg", metadata=None, **fields):
        """Return the new image's id."""
        if metadata is not None:
            fields["metadata"] = json.dumps(metadata)
        answer = self.post("/images", files={"file": (name, content)}, data=fields)
        assert answer.status_code == 202, answer.text
        return answer.json()["id"]

    def ids(self, **filters):
        return [image["id"] for image in self.json("/images", limit=1000, **filters)["items"]]

    def settle(self):
        """Wait until the archive is idle, and return its status."""
        return wait_for(lambda: (status := self.json("/status"))["idle"] and status)
