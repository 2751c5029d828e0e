"""bagit-python, and the very commands on a bundle's own page, against an exported bundle."""
import hashlib
import os
import pathlib
import subprocess
import tempfile
import textwrap
import unittest

ROOT = pathlib.Path(__file__).resolve().parents[2]
SIGILO = ROOT / os.environ.get("CARGO_TARGET_DIR", "target") / "debug/sigilo"
BAGIT = ROOT / "target/bagit/bin/bagit.py"


class Bundle(unittest.TestCase):
    def setUp(self):
        folder = tempfile.TemporaryDirectory()
        self.addCleanup(folder.cleanup)
        self.root = pathlib.Path(folder.name)
        self.env = {"PATH": os.environ["PATH"], "SIGILO_HOME": self.root / "home", "SIGILO_SYSTEM_HOME": self.root / "none"}
        (self.root / "app.log").write_text("cadastro recusado para 529.982.247-25\n")
        self.do(SIGILO, "incident", "open", "--logs", "app.log", "--aware", "2026-03-03")
        self.do(SIGILO, "incident", "export", "last", "--out", "out")
        (self.root / "key.pem").write_bytes(self.do(SIGILO, "key"))
        [archive] = self.root.glob("out/*.zip")
        self.do("unzip", "-q", archive)
        self.bag = self.root / archive.stem
        self.commands = textwrap.dedent((self.bag / "README.txt").read_text(encoding="utf-8").rpartition("\n\n")[2])

    def do(self, *command):
        return subprocess.run(command, cwd=self.root, env=self.env, check=True, stdout=subprocess.PIPE).stdout

    def acceptors(self):
        checks = {
            "bagit": [BAGIT, "--validate", "."],
            "page": ["sh", "-c", self.commands],
            "sigilo": [SIGILO, "verify", ".", "--key", "../key.pem"],
        }
        ran = {name: subprocess.run(check, cwd=self.bag, env=self.env, capture_output=True) for name, check in checks.items()}
        self.assertEqual(ran["page"].returncode == 0, ran["page"].stdout.endswith(b"\nOK\n"))
        return {name for name, result in ran.items() if result.returncode == 0}

    def replace(self, name, content, *manifests):
        """Changes a file, and mends its digest up through the manifests."""
        old, new = (hashlib.sha256(it).hexdigest().encode() for it in [(self.bag / name).read_bytes(), content])
        (self.bag / name).write_bytes(content)
        if manifests:
            self.replace(manifests[0], (self.bag / manifests[0]).read_bytes().replace(old, new), *manifests[1:])

    def alter(self, *manifests):
        self.replace("data/incident.json", (self.bag / "data/incident.json").read_bytes().replace(b"2026", b"2025"), *manifests)

    def test_all_accept_the_bundle(self):
        self.assertEqual(self.acceptors(), {"bagit", "page", "sigilo"})

    def test_it_verifies_after_another_program_packs_it_again(self):
        self.do("python3", "-m", "zipfile", "-c", "again.zip", self.bag.name)
        self.assertIn(b"intact", self.do(SIGILO, "verify", "again.zip"))

    def test_none_accepts_an_altered_file(self):
        self.alter()
        self.assertEqual(self.acceptors(), set())

    def test_none_accepts_a_mended_manifest(self):
        self.alter("manifest-sha256.txt")
        self.assertEqual(self.acceptors(), set())

    def test_none_accepts_an_added_file(self):
        (self.bag / "data/annex.txt").touch()
        self.assertEqual(self.acceptors(), set())

    def test_none_accepts_a_missing_file(self):
        (self.bag / "data/custody.txt").unlink()
        self.assertEqual(self.acceptors(), set())

    def test_only_the_separate_key_shows_a_bag_that_was_signed_again(self):
        self.alter("manifest-sha256.txt", "tagmanifest-sha256.txt")
        self.assertEqual(self.acceptors(), {"bagit"})
        self.do("openssl", "genpkey", "-algorithm", "ed25519", "-out", "forger.pem")
        public = self.do("openssl", "pkey", "-in", "forger.pem", "-pubout")
        self.replace("signer.pem", public, "tagmanifest-sha256.txt")
        self.do("openssl", "pkeyutl", "-sign", "-inkey", "forger.pem", "-rawin",
                "-in", self.bag / "tagmanifest-sha256.txt", "-out", self.bag / "signature.bin")
        self.assertEqual(self.acceptors(), {"bagit"})
        (self.root / "key.pem").write_bytes(public)
        self.assertEqual(self.acceptors(), {"bagit", "page", "sigilo"})


if __name__ == "__main__":
    unittest.main()
