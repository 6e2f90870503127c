"""A real Slurm that lives in namespaces of its own, where loopback is the only network.

It is the system's, or the one that `unpack.sh` put in the folder that SLURM_ROOT names.
"""

import os
import re
import secrets
import shutil
import subprocess
import time
from contextlib import contextmanager
from pathlib import Path

import pytest
from ClusterShell.NodeSet import NodeSet

HOME = "/run/throwaway"  # on a private tmpfs, so nothing is left on disk
ENVIRONMENT = {"PATH": "/usr/sbin:/usr/bin:/sbin:/bin", "SLURM_CONF": f"{HOME}/slurm.conf", "LC_ALL": "C"}
ROOT = str(Path(os.environ.get("SLURM_ROOT", "/")).resolve())
PROGRAMS = ["unshare", "nsenter", "ip", "munged", "mariadbd", "slurmdbd", "slurmctld", "slurmd", "sacctmgr"]
ASSOC_FORMAT = (
    "format=Cluster,Account,User,Partition,ParentName,Share,Priority,GrpJobs,GrpTRES,GrpSubmit,GrpTRESRunMins,"
    "GrpTRESMins,GrpWall,GrpJobsAccrue,MaxJobs,MaxJobsAccrue,MaxTRES,MaxTRESPerNode,MaxTRESMins,MaxSubmit,MaxWall,"
    "QOS,DefaultQOS"
)
SITE = f"""\
ClusterName=throwaway
SlurmctldHost=localhost(127.0.0.1)
SlurmUser=root
MailProg=/bin/true
StateSaveLocation={HOME}/state
SlurmdSpoolDir={HOME}/spool-%n
SlurmdPidFile={HOME}/%n.pid
SlurmdParameters=config_overrides
ProctrackType=proctrack/pgid
AccountingStorageType=accounting_storage/slurmdbd
AccountingStorageHost=127.0.0.1
"""
DATABASE = """\
DbdHost=localhost
SlurmUser=root
StorageType=accounting_storage/mysql
StorageHost=127.0.0.1
StorageUser=root
"""
PATIENCE = 180


def obstacle():
    """Why no Slurm can be started here; empty if one can."""
    if os.geteuid() != 0:
        return "needs root"
    path = ":".join(ROOT + folder for folder in ENVIRONMENT["PATH"].split(":"))
    if missing := [name for name in PROGRAMS if not shutil.which(name, path=path)]:
        return f"needs {', '.join(missing)}; see tests/real_slurm/unpack.sh"
    allowed = subprocess.run(["unshare", "--net", "true"], capture_output=True, check=False).returncode == 0
    return "" if allowed else "needs the right to create namespaces"


class Refused(Exception):
    """A command or a daemon failed."""


class Slurm:
    def __init__(self, holder):
        spaces = {"net": "net", "mount": "mnt", "uts": "uts", "ipc": "ipc", "pid": "pid_for_children"}
        self._enter = ["nsenter", *(f"--{flag}=/proc/{holder}/ns/{name}" for flag, name in spaces.items())]
        if ROOT != "/":
            for folder in ("/dev", "/proc", "/sys"):
                self.run("mount", "--rbind", folder, ROOT + folder)
            self._enter += ["chroot", ROOT]

    def attempt(self, *command, stdin=""):
        return subprocess.run(
            [*self._enter, *command],
            input=stdin,
            env=ENVIRONMENT,
            capture_output=True,
            text=True,
            timeout=PATIENCE,
            check=False,
        )

    def run(self, *command, stdin=""):
        done = self.attempt(*command, stdin=stdin)
        if done.returncode:
            raise Refused(f"{' '.join(command)[:200]}\n{done.stdout[-2000:]}{done.stderr}")
        return done.stdout

    def write(self, name, text):
        self.run("install", "-m", "644", "/dev/stdin", f"{HOME}/{name}", stdin=text)

    def release(self):
        return self.run("slurmd", "-V").split()[-1]

    def log(self, daemon):
        return self.run("cat", f"{HOME}/{daemon}.log")

    def start(self, command, ready="true"):
        """Start a daemon, and wait until the shell command `ready` succeeds."""
        name = command.split()[0]
        pid = self.run("sh", "-c", f"{command} </dev/null >>{HOME}/{name}.log 2>&1 & echo $!").strip()
        if (
            not self.comes_true(f"{ready} || test ! -e /proc/{pid}/exe")
            or self.attempt("sh", "-c", ready).returncode
        ):
            raise Refused(self.log(name))

    def comes_true(self, condition):
        deadline = time.monotonic() + PATIENCE
        while self.attempt("sh", "-c", condition).returncode:
            if time.monotonic() > deadline:
                return False
            time.sleep(0.3)
        return True

    def tables(self):
        """The texts of qos.txt and assoc.txt."""
        show = ("sacctmgr", "-P", "show")
        return self.run(*show, "qos"), self.run(*show, "assoc", ASSOC_FORMAT)


