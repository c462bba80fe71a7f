"""Simulated curators, who remember what the API acknowledged so that it can be audited."""

import itertools
import random
import threading
import time
from collections import Counter
from contextlib import contextmanager
from dataclasses import dataclass, field

import httpx

from benchmarks.service import KEY, all_images
from tests.pictures import PATTERNS, jpeg


def admin_client(url, timeout=120):
    headers = {"Authorization": f"Bearer {KEY}"}
    return httpx.Client(base_url=f"{url}/api/v1", headers=headers, timeout=timeout)


@dataclass
class Uploaded:
    """Each set holds what may be true: two things, after a request that got no answer."""

    name: str
    pattern: str
    deleted: set = field(default_factory=lambda: {False})
    tags: dict = field(default_factory=dict)


@dataclass
class Ledger:
    images: dict = field(default_factory=dict)
    deleted_at: dict = field(default_factory=dict)
    answers: list = field(default_factory=list)
    """(action, status); the status is None if the connection broke."""
    faults: list = field(default_factory=list)

    def acknowledged(self):
        return Counter(action for action, status in self.answers if status and status < 300)

    def audit(self, client):
        """Every way in which the idle archive differs from what was acknowledged."""
        listed = {i["id"]: i for trash in (False, True) for i in all_images(client, deleted=trash)}
        names = Counter(image["name"] for image in listed.values())
        faults = [f"{name} is there {count} times" for name, count in names.items() if count > 1]
        live = [image for image in listed.values() if not image["deleted_at"]]
        faults += [
            f"{i['name']} is {i['status']}: {i['error']}" for i in live if i["status"] != "ready"
        ]
        for image_id, expected in self.images.items():
            image = listed.get(image_id)
            if (image is None or bool(image["deleted_at"])) not in expected.deleted:
                faults.append(f"{expected.name} is lost, or was not deleted")
            elif image and image["name"] != expected.name:
                faults.append(f"the id of {expected.name} was given to {image['name']}")
            elif image:
                tags = {tag["concept"]: tag["present"] for tag in image["tags"]}
                faults += [
                    f"{expected.name} has {concept}={tags.get(concept)}, not one of {allowed}"
                    for concept, allowed in expected.tags.items()
                    if tags.get(concept) not in allowed
                ]
        return self.faults + faults


class Curator:
    """Changes only its own images, so the order of its decisions is known."""

    def __init__(self, client, ledger, number, seed):
        self.client, self.ledger, self.number = client, ledger, number
        self.random = random.Random(f"{seed}-{number}")
        self.serial = itertools.count()
        self.own, self.unanswered = [], None

    def request(self, action, method, path, tolerated=(), **options):
        """The answer, if it is a success."""
        try:
            answer = self.client.request(method, path, **options)
        except httpx.ConnectError:
            time.sleep(0.2)
            return None
        except httpx.TransportError:
            self.ledger.answers.append((action, None))
            return None
        self.ledger.answers.append((action, answer.status_code))
        if answer.is_success:
            return answer
        is_told_to_wait = answer.status_code in (429, 503) and "Retry-After" in answer.headers
        if not is_told_to_wait and answer.status_code not in tolerated:
            self.ledger.faults.append(f"{method} {path}: {answer.status_code} {answer.text}")
        return None

    def picture(self):
        pattern = self.random.choice(PATTERNS)
        return pattern, jpeg(pattern, self.random.getrandbits(48))

    def upload(self):
        """One that got no answer is sent again, which must not double it."""
        self.unanswered = self.unanswered or (
            f"{self.number}-{next(self.serial)}.jpg",
            *self.picture(),
        )
        name, pattern, content = self.unanswered
        if answer := self.request("upload", "POST", "/images", files={"file": (name, content)}):
            image_id, self.unanswered = answer.json()["id"], None
            if image_id in self.ledger.images:
                self.ledger.faults.append(f"the id {image_id} was given twice")
            self.ledger.images[image_id] = Uploaded(name, pattern)
            self.own.append(image_id)

    def tag(self):
        image_id, concept = self.random.choice(self.own), self.random.choice(PATTERNS)
        image = self.ledger.images[image_id]
        present = (concept == image.pattern) != (self.random.random() < 0.1)
        image.tags[concept] = image.tags.get(concept, {None}) | {present}
        path = f"/images/{image_id}/tags/{concept}"
        if self.request("tag", "PUT", path, json={"present": present}):
            image.tags[concept] = {present}

    def delete(self):
        image_id = self.own.pop(self.random.randrange(len(self.own)))
        self.ledger.images[image_id].deleted = {False, True}
        if self.request("delete", "DELETE", f"/images/{image_id}"):
            self.ledger.images[image_id].deleted = {True}
            self.ledger.deleted_at[image_id] = time.monotonic()

    def train(self):
        self.request("train", "POST", "/concepts/train", tolerated=[409])

    def purge(self):
        self.request("purge", "DELETE", "/trash")

    def thumbnail(self):
        self.request("thumbnail", "GET", f"/images/{self.random.choice(self.own)}/thumbnail")

    def search(self):
        """A 409 is the right answer for an image that is pending or a concept that is untrained."""
        like = f"/images/{self.random.choice(self.own)}/similar"
        method, path, parameters = self.random.choice(
            [
                ("POST", "/search", {}),
                ("GET", like, {}),
                ("GET", like, {"tag": self.random.choice(PATTERNS)}),
                ("GET", like, {"metric": "skl", "shortlist": 20}),
                ("GET", "/images", {}),
                ("GET", f"/concepts/{self.random.randint(1, len(PATTERNS))}/review", {}),
            ]
        )
        files = {"file": self.picture()[1]} if method == "POST" else None
        tolerated = [404, 409] if path.endswith("review") else [409]
        asked_at = time.monotonic()
        if answer := self.request(
            "search", method, path, tolerated, params=parameters, files=files
        ):
            found = answer.json()
            for image in found.get("results", found.get("items")):
                if self.ledger.deleted_at.get(image["id"], asked_at) < asked_at:
                    self.ledger.faults.append(f"{path} showed the deleted image {image['id']}")

    def work(self, weights, going, stopping):
        try:
            while going.wait() and not stopping.is_set():
                action = self.random.choices(list(weights), list(weights.values()))[0]
                getattr(self, action if self.own else "upload")()
        except Exception as error:
            self.ledger.faults.append(f"a curator gave up: {error!r}")


@contextmanager
def curators_at_work(urls, ledger, count, weights, seed):
    """Yield an event: they pause while it is clear. `weights` are by the name of an action."""
    going, stopping = threading.Event(), threading.Event()
    clients = [admin_client(urls[number % len(urls)]) for number in range(count)]
    threads = [
        threading.Thread(
            target=Curator(client, ledger, n, seed).work, args=[weights, going, stopping]
        )
        for n, client in enumerate(clients)
    ]
    for thread in threads:
        thread.start()
    try:
        yield going
    finally:
        stopping.set()
        going.set()
        for thread, client in zip(threads, clients, strict=True):
            thread.join()
            client.close()
