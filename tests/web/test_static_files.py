import re

from app.web.pages import STATIC
from tests.client import Client

MARKUP_FROM_TEXT = re.compile(r"innerHTML|outerHTML|insertAdjacentHTML|document\.write|\beval\(")


def test_no_script_turns_text_into_markup():
    scripts = list(STATIC.rglob("*.js"))
    assert scripts
    assert [path for path in scripts if MARKUP_FROM_TEXT.search(path.read_text("utf-8"))] == []


def test_the_pages_need_no_key_and_allow_only_their_own_scripts(archive):
    with Client(archive, key=None) as stranger:
        page = stranger.get("http://testserver/")
        script = stranger.get("http://testserver/static/js/main.js")
        entrance = stranger.get("http://testserver/entrance")
    assert "script-src 'self';" in page.headers["Content-Security-Policy"]
    assert script.headers["Content-Type"].startswith("text/javascript")
    assert entrance.json() == {"locked": True}
