"""The manual says what the product does: its commands run, and nothing is left out of it."""

import json
import os
import re
import signal
import subprocess
import sys
from pathlib import Path

import httpx
import psutil
import pytest
import typer

from app.cli.main import cli
from benchmarks.service import settle
from borso.archive.settings import Settings
from tests.manual import DOCS, ROOT, shell_commands
from tests.pictures import jpeg

PAGES = [*ROOT.glob("*.md"), *DOCS.glob("*.md")]


def test_every_setting_is_documented_and_every_documented_one_exists():
    declared = {f"BORSO_{name.upper()}" for name in Settings.model_fields}
    table = re.findall(r"^\| `(BORSO_\w+)`", (DOCS / "configuration.md").read_text(), re.M)
    assert set(table) == declared


def test_every_command_is_documented():
    manual = "".join(page.read_text() for page in PAGES)
    for name in typer.main.get_command(cli).commands:
        assert f"borso {name}" in manual


def anchors(page):
    prose = re.sub(r"^```.*?^```", "", page.read_text(), flags=re.M | re.S)
    headings = re.findall(r"^#+ (.+)", prose, re.M)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def test_links_lead_somewhere_and_the_readme_lists_every_page():
    for page in PAGES:
        for name, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)", page.read_text()):
            target = page.parent / name if name else page
            assert target.exists(), (page.name, name)
            assert not anchor or anchor in anchors(target), (page.name, name, anchor)
    readme = (ROOT / "README.md").read_text()
    assert [page.name for page in DOCS.glob("*.md") if f"docs/{page.name}" not in readme] == []


def test_help_imports_no_heavy_library():
    script = "import sys, app.cli.main; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", script], text=True).split()
    assert not {"numpy", "sqlalchemy", "fastapi", "pydantic"} & set(loaded)


@pytest.fixture
def newcomer(tmp_path):
    """A folder with the files that the README names, and a shell in it."""
    scans = tmp_path / "scans"
    scans.mkdir()
    rows = ["file,title,subject"]
    for number in range(8):
        pattern = ("scribbles", "dots")[number % 2]
        (scans / f"it's {number}; a, b.jpg").write_bytes(
            jpeg(pattern, number, width=400, height=300)
        )
        rows.append(f'"it\'s {number}; a, b.jpg",Plate {number},{pattern}')
    (tmp_path / "catalogue.csv").write_text("\n".join(rows))
    (tmp_path / "lion.jpg").write_bytes(jpeg("scribbles", 2, width=400, height=300))
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    return {"cwd": tmp_path, "env": {**os.environ, "PATH": path}, "text": True}


def test_a_newcomer_follows_the_readme(newcomer):
    def run(command):
        command = command.replace("curl ", "curl --silent --fail-with-body ")
        return subprocess.check_output(command, shell=True, **newcomer)

    serve = ["borso", "serve", "scans", "--port", "0"]
    with subprocess.Popen(serve, stdout=subprocess.PIPE, **newcomer) as server:
        try:
            welcome = ""
            while "curl" not in welcome:
                welcome += server.stdout.readline() or pytest.fail(welcome)
            url, key = re.search(r"(http://[\d.:]+).*(borso_\S+)\nSign", welcome, re.S).groups()
            headers = {"Authorization": f"Bearer {key}"}
            settle(httpx.Client(base_url=f"{url}/api/v1", headers=headers, timeout=60))
            printed_command = welcome.splitlines()[-1]
            assert json.loads(run(printed_command))["results"][0][
                "name"
            ] in printed_command.replace("'\"'\"'", "'")

            newcomer["env"]["KEY"] = key
            commands = shell_commands(ROOT / "README.md") + shell_commands(DOCS / "api.md")
            printed = {c: run(c.replace("http://127.0.0.1:8000", url)) for c in commands}
            children = psutil.Process(server.pid).children(recursive=True)
        finally:
            server.send_signal(signal.SIGTERM)
    assert server.returncode == 0
    assert psutil.wait_procs(children, timeout=60)[1] == []

    assert json.loads(printed[commands[0]])["results"][0]["name"] == "it's 2; a, b.jpg"
    assert "it's 2" in printed["borso search lion.jpg --match same"].splitlines()[1]
    assert "Plate 7" in (newcomer["cwd"] / "tags.csv").read_text()
    assert "Lion rampant" in next(text for command, text in printed.items() if "q=lion" in command)
