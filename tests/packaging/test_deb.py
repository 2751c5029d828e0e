"""Usage: test_deb.py FILE.deb. Installs the package with dpkg, uses it, upgrades it and removes it."""
import json
import pathlib
import re
import shutil
import subprocess
import sys
import unittest

from machine import Machine, enter_namespaces

ROOT = pathlib.Path(__file__).resolve().parents[2]
DEB = pathlib.Path(sys.argv[1]).resolve()
INSTALL = "dpkg --install /tmp/sigilo.deb"
SERVICES = "sigilo-watch.service sigilo-ship.service"
CONFIG = "/etc/sigilo/sigilo.toml"


class Lint(unittest.TestCase):
    def test_lintian_has_no_warning(self):
        done = subprocess.run(["lintian", "--allow-root", "--fail-on", "error,warning", DEB], capture_output=True, text=True)
        self.assertEqual(done.returncode, 0, done.stdout + done.stderr)


class Installed(unittest.TestCase):
    def setUp(self):
        machine = Machine(self, ROOT)
        self.path, self.do = machine.path, machine.run
        shutil.copy(DEB, self.path("/tmp/sigilo.deb"))
        # The scripts take systemd to be running, and what they ask of it is written down.
        self.do("mkdir -p /run/systemd/system /usr/local/bin; touch /tmp/asked")
        self.path("/usr/local/bin/systemctl").write_text('#!/bin/sh\necho "$*" >>/tmp/asked\n')
        self.path("/usr/local/bin/systemctl").chmod(0o755)
        self.do(INSTALL)

    def asked(self):
        return self.do("cat /tmp/asked; : >/tmp/asked").splitlines()

    def enabled(self):
        return self.do("find /etc/systemd -name 'sigilo*' -printf '%f\\n' | sort").split()

    def commands(self, words):
        yield words
        listed = re.search(r"^Commands:\n(.*?)\n\n", self.do(f"{words} --help", "tester"), re.DOTALL | re.MULTILINE)
        for name in re.findall(r"^  (\S+)", listed[1] if listed else "", re.MULTILINE):
            if name != "help":
                yield from self.commands(f"{words} {name}")

    def test_installing_enables_and_starts_nothing(self):
        self.assertEqual(self.asked(), ["--system daemon-reload"])
        self.do("/bin/systemctl --root=/ preset sigilo-watch sigilo-ship")
        self.do("/bin/systemctl --root=/ --global preset sigilo-mcp-check.timer sigilo-ship")
        self.assertEqual(self.enabled(), [])
        self.assertEqual(self.do("stat -c '%a %U %G' /var/lib/sigilo"), "2750 sigilo sigilo\n")
        self.assertEqual(self.do("dpkg --verify sigilo; find /usr/bin/sigilo -perm /6022"), "")

    def test_dpkg_wants_the_capture_library(self):
        self.do("dpkg --purge sigilo; dpkg --remove --force-depends $(dpkg-query -Wf '${Package} ' 'libpcap0.8*')")
        self.assertIn("sigilo depends on libpcap0.8", self.do(INSTALL, status=1))

    def test_an_ordinary_user_masks_scans_and_verifies(self):
        line = "doc 529.982.247-25 de Marina Teles\n"
        self.assertEqual(self.do("sigilo redact", "tester", line), "doc [CPF] de [NAME]\n")
        self.assertIn(" 0 failures", self.do("sigilo rules test", "tester"))
        self.do("cat >app.log; sigilo incident open --logs app.log --aware 2026-03-03", "tester", line)
        self.do("sigilo incident export last --out out; sigilo key >key.pem", "tester")
        self.do("sigilo verify out/*.zip --key key.pem; sigilo verify", "tester")

    def test_every_command_has_a_man_page(self):
        commands = list(self.commands("sigilo"))
        self.assertIn("sigilo mcp wrap", commands)
        for words in commands:
            page = self.do(f"man --warnings {words.replace(' ', '-')}", "tester")
            self.assertIn(f"SYNOPSIS {words} ", " ".join(page.split()))
            self.assertNotIn("warning:", page)
        self.assertRegex(self.do("man sigilo mcp", "tester"), r"sigilo-mcp-wrap\(1\)")
        self.assertRegex(self.do("man sigilo-mcp-wrap", "tester"), r"--name <NAME>")
        self.assertIn("EXIT STATUS", self.do("man sigilo", "tester"))

    def test_each_shell_completes_commands_and_options(self):
        typed = "sigilo mc\tappr\t--hel\t\nexit\n"
        self.do("echo 'autoload -U compinit; compinit' >.zshrc", "tester")
        self.do("echo '. /usr/share/bash-completion/bash_completion' >.bashrc", "tester")
        for shell in ["bash", "zsh"]:
            shown = self.do(f"script --quiet --command {shell} /dev/null", "tester", typed)
            self.assertIn("Usage: sigilo mcp approve", shown, shell)
        for start, whole in [("mcp appr", "approve"), ("mcp check --time", "--timeout")]:
            self.assertEqual(self.do(f"fish -c 'complete -C \"sigilo {start}\"'", "tester").split("\t")[0], whole)

    def test_systemd_accepts_the_units_and_sigilo_their_commands(self):
        units = self.do("dpkg --listfiles sigilo | grep -E '[.](service|timer)$'").split()
        self.assertIn("/usr/lib/systemd/user/sigilo-mcp-check.timer", units)
        for unit in units:
            scope, user = ("--user", "tester") if "/user/" in unit else ("--system", "root")
            self.assertNotIn("sigilo", self.do(f"XDG_RUNTIME_DIR=$HOME systemd-analyze {scope} verify {unit}", user))
            for command in re.findall(r"^ExecStart=(.*)", self.path(unit).read_text(), re.MULTILINE):
                self.do(f"{command} --help", "tester")
        self.do("systemd-analyze security --offline=true --threshold=20 /usr/lib/systemd/system/sigilo-ship.service")

    def test_the_service_account_reads_the_configuration_whose_examples_are_valid(self):
        self.do(f"sed -i 's/^#\\([^ ]\\)/\\1/' {CONFIG}; grep -q ^retention_days {CONFIG}")
        self.do("sigilo baseline accept api.example", "sigilo")
        self.do(f"echo 'misspelt = 1' >>{CONFIG}")
        self.assertIn("misspelt", self.do("sigilo baseline show", "sigilo", status=2))

    def test_the_copyright_file_has_what_the_binary_holds(self):
        text = self.path("/usr/share/doc/sigilo/copyright").read_text()
        for part in ["SIL OPEN FONT LICENSE", "Kevin Atkinson", "IBGE", "Public Suffix List", "Brian Smith", "Meta Platforms"]:
            self.assertIn(part, text)
        self.assertRegex(text, r"(?m)^tokio v[\d.]+: MIT$")

    def test_state_outlives_an_upgrade_a_removal_and_a_purge(self):
        self.do("sigilo baseline accept api.example", "sigilo")
        self.do(f"echo '# mine' >>{CONFIG}; /bin/systemctl --root=/ enable {SERVICES}")
        state = "sigilo verify; sigilo key; sigilo baseline export; sigilo events --json"
        before = self.do(state, "sigilo")
        self.assertIn("api.example", json.dumps(json.loads(before.splitlines()[-1])))
        self.asked()

        self.do(INSTALL)
        self.assertEqual(self.asked(), ["--system daemon-reload", f"try-restart {SERVICES}"])
        self.assertEqual(self.enabled(), sorted(SERVICES.split()))
        self.assertEqual(self.do(state, "sigilo"), before)

        self.do("dpkg --remove sigilo; test ! -e /usr/bin/sigilo")
        self.assertEqual(self.asked(), [f"stop {SERVICES}", "--system daemon-reload"])
        self.assertIn("# mine", self.path(CONFIG).read_text())

        self.assertIn("/var/lib/sigilo are kept", self.do("dpkg --purge sigilo"))
        self.do("test ! -e /etc/sigilo; test ! -L /var/lib/sigilo/sigilo.toml")
        self.assertEqual(self.enabled(), [])
        self.do(INSTALL)
        self.assertEqual(self.do(state, "sigilo"), before)

    def test_a_configuration_in_the_home_is_left_alone(self):
        self.do("rm sigilo.toml; echo '# older' >sigilo.toml", "sigilo")
        self.do(f"{INSTALL}; dpkg --purge sigilo")
        self.assertEqual(self.path("/var/lib/sigilo/sigilo.toml").read_text(), "# older\n")

    def test_purging_an_unused_package_leaves_no_file(self):
        self.do("dpkg --purge sigilo")
        self.assertEqual(self.do("find /etc /usr/lib /usr/share /var/lib -name '*sigilo*'"), "")


if __name__ == "__main__":
    enter_namespaces()
    unittest.main(argv=[sys.argv[0], *sys.argv[2:]])
