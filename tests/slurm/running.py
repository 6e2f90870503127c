"""Runs jobs on a small Slurm cluster."""

import attrs

from moabsim.sim.options import Options
from moabsim.sim.simulation import Simulation
from moabsim.slurm.reader import read_slurm
from moabsim.workload.model import NO_NEEDS, Job, Needs, Workload


def job(procs=1, submit=0, walltime=3600, **fields):
    """It runs for all its walltime. Fields of `Needs` may stand among the others."""
    needs = {
        name: fields.pop(name)
        for name in Needs._fields
        if name in fields and not (name == "hosts" and fields.get("running"))
    }
    return Job(
        "", submit, procs, walltime, walltime, **{"user": "ann"} | fields, needs=NO_NEEDS._replace(**needs)
    )


def simulation(conf, jobs, qos=None, assoc=None, usage=None, begin=None, **options):
    policy, cluster = read_slurm(conf, qos, assoc, usage=usage)
    named = [attrs.evolve(each, id=str(number)) for number, each in enumerate(jobs, 1)]
    return Simulation(policy, cluster, Workload(named, begin, snapshot=begin is not None), Options(**options))


def starts(conf, jobs, *tables, **options):
    """They must be the same with and without the shortcuts."""
    quick, plain = (simulation(conf, jobs, *tables, **options, shortcuts=on).run() for on in (True, False))
    found = [each.start for each in sorted(quick.outcomes, key=lambda each: int(each.job.id))]
    assert [each.start for each in quick.outcomes] == [each.start for each in plain.outcomes]
    return found


def statuses(conf, jobs, *tables, at=0, **options):
    running = simulation(conf, jobs, *tables, **options, watch=frozenset())
    running.run_until(at)
    return sorted(running.statuses(), key=lambda status: int(status.job.id))


def names(conf, jobs, *tables, **options):
    """Slurm's reasons. A dash stands for running, and `!` marks a rejection."""
    return [
        "!" * (status.state == "rejected") + status.reason.slurm if status.reason else "-"
        for status in statuses(conf, jobs, *tables, **options)
    ]
