"""The official clients, servers and conformance suite get the same through the guard as without it."""

import json
import os
import re
import subprocess
import tempfile
import time
import unittest
from pathlib import Path

HERE = Path(__file__).resolve().parent
TARGET = HERE.parents[1] / "target"
SIGILO = os.environ.get("SIGILO", str(TARGET / "debug/sigilo"))
MODULES = TARGET / "peers/node_modules"
NODE = str(MODULES / ".bin/node")
PYTHON = {major: str(TARGET / f"peers/python-{major}/bin/python") for major in (1, 2)}

EVERYTHING = [NODE, "-r", str(HERE / "loopback.cjs"), str(MODULES / ".bin/mcp-server-everything")]
TIME = [PYTHON[2], "-m", "mcp_server_time", "--local-timezone", "UTC"]
FIXTURE = [PYTHON[2], str(HERE / "server.py")]
SUITE = MODULES / "@modelcontextprotocol/conformance/dist/index.js"
NEXT_SUITE = MODULES / "conformance-next/dist/index.js"


class Peers(unittest.TestCase):
    maxDiff = None

    @classmethod
    def setUpClass(cls):
        cls.folder = Path(cls.enterClassContext(tempfile.TemporaryDirectory()))
        home = {"HOME": str(cls.folder), "SIGILO_HOME": str(cls.folder / "home"), "SIGILO_SYSTEM_ROOT": str(cls.folder)}
        cls.env = {"PATH": os.environ["PATH"], "PYTHONWARNINGS": "ignore", **home}
        cls.names = (f"server-{number}" for number in range(1000))
        cls.everything = cls.serve([*EVERYTHING, "streamableHttp"])
        cls.legacy = cls.serve([*EVERYTHING, "sse"]).replace("/mcp", "/sse")
        cls.fixture = cls.serve([*FIXTURE, "http"])

    @classmethod
    def serve(cls, command):
        """Starts a server and returns its URL."""
        log = Path(tempfile.mkdtemp(dir=cls.folder), "log")
        with log.open("w") as out:
            child = subprocess.Popen(command, env=cls.env, stdin=subprocess.DEVNULL, stdout=out, stderr=out)
        cls.addClassCleanup(child.wait)
        cls.addClassCleanup(child.terminate)
        for _ in range(3000):
            if found := re.search(r"listening at (\S+)\n", log.read_text()):
                return found[1]
            if child.poll() is not None:
                break
            time.sleep(0.02)
        raise AssertionError(f"{command} did not start: {log.read_text()}")

    def guard(self, server, listen=False, name=None):
        """The way to a URL or a command through a guard."""
        command = [SIGILO, "mcp", "wrap", "--name", name or next(self.names), *(["--listen", "0"] if listen else [])]
        command += ["--url", server] if isinstance(server, str) else ["--", *server]
        return self.serve(command) if listen else command

    def run_program(self, *command, check=True):
        done = subprocess.run(command, env=self.env, cwd=self.folder, capture_output=True, text=True, timeout=300)
        self.assertTrue(not check or done.returncode == 0, done.stdout + done.stderr)
        return done.stdout

    def scores(self, url, suite, *options):
        """For each scenario, the status of each of its checks."""
        results = Path(tempfile.mkdtemp(dir=self.folder))
        self.run_program(NODE, suite, "server", "--url", url, "--output-dir", results, *options, check=False)
        scores = {}
        for path in results.rglob("checks.json"):
            name = re.sub(r"^server-|-\d{4}-\d\d-\d\dT.*", "", path.parent.name)
            checks = json.loads(path.read_text())
            scores[name] = [(check["id"], check["status"]) for check in checks if check["status"] != "INFO"]
        return scores

    def compare_scores(self, server, least, *suite):
        direct = self.scores(server, *suite)
        guarded = self.scores(self.guard(server, listen=True), *suite)
        passed = [sum("FAILURE" not in dict(checks).values() for checks in run.values()) for run in (direct, guarded)]
        print(f"{passed[0]} of {len(direct)} scenarios pass directly, and {passed[1]} through the guard", flush=True)
        self.assertGreaterEqual(passed[0], least)
        self.assertEqual(direct.keys(), guarded.keys())
        for scenario, checks in direct.items():
            with self.subTest(scenario):
                expected = checks
                if scenario == "dns-rebinding-protection":
                    # The guard checks the Host itself, whether or not the server does.
                    expected = [(check, "SUCCESS") for check, _ in checks]
                if scenario == "server-sse-polling" and server == self.everything:
                    # It calls a tool that this server does not list. The guard refuses that in JSON, with no stream.
                    expected = []
                self.assertEqual(expected, guarded[scenario])

    def test_conformance_of_the_reference_server(self):
        self.compare_scores(self.everything, 11, SUITE, "--suite", "all")

    def test_conformance_of_the_python_sdk(self):
        self.compare_scores(self.fixture, 25, SUITE, "--suite", "all")

    def test_conformance_to_2026_07_28(self):
        self.compare_scores(self.fixture, 29, NEXT_SUITE, "--requirements", "2026-07-28", "--timeout", "10000")

    def compare_hearing(self, client, is_modern):
        echo = {"tool": "echo", "arguments": {"message": " férias "}}
        zones = {"source_timezone": "UTC", "time": "12:00", "target_timezone": "UTC"}
        convert = {"tool": "convert_time", "arguments": zones}
        guard, everything = self.guard, [*EVERYTHING, "stdio"]
        groups = [
            (echo, self.everything, guard(everything), guard(self.legacy), guard(self.everything, listen=True)),
            (echo, self.everything, guard(self.everything), guard(self.legacy, listen=True)),
            (echo, self.fixture, guard(self.fixture), guard(self.fixture, listen=True)),
            (convert, TIME, guard(TIME, listen=True)),
        ]
        ways = [{"url" if isinstance(way, str) else "command": way, **call} for call, *group in groups for way in group]
        heard = iter(json.loads(self.run_program(*client, json.dumps(ways))))
        for _, server, *guarded in groups:
            direct = next(heard)
            self.assertTrue(direct["tools"] and direct["content"] and not direct["failed"], direct)
            self.assertEqual(direct.get("revision") == "2026-07-28", is_modern and server != self.everything)
            for way in guarded:
                with self.subTest(way):
                    self.assertEqual(direct, next(heard))

    def test_typescript_client_1(self):
        self.compare_hearing([NODE, HERE / "client.mjs", "1"], is_modern=False)

    def test_typescript_client_2(self):
        self.compare_hearing([NODE, HERE / "client.mjs", "2"], is_modern=True)

    def test_python_client_1(self):
        self.compare_hearing([PYTHON[1], HERE / "client.py"], is_modern=False)

    def test_python_client_2(self):
        self.compare_hearing([PYTHON[2], HERE / "client.py"], is_modern=True)

    def test_probes_find_what_a_client_was_shown(self):
        """server-everything lists more tools to a client that can do more."""
        way = {"tool": "echo", "arguments": {"message": "a"}, "command": self.guard(self.everything, name="shown")}
        self.run_program(NODE, HERE / "client.mjs", "1", json.dumps([way]))
        servers = {"shown": {"url": self.everything}, "legacy": {"url": self.legacy}, "modern": {"url": self.fixture}}
        servers["time"] = {"command": TIME[0], "args": TIME[1:]}
        (self.folder / "servers.json").write_text(json.dumps({"mcpServers": servers}))
        for expected in (["first_use", "first_use", "first_use"], ["unchanged"] * 3):
            lines = self.run_program(SIGILO, "mcp", "check", "--json", "--file", "servers.json").splitlines()
            found = {line["name"]: line for line in map(json.loads, lines)}
            self.assertEqual([found[name]["status"] for name in ("legacy", "modern", "time")], expected)
            self.assertLess(found["shown"]["items"], found["legacy"]["items"])
        self.assertEqual(found["shown"]["status"], "unchanged")

    def test_a_certificate_must_be_trusted(self):
        pem = str(self.folder / "server.pem")
        extensions = ["-addext", "subjectAltName=IP:127.0.0.1", "-addext", "basicConstraints=critical,CA:FALSE"]
        request = "openssl req -x509 -newkey rsa:2048 -nodes -subj /CN=fixture".split()
        self.run_program(*request, *extensions, "-keyout", pem, "-out", pem)
        servers = {"secure": {"url": self.serve([*FIXTURE, "https", pem])}}
        (self.folder / "secure.json").write_text(json.dumps({"mcpServers": servers}))
        check = [SIGILO, "mcp", "check", "--file", "secure.json"]
        self.assertIn("invalid peer certificate", self.run_program(*check, check=False))
        self.assertIn("first use", self.run_program("env", f"SSL_CERT_FILE={pem}", *check))


if __name__ == "__main__":
    unittest.main(verbosity=2)
