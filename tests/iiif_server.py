"""A IIIF server on loopback that answers only what its compliance level requires."""

import json
import re
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import cv2

from tests.pictures import encoded, picture

WIDTH, HEIGHT = 3000, 300
LISTED = [(375, 38), (750, 75), (1600, 160)]


class Site:
    """`pages` maps a path to JSON, to bytes, or to a list of (status, headers, body) to play."""

    def __init__(self, port):
        self.host = f"127.0.0.1:{port}"
        self.url = f"http://{self.host}"
        self.pages, self.requests, self.refused = {}, [], []
        self.max_width = None

    def service(self, version, level, seed):
        address = f"{self.url}/image/{version}/{level}/{seed}"
        if version == 3:
            return {"id": address, "type": "ImageService3", "profile": f"level{level}"}
        return {"@id": address, "profile": f"http://iiif.io/api/image/2/level{level}.json"}

    def manifest(self, path, seeds, version=3, level=1):
        address = self.url + path
        canvases = []
        for seed in seeds:
            size = {"width": WIDTH, "height": HEIGHT}
            image = {"id": f"{self.url}/gone.jpg", "type": "Image", **size}
            image["service"] = [self.service(version, level, seed)]
            canvas = {"id": f"{address}/canvas/{seed}", "type": "Canvas", **size}
            if version == 3:
                painting = {"motivation": "painting", "body": image, "target": canvas["id"]}
                canvas |= {"label": {"none": [f"f. {seed}"]}, "items": [{"items": [painting]}]}
            else:
                canvas |= {"label": f"f. {seed}", "images": [{"resource": image}]}
            canvases.append(canvas)
        rights = "https://creativecommons.org/publicdomain/zero/1.0/"
        if version == 3:
            document = {"id": address, "type": "Manifest", "label": {"en": ["Bestiary"]}}
            document |= {"rights": rights, "items": canvases}
        else:
            document = {"@id": address, "@type": "sc:Manifest", "label": "Bestiary"}
            document |= {"license": rights, "sequences": [{"canvases": canvases}]}
        self.pages[path] = document | {"metadata": [{"label": "Scribe", "value": "<b>Ælfric</b>"}]}
        return address

    def crop(self, path, region):
        """Make the first canvas of a version 3 manifest show only that part of its image."""
        canvas = self.pages[path]["items"][0]
        canvas["width"], canvas["height"] = map(int, region.split(",")[2:])
        painting = canvas["items"][0]["items"][0]
        selector = {"type": "ImageApiSelector", "region": region}
        source = painting["body"]
        painting["body"] = {"type": "SpecificResource", "source": source, "selector": selector}

    def collection(self, path, members, **more):
        items = [{"id": member} for member in members]
        self.pages[path] = {"id": self.url + path, "type": "Collection", "items": items, **more}
        return self.url + path

    def answer(self, path):
        page = self.pages.get(path)
        if isinstance(page, list):
            if page:
                return page.pop(0)
        elif page is not None:
            return 200, {}, page if isinstance(page, bytes) else json.dumps(page).encode()
        if asked := re.fullmatch(r"/image/(\d)/(\d)/(\d+)/(.+)", path):
            body = self._image(*map(int, asked.groups()[:3]), asked[4])
            if body:
                return 200, {}, body
        self.refused.append(path)
        return 404, {}, b""

    def _image(self, version, level, seed, rest):
        if rest == "info.json":
            info = self.service(version, level, seed) | {"width": WIDTH, "height": HEIGHT}
            info["sizes"] = [{"width": w, "height": h} for w, h in LISTED]
            return json.dumps(info | {"maxWidth": self.max_width}).encode()
        if level and (part := re.fullmatch(r"\d+,\d+,(\d+),(\d+)/max/0/default.jpg", rest)):
            return encoded(picture(seed=seed, width=int(part[1]), height=int(part[2])))
        size = rest.removeprefix("full/").removesuffix("/0/default.jpg")
        sizes = {f"{w},{h}" if version == 3 else f"{w},": w for w, h in LISTED}
        sizes["max" if version == 3 else "full"] = WIDTH
        width = int(size[:-1]) if level and re.fullmatch(r"\d+,", size) else sizes.get(size)
        if width and width <= (self.max_width or WIDTH):
            pixels = picture(seed=seed, width=400, height=40)
            return encoded(cv2.resize(pixels, (width, round(width * HEIGHT / WIDTH))))
        return None


@contextmanager
def serving():
    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            site.requests.append((self.path, self.headers))
            status, headers, body = site.answer(self.path)
            self.send_response(status)
            for name, value in {"Content-Length": len(body), **headers}.items():
                if value is not None:
                    self.send_header(name, str(value))
            self.end_headers()
            self.wfile.write(body)

        def log_message(self, *arguments):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        site = Site(server.server_port)
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield site
        finally:
            server.shutdown()
