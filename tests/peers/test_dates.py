"""`mcp audit` gets versions and dates through the real npm and uv, from a registry on loopback."""

import io
import json
import os
import subprocess
import tarfile
import tempfile
import threading
import unittest
import zipfile
from datetime import datetime, timedelta, timezone
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

TARGET = Path(__file__).resolve().parents[2] / "target"
SIGILO = os.environ.get("SIGILO", str(TARGET / "debug/sigilo"))
PATH = f"{TARGET / 'peers/python-2/bin'}:{os.environ['PATH']}"
DAYS_OLD = {"1.0.0": 400, "1.1.0": 8, "2.0.0": 6}
TIMES = {version: f"{datetime.now(timezone.utc) - timedelta(days):%Y-%m-%dT%H:%M:%SZ}" for version, days in DAYS_OLD.items()}


def wheel(name, version):
    with zipfile.ZipFile(content := io.BytesIO(), "w") as archive:
        archive.writestr(f"{name}-{version}.dist-info/METADATA", f"Metadata-Version: 2.1\nName: {name}\nVersion: {version}\n")
    return content.getvalue()


def source(mark):
    """A package whose build needs nothing else, and leaves `mark`."""
    files = {
        "pyproject.toml": '[build-system]\nrequires = []\nbuild-backend = "backend"\nbackend-path = ["."]\n',
        "backend.py": f"open({str(mark)!r}, 'w')\n",
    }
    with tarfile.open(fileobj=(content := io.BytesIO()), mode="w:gz") as archive:
        for name, text in files.items():
            member = tarfile.TarInfo(f"unbuilt-1.0.0/{name}")
            member.size = len(text)
            archive.addfile(member, io.BytesIO(text.encode()))
    return content.getvalue()


def pages(mark):
    def index(name, files):
        files = [{"filename": file, "url": f"/files/{file}", "hashes": {}, "upload-time": time} for file, time in files.items()]
        return {"meta": {"api-version": "1.1"}, "name": name, "files": files}

    def packument(name, **more):
        scripts = {"install": f"touch {mark}", "prepare": f"touch {mark}"}
        versions = {version: {"name": name, "version": version, "scripts": scripts, "dist": {}} for version in TIMES}
        return {"name": name, "dist-tags": {"latest": "1.1.0", "next": "2.0.0"}, "versions": versions, **more}

    return {
        "/npm/@acme%2fhr": packument("@acme/hr", time=TIMES),
        "/npm/undated": packument("undated"),
        "/simple/hr/": index("hr", {f"hr-{version}-py3-none-any.whl": time for version, time in TIMES.items()}),
        "/simple/unbuilt/": index("unbuilt", {"unbuilt-1.0.0.tar.gz": TIMES["1.0.0"]}),
        "/files/unbuilt-1.0.0.tar.gz": source(mark),
        **{f"/files/hr-{version}-py3-none-any.whl": wheel("hr", version) for version in TIMES},
    }


class Registry(BaseHTTPRequestHandler):
    def do_GET(self):
        page = self.server.pages.get(self.path.replace("%2F", "%2f"))
        body = page if isinstance(page, bytes) else json.dumps(page or {}).encode()
        self.send_response(200 if page else 404)
        self.send_header("Content-Type", "application/vnd.pypi.simple.v1+json" if "/simple/" in self.path else "application/json")
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        if self.command == "GET":
            self.wfile.write(body)

    do_HEAD = do_GET

    def log_message(self, *_):
        self.server.asked.append(self.path)


class Dates(unittest.TestCase):
    maxDiff = None

    def setUp(self):
        self.folder = Path(self.enterContext(tempfile.TemporaryDirectory()))
        self.registry = self.enterContext(ThreadingHTTPServer(("127.0.0.1", 0), Registry))
        self.registry.pages, self.registry.asked = pages(self.folder / "ran"), []
        threading.Thread(target=self.registry.serve_forever).start()
        self.addCleanup(self.registry.shutdown)
        url = f"http://127.0.0.1:{self.registry.server_port}"
        for name, text in {
            "user/.npmrc": f"registry={url}/npm/",
            "user/.config/uv/uv.toml": f'[[index]]\nurl = "{url}/simple"\ndefault = true',
            "project/package.json": '{"workspaces": ["*"]}',
            "project/.npmrc": f"registry={url}/project/\n@acme:registry={url}/project/",
            "project/uv.toml": f'[[index]]\nurl = "{url}/project"',
        }.items():
            (self.folder / name).parent.mkdir(parents=True, exist_ok=True)
            (self.folder / name).write_text(text)

    def check(self, wanted, *flags):
        """`wanted` gives each command's version, and its findings other than `unguarded`."""
        project = self.folder / "project"
        (project / ".mcp.json").write_text(json.dumps({"mcpServers": {command: {"command": command} for command in wanted}}))
        # Both tools look upward for a project, so even the temporary folder is inside this one.
        folders = {"HOME": self.folder / "user", "TMPDIR": project, "SIGILO_SYSTEM_ROOT": self.folder, "XDG_CONFIG_DIRS": self.folder}
        done = subprocess.run([SIGILO, "mcp", "audit", "--json", "--timeout", "120", *flags], cwd=project,
                              env={"PATH": PATH, **folders}, capture_output=True, check=False)
        self.assertEqual(done.returncode, 1, done.stderr)
        found = {}
        for line in map(json.loads, done.stdout.splitlines()):
            if line["type"] == "server":
                package = line["packages"][0]
                found[line["name"]] = [package["version"]]
                self.assertEqual(package["published"], None if "undated" in line["name"] else TIMES.get(package["version"]))
            elif line["type"] == "finding" and line["rule"] != "unguarded":
                found[line["server"]].append(line["pin"] or line["rule"])
        self.assertEqual(found, wanted)
        self.assertFalse((self.folder / "ran").exists(), "a package's code ran")
        self.assertEqual([path for path in self.registry.asked if path.startswith("/project")], [])

    def test_npm(self):
        self.check({
            "npx @acme/hr": ["1.1.0", "@acme/hr@1.1.0"],
            "npx @acme/hr@next": ["2.0.0", "@acme/hr@2.0.0", "fresh"],
            "npx @acme/hr@>=1": ["1.1.0", "@acme/hr@1.1.0"],
            "npx @acme/hr@~1.0": ["1.0.0", "@acme/hr@1.0.0"],
            "npx mine@npm:@acme/hr@v2.0.0": ["2.0.0", "fresh"],
            "npx @acme/hr@9.0.0": [None, "age-unknown"],
            "npx undated@1.0.0": ["1.0.0", "age-unknown"],
        })

    def test_uv(self):
        self.check({
            "uvx hr[cli]": ["2.0.0", "hr[cli]==2.0.0", "fresh"],
            "uvx hr<2": ["1.1.0", "hr==1.1.0"],
            "uvx hr@1.0.0": ["1.0.0"],
            "uvx unbuilt==1.0.0": [None, "age-unknown"],
            "uvx absent==1.0.0": [None, "age-unknown"],
        })

    def test_offline_asks_nothing(self):
        self.check({"npx @acme/hr@2.0.0": [None], "uvx hr": [None, "hr==VERSION"]}, "--offline")
        self.assertEqual(self.registry.asked, [])


if __name__ == "__main__":
    unittest.main(verbosity=2)
