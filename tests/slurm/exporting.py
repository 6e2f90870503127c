"""Run `export slurm`, and read what it wrote."""

import csv
import re

from tests.cli.running import prose

AWKWARD = """\
USERCFG[$(>made)]      MAXJOB=2
USERCFG[a;b]           MAXPROC=4
USERCFG[-rf]           MAXPROC=5
USERCFG[where]         MAXJOB=1
ACCOUNTCFG[o'neil`>made`] MAXJOB=3
ACCOUNTCFG[root]       MAXJOB=4
QOSCFG[High|x]         MAXJOB=5
QOSCFG[<script>]       MAXJOB=6
QOSCFG[q]              MAXJOB=7
QOSCFG[Q]              MAXJOB=8
QOSCFG[12]             MAXJOB=9
CLASSCFG[élan&]        MAXNODE=2
SRCFG[a$b]             PERIOD=DAY STARTTIME=8:00:00 ENDTIME=9:00:00 HOSTLIST=n1 USERLIST=a;b
"""


class Exported:
    def __init__(self, folder, policy, *options, nodes="4x4"):
        """`policy` is a path, or the text of a moab.cfg."""
        if isinstance(policy, str):
            (folder / "moab.cfg").write_text(policy, encoding="utf-8")
            policy = folder / "moab.cfg"
        self.folder = folder / "out"
        self.summary = prose("export", "slurm", policy, "--nodes", nodes, "--out", self.folder, *options)
        self.conf, self.script, self.report, self.qos, self.assoc = (
            (self.folder / name).read_text(encoding="utf-8")
            for name in ("slurm.conf", "sacctmgr.sh", "report.md", "qos.txt", "assoc.txt")
        )

    def section(self, heading):
        return self.report.partition(f"\n## {heading}")[2].partition("\n## ")[0]

    def rows(self, heading):
        """The cells of the rows that begin with a line number."""
        lines = re.findall(r"(?m)^\| (\d+ \|.*) \|$", self.section(heading))
        return [line.split(" | ") for line in lines]

    def grades(self):
        return {setting.strip("`"): grade for _, setting, grade, _ in self.rows("Every setting")}

    def lines_accounted_for(self):
        others = self.section("Every setting").partition("Not about scheduling")[2]
        return {int(row[0]) for row in self.rows("Every setting")} | set(map(int, re.findall(r"\d+", others)))


def filled_cells(table, *keys):
    """The rows of a `sacctmgr -P` table by the values of `keys`, without their empty cells."""
    return {
        "/".join(filter(None, map(row.get, keys))): {k: v for k, v in row.items() if v and k not in keys}
        for row in csv.DictReader(table.splitlines(), delimiter="|")
    }


def nodes_named_in(policy, folder):
    """A listing of the nodes that have a NODECFG line, or a size if none has."""
    names = sorted(set(re.findall(r"(?m)^NODECFG\[([\w.-]+)\]", policy.read_text("latin-1"))) - {"DEFAULT"})
    listing = folder / "nodes.csv"
    listing.write_text("name,procs,mem\n" + "".join(f"{name},8,16000\n" for name in names))
    return listing if names else "16x8"