@contextmanager
def real_slurm(policy, script, *, users=(), groups=(), run_jobs=False):
    """Run `script`, then start slurmctld on the `policy` lines. Raises Refused if either fails."""
    if why := obstacle():
        pytest.skip(why)
    # The first process of the namespace waits for its input to close. Every daemon ends when it does.
    unshare = ["unshare", "--net", "--mount", "--uts", "--ipc", "--pid", "--fork", "--mount-proc"]
    with subprocess.Popen(
        [*unshare, "sh", "-c", "echo; cat; true"],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        env=ENVIRONMENT,
    ) as holder:
        assert holder.stdout.readline(), "the namespaces could not be made"
        slurm = Slurm(holder.pid)
        with_ports, nodes = _on_loopback(policy)
        _isolate(slurm, nodes, users, groups)
        slurm.write("slurm.conf", SITE + (with_ports if run_jobs else policy))
        _make_gpus(slurm, with_ports)
        _start_accounting(slurm)
        slurm.write("script", script)
        slurm.run("sh", "-e", f"{HOME}/script")
        slurm.start("slurmctld -D -c", ready="scontrol ping | grep -q UP")
        if run_jobs:
            for node in nodes:
                slurm.start(f"slurmd -D -N {node}")
            assert slurm.comes_true('test -z "$(sinfo -h -t unknown,no_respond -o %N)"'), slurm.log("slurmd")
        yield slurm


def _on_loopback(policy):
    """Every node gets a line of its own, with a port on 127.0.0.1 for its address."""
    lines, nodes = [], []
    for line in policy.splitlines():
        if not line.startswith("NodeName="):
            lines.append(line)
            continue
        names, _, rest = line.removeprefix("NodeName=").partition(" ")
        for name in NodeSet(names):
            address = f"NodeHostname=localhost NodeAddr=127.0.0.1 Port={20000 + len(nodes)}"
            lines.append(f"NodeName={name} {address} {rest}")
            nodes.append(name)
    return "".join(f"{line}\n" for line in lines), nodes


def _make_gpus(slurm, policy):
    """Slurm wants a file for each GPU, and any file will do."""
    lines = []
    for node, listed in re.findall(r"(?m)^NodeName=(\S+) .*\bGres=(\S+)", policy):
        for kind, count in re.findall(r"\bgpu:(?:(\w+):)?(\d+)", listed):
            files = [f"{HOME}/gpu-{kind}{number}" for number in range(int(count))]
            slurm.run("touch", *files)
            typed = f"Type={kind}" if kind else ""
            lines += [f"NodeName={node} Name=gpu {typed} File={file}\n" for file in files]
    if lines:
        slurm.write("gres.conf", "".join(lines))


def _isolate(slurm, nodes, users, groups):
    """Names are looked up in files of our own, and never in DNS."""
    slurm.run("mount", "-t", "tmpfs", "-o", "mode=755", "tmpfs", "/run")
    slurm.run("mkdir", "-p", "/run/munge", f"{HOME}/state")
    slurm.run("hostname", "localhost")
    slurm.run("ip", "link", "set", "lo", "up")
    # getaddrinfo's AI_ADDRCONFIG takes a host with only 127.0.0.1 to have no IPv4 at all.
    slurm.run("ip", "address", "add", "127.0.0.9/8", "dev", "lo")
    accounts = [("root", 0), ("nobody", 65534), *((name, 5000 + n) for n, name in enumerate(users))]
    teams = [("root", 0), *((name, 5000 + n) for n, name in enumerate(groups))]
    files = {
        "nsswitch.conf": "hosts: files\npasswd: files\ngroup: files\n",
        "hosts": "".join(f"127.0.0.1 {name}\n" for name in ["localhost", *nodes]),
        "passwd": "".join(f"{name}:x:{uid}:0::/:/bin/sh\n" for name, uid in accounts),
        "group": "".join(f"{name}:x:{gid}:\n" for name, gid in teams),
    }
    for name, text in files.items():
        slurm.write(name, text)
        slurm.run("mount", "--bind", f"{HOME}/{name}", f"/etc/{name}")


def _start_accounting(slurm):
    plugin = "cgroup/v1" if slurm.release() < "23.11" else "disabled"
    slurm.write("cgroup.conf", f"CgroupPlugin={plugin}\n")
    slurm.write("slurmdbd.conf", DATABASE)
    slurm.write("key", secrets.token_hex(64))
    slurm.run("chmod", "600", f"{HOME}/slurmdbd.conf", f"{HOME}/key")
    slurm.start(
        f"munged --foreground --force --key-file={HOME}/key --seed-file={HOME}/seed", ready="munge -n"
    )
    store = f"--no-defaults --user=root --datadir={HOME}/mysql --tmpdir={HOME} --innodb-log-file-size=8M"
    slurm.run("mariadb-install-db", *store.split(), "--skip-test-db")
    slurm.start(
        f"mariadbd {store} --socket={HOME}/mysql.sock --bind-address=127.0.0.1 --skip-grant-tables",
        ready="mariadb-admin --no-defaults --host=127.0.0.1 ping",
    )
    slurm.start("slurmdbd -D", ready="sacctmgr show cluster")
    slurm.run("sacctmgr", "-i", "add", "cluster", "throwaway")
