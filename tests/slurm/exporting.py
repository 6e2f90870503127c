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


QUEUES = """\
create queue batch
set queue batch queue_type = Route
set queue batch route_destinations = short
set queue batch route_destinations += long
set queue batch enabled = True
set queue batch started = True
create queue short
set queue short queue_type = Execution
set queue short resources_max.walltime = 01:00:00
set queue short resources_default.walltime = 00:10:00
set queue short max_user_run = 3
set queue short enabled = True
set queue short started = True
create queue long
set queue long queue_type = Execution
set queue long resources_max.walltime = 168:00:00
set queue long resources_min.walltime = 01:00:01
set queue long max_user_queuable = 2
set queue long enabled = True
set queue long started = True
create queue staff
set queue staff queue_type = Execution
set queue staff resources_max.walltime = 02:00:00
set queue staff acl_user_enable = True
set queue staff acl_users = ann@head
set queue staff acl_users += cat
set queue staff enabled = True
set queue staff started = True
create queue old
set queue old queue_type = Execution
set queue old enabled = False
set queue old started = True
set server default_queue = batch
set server max_user_queuable = 50
"""
TREE = """\
FSPOLICY DEDICATEDPS
FSUSERWEIGHT 1
FSACCOUNTWEIGHT 1
FSTREE[site]
<fstree>
  <tnode name="root" type="acct" share="100" limits="MAXJOB=30">
    <tnode name="chem" type="acct" share="20" limits="MAXPROC=8" qlist="fast">
      <tnode name="organic" type="acct" share="3">
        <tnode name="ann" type="user" share="2" limits="MAXJOB=4"/>
      </tnode>
      <tnode name="bob" type="user" share="1"/>
    </tnode>
    <tnode name="phys" type="acct" share="70">
      <tnode name="ann" type="user" share="5"/>
    </tnode>
    <tnode name="cat" type="user" share="10"/>
  </tnode>
</fstree>
"""
CLOSED = """\
NODECFG[n1] PARTITION=east
NODECFG[n2] PARTITION=west
ACCOUNTCFG[bio] PLIST=east
ACCOUNTCFG[chem] PLIST=west
USERCFG[ann] ADEF=bio
USERCFG[bob] ADEF=chem
CLASSCFG[batch] PRIORITY=0
CLASSCFG[genome] REQUIREDACCOUNTLIST=bio
"""
BY_CLASS = """\
PREEMPTPOLICY SUSPEND
CLASSCFG[urgent] JOBFLAGS=PREEMPTOR
CLASSCFG[batch] JOBFLAGS=PREEMPTEE,SUSPENDABLE
"""


class Exported:
    def __init__(self, folder, policy, *options, nodes="4x4", queues=None):
        """`policy` is a path, or the text of a moab.cfg. `queues` is the text of qmgr's."""
        if isinstance(policy, str):
            (folder / "moab.cfg").write_text(policy, encoding="utf-8")
            policy = folder / "moab.cfg"
        if queues:
            (folder / "qmgr.txt").write_text(queues)
            options += ("--queues", folder / "qmgr.txt")
        self.folder = folder / "out"
        self.summary = prose("export", "slurm", policy, "--nodes", nodes, "--out", self.folder, *options)
        self.conf, self.script, self.reservations, self.report, self.qos, self.assoc = (
            (self.folder / name).read_text(encoding="utf-8")
            for name in ("slurm.conf", "sacctmgr.sh", "reservations.sh", "report.md", "qos.txt", "assoc.txt")
        )

    def section(self, heading):
        return self.report.partition(f"\n## {heading}")[2].partition("\n## ")[0]

    def opening(self):
        return self.section("What will behave differently")

    def rows(self, heading):
        """The cells of the rows that begin with a place."""
        lines = re.findall(r"(?m)^\| ((?:[\w.]+:)?\d[^|]* \|.*) \|$", self.section(heading))
        return [line.split(" | ") for line in lines]

    def grades(self):
        return {setting.strip("`"): grade for _, setting, grade, _ in self.rows("Every setting")}

    def partitions(self):
        lines = [dict(re.findall(r"(\w+)=(\S*)", line)) for line in self.conf.splitlines()]
        return {line.pop("PartitionName"): line for line in lines if "PartitionName" in line}

    def lines_accounted_for(self):
        others = self.section("Every setting").partition("Not about scheduling")[2]
        return lines_in(" ".join([*(row[0] for row in self.rows("Every setting")), others]))


def lines_in(text):
    """Those of the policy's own file."""
    runs = re.findall(r"(?<![\w:-])(\d+)(?:-(\d+))?", text)
    return {line for first, last in runs for line in range(int(first), int(last or first) + 1)}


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
