"""A throw-away copy of this machine: an overlay on its root, in namespaces with no network."""
import os
import pathlib
import subprocess
import sys
import tempfile

PATH = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"
SETUP = """
mount -t tmpfs scratch "$PWD" && cd "$PWD" && mkdir upper work root
mount -t overlay overlay -o lowerdir=/,upperdir=upper,workdir=work root
mount --rbind /dev root/dev
mount -t proc proc root/proc
for hidden in home root run tmp usr/local; do mount -t tmpfs -o mode=755 hidden "root/$hidden"; done
chmod 1777 root/tmp
if [ -d "root$1" ]; then mount -t tmpfs hidden "root$1"; fi
"""


def enter_namespaces():
    """Runs this program again as the first process of new namespaces, so that nothing outlives it."""
    if os.environ.get("SIGILO_TEST_CHILD"):
        return
    unshare = ["unshare", "--mount", "--net", "--ipc", "--pid", "--kill-child"]
    if os.geteuid() != 0 or subprocess.run([*unshare, "true"]).returncode != 0:
        print("skipped: installing the package in an overlay needs root and namespaces", file=sys.stderr)
        sys.exit(1 if os.environ.get("CI") else 0)
    os.execvpe("unshare", [*unshare, sys.executable, "-B", *sys.argv], {**os.environ, "SIGILO_TEST_CHILD": "1"})


class Machine:
    def __init__(self, test, checkout):
        folder = tempfile.mkdtemp()
        test.addCleanup(os.rmdir, folder)
        test.addCleanup(subprocess.run, ["umount", "--lazy", folder], check=True)
        subprocess.run(["sh", "-ec", SETUP, "sh", checkout], cwd=folder, check=True)
        self.root = pathlib.Path(folder, "root")
        self.test = test
        # Container images forbid services and leave out man pages. The developer may have Sigilo installed.
        self.run("""
            rm -f /usr/sbin/policy-rc.d /etc/dpkg/dpkg.cfg.d/*
            dpkg --purge sigilo
            rm -rf /var/lib/sigilo /etc/sigilo /etc/systemd/system/sigilo-*
            useradd --create-home tester""")

    def path(self, name):
        return self.root / name.lstrip("/")

    def run(self, script, user="root", typed="", status=0):
        command = ["chroot", self.root, "runuser", "-u", user, "--", "sh", "-ec", f"cd; exec 2>&1\n{script}"]
        environment = {"PATH": PATH, "LANG": "C.UTF-8", "TERM": "dumb"}
        done = subprocess.run(command, env=environment, input=typed, capture_output=True, text=True, timeout=120)
        self.test.assertEqual(done.returncode, status, f"{script}\n{done.stdout}{done.stderr}")
        return done.stdout
