"""Small snapshots and logs, written as tables."""

from tests.cli.running import document

NOW = 100 * 86_400
HOUR, DAY = 3600, 86_400
_COLUMNS = (
    "id,user,submit,procs,ppn,walltime,runtime,recorded_start,hosts,state,as_of,recorded_reason,features,qos"
)


def _row(**cells):
    return ",".join(str(cells.get(column, "")) for column in _COLUMNS.split(","))


def running(id, hosts, *, since=HOUR, walltime=10 * HOUR, user="ann", **more):
    procs = sum(int(host.partition("=")[2]) for host in hosts.split())
    times = {"submit": NOW - since, "recorded_start": NOW - since, "walltime": walltime, "as_of": NOW}
    return _row(**{"id": id, "user": user, "procs": procs, "hosts": hosts, "state": "running"} | times | more)


def waiting(id, procs, *, waited, walltime=HOUR, user="bob", **more):
    return _row(id=id, user=user, procs=procs, submit=NOW - waited, walltime=walltime, as_of=NOW, **more)


def ran(id, submit, start, runtime, hosts, *, walltime=None, user="ann"):
    procs = sum(int(host.partition("=")[2]) for host in hosts.split())
    times = {"submit": submit, "recorded_start": start, "runtime": runtime, "walltime": walltime or runtime}
    return _row(id=id, user=user, procs=procs, hosts=hosts, **times)


def site(folder, *rows, policy="", nodes="n1,4,\nn2,4,"):
    (folder / "moab.cfg").write_text(f"QUEUETIMEWEIGHT 1\n{policy}\n")
    (folder / "nodes.csv").write_text(f"name,procs,features\n{nodes}\n")
    (folder / "jobs.csv").write_text("\n".join([_COLUMNS, *rows, ""]))
    return folder


def jobs_of(*arguments):
    return {job["id"]: job for job in document("explain", *arguments)["jobs"]}


def codes(*arguments):
    return {id: job["reason"]["code"] for id, job in jobs_of(*arguments).items() if job["reason"]}
