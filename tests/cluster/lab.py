"""A laptop, a head and a worker on one machine.

Each has its own network, process, mount and host-name namespaces. They are joined to one another
and to nothing else, and each sees only its own home folder.
"""

import json
import shlex
import shutil
import subprocess
import sys
import sysconfig
import time
import venv
from contextlib import ExitStack
from pathlib import Path

import psutil

PROJECT = Path(__file__).parents[2]
ADDRESSES = {"laptop": "10.77.0.1", "head": "10.77.0.2", "worker": "10.77.0.3"}
HOME = "/mnt"
USER = "ubuntu"
TOOLS = ("unshare", "nsenter", "ip", "ssh", "sshd", "rsync")
MOTO = f"http://{ADDRESSES['laptop']}:5555"
REGION = "eu-north-1"


def wait_for(condition, seconds=300):
    deadline = time.monotonic() + seconds
    while not (found := condition()):
        assert time.monotonic() < deadline, f"waited {seconds} s in vain"
        time.sleep(1)
    return found


class Host:
    def __init__(self, name, home, hidden, stack):
        self.name, self.home = name, home
        self.environment = {
            "HOME": HOME,
            "TMPDIR": f"{HOME}/tmp",
            "LANG": "C.UTF-8",
            "OPENBLAS_NUM_THREADS": "1",
            "AWS_ENDPOINT_URL": MOTO,
            "AWS_DEFAULT_REGION": REGION,
            "AWS_ACCESS_KEY_ID": name,
            "AWS_SECRET_ACCESS_KEY": "mock",
            "AWS_EC2_METADATA_DISABLED": "true",
            "HF_HUB_OFFLINE": "1",
            "RAY_USAGE_STATS_ENABLED": "0",
            "RAY_USAGE_STATS_REPORT_URL": "none",
            "RAY_enable_worker_prestart": "0",
            "RAY_prestart_worker_first_driver": "0",
            "PIP_NO_INDEX": "1",
            "PIP_NO_BUILD_ISOLATION": "0",  # pip reads this one backwards
        }
        etc = self.home / "etc"
        for folder in (etc, self.home / "tmp", self.home / ".ssh"):
            folder.mkdir(parents=True)
        names = {"localhost": "127.0.0.1", **ADDRESSES}
        (etc / "hosts").write_text("".join(f"{ip} {host}\n" for host, ip in names.items()))
        (etc / "loadavg").write_text("0.00 0.00 0.00 1/1 1\n")  # not that of the tests' machine
        (etc / "passwd").write_text(
            f"{USER}:*:0:0::{HOME}:/bin/bash\nsshd:*:101:65534::/run/sshd:/bin/false\n"
        )
        # Moto invents real-looking addresses. Whatever is asked for, SSH stays in the lab.
        peer = ADDRESSES["head" if name == "laptop" else "worker"]
        (etc / "ssh_config").write_text(f"Host * !10.77.0.*\n  HostName {peer}\n")
        start = f"""set -e; hostname {name}; ip link set lo up
            mount --bind {shlex.quote(str(self.home))} {HOME}
            for own in {shlex.quote(str(hidden))} /dev/shm /run; do mount -t tmpfs none "$own"; done
            mkdir /run/sshd
            for file in hosts passwd; do mount --bind {HOME}/etc/$file /etc/$file; done
            mount --bind {HOME}/etc/ssh_config /etc/ssh/ssh_config
            mount --bind {HOME}/etc/loadavg /proc/loadavg
            echo ready; read -r _"""
        namespaces = ["--net", "--pid", "--mount-proc", "--uts", "--fork", "--kill-child"]
        # When the shell's input closes, it ends, and with it every process of the host.
        keeper = stack.enter_context(
            subprocess.Popen(
                ["unshare", *namespaces, "bash", "-c", start],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
            )
        )
        assert keeper.stdout.readline() == b"ready\n"
        self.pid = psutil.Process(keeper.pid).children()[0].pid

    def ip(self, arguments):
        subprocess.run(["nsenter", f"-t{self.pid}", "-n", "ip", *arguments.split()], check=True)

    def run(self, command, status=0):
        """Run a shell command, from the project's root. Returns its output and its errors."""
        path = f"{sysconfig.get_path('scripts')}:/usr/sbin:/usr/bin:/sbin:/bin"
        enter = [shutil.which("nsenter"), f"-t{self.pid}", "-n", "-p", "-m", "-u"]
        # Files, not pipes: a lingering SSH connection would hold a pipe open.
        with (self.home / "out.log").open("w") as out, (self.home / "err.log").open("w") as err:
            done = subprocess.run(
                [*enter, "bash", "-c", f"cd {shlex.quote(str(PROJECT))}; {command}"],
                env=self.environment
                | {"PATH": path, "FARM_HOME": f"{HOME}/farm-home", "PYTHONPATH": str(PROJECT)},
                stdin=subprocess.DEVNULL,
                stdout=out,
                stderr=err,
                timeout=1200,
            )
        output, errors = ((self.home / name).read_text() for name in ("out.log", "err.log"))
        assert done.returncode == status, f"{command}\n{output[-4000:]}\n{errors[-4000:]}"
        return output, errors

    def python(self, code):
        """The value that `code` leaves in `answer`."""
        # In a file, since Ray prints the autoscaler's news whenever it comes.
        save = f"pathlib.Path('{HOME}/answer.json').write_text(json.dumps(answer, default=str))"
        self.run(
            shlex.join(["python", "-c", f"import json, pathlib\nanswer = None\n{code}\n{save}"])
        )
        return json.loads((self.home / "answer.json").read_text())

    def processes(self):
        namespace = Path(f"/proc/{self.pid}/ns/pid").readlink()
        assert namespace != Path("/proc/self/ns/pid").readlink()
        return self.run("cat /proc/[0-9]*/comm 2>/dev/null; true")[0].split()

    def serve_ssh(self, key):
        settings = " ".join(f"{name}={value}" for name, value in self.environment.items())
        shutil.copy(key, self.home / "etc/host_key")
        shutil.copy(key.with_suffix(".pub"), self.home / ".ssh/authorized_keys")
        (self.home / "etc/sshd_config").write_text(
            f"HostKey {HOME}/etc/host_key\nStrictModes no\nPasswordAuthentication no\n"
            f"SetEnv {settings}\n"
        )
        self.run(f"env -u PYTHONPATH $(command -v sshd) -f {HOME}/etc/sshd_config")

    def declare_cores(self, count):
        """In place of what `ray up` declares: 16 processes for a mock machine would swamp ours."""
        with (self.home / "farm-venv/bin/activate").open("a") as script:
            script.write(f"""export RAY_OVERRIDE_RESOURCES='{{"CPU": {count}}}'\n""")

    def lend_packages(self):
        """With no index to reach, pip finds the pinned packages installed, and adds the project."""
        folder = self.home / "farm-venv"
        venv.create(folder, symlinks=True)
        for script in (folder / "bin").glob("activate"):
            script.write_text(script.read_text().replace(str(self.home), HOME))
        version = f"python{sys.version_info.major}.{sys.version_info.minor}"
        (folder / f"lib/{version}/site-packages/lent.pth").write_text(sysconfig.get_path("purelib"))
        (folder / "bin/ray").write_text(
            f"#!{HOME}/farm-venv/bin/python\nfrom ray.scripts.scripts import main\nmain()\n"
        )
        (folder / "bin/ray").chmod(0o755)
        # No host of the lab may ever switch off the real machine.
        (folder / "bin/sudo").write_text('#!/bin/sh\necho "$@" >>~/sudo.log\n')
        (folder / "bin/sudo").chmod(0o755)
        (self.home / ".bashrc").write_text(f"PATH={HOME}/farm-venv/bin:$PATH\n")


class Lab(ExitStack):
    def build(self, folder, hidden):
        hosts = [Host(name, folder / name, hidden, self) for name in ADDRESSES]
        self.laptop, self.head, self.worker = hosts
        self.key = self.laptop.home / ".ssh/dialect-farm"
        subprocess.run(["ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", self.key], check=True)
        self.laptop.ip("link add name switch up type bridge")
        self.laptop.ip(f"address add {ADDRESSES['laptop']}/24 dev switch")
        for host in (self.head, self.worker):
            self.laptop.ip(f"link add name {host.name} type veth peer name eth0 netns {host.pid}")
            self.laptop.ip(f"link set dev {host.name} master switch up")
            host.ip(f"address add {ADDRESSES[host.name]}/24 dev eth0")
            host.ip("link set dev eth0 up")
            host.serve_ssh(self.key)
            host.lend_packages()
        # With no cores on the head, every extraction and fit must run on the worker.
        self.head.declare_cores(0)
        self.worker.declare_cores(2)
