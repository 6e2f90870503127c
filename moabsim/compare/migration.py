"""A policy carried over to Slurm, and its jobs set to run before and after."""

import attrs

from moabsim.compare.sides import Side, Sides
from moabsim.diagnostics import InputError, Span
from moabsim.sim.options import Mode
from moabsim.sim.reasons import NotPermitted
from moabsim.slurm.export.conversion import Export, convert
from moabsim.source.model import Source
from moabsim.source.origins import ConfigText, SlurmFolder


@attrs.frozen
class Migration:
    source: Source
    export: Export
    sides: Sides | None  # None without jobs


def migrate(source: Source, folder: str = "") -> Migration:
    """Nothing is written. `folder` is where the files will lie, for the reasons that cite them."""
    origin, where = source.origin, Span(source.origin.file)
    if not isinstance(origin, ConfigText):
        raise InputError("this is a Slurm policy already", where, "give a moab.cfg or maui.cfg")
    if not any(node.procs for node in source.cluster.nodes):
        raise InputError(
            "the cluster is not known", where, "give --nodes FILE, or a size as in --nodes 256x16"
        )
    document = origin.document()
    if not source.workload.jobs:
        return Migration(source, convert(document, source.policy, source.cluster), None)

    state = source.simulation().state
    tickets = state.tickets
    admitted = [
        t.shape.credentials for t in tickets if not (t.rejected and isinstance(t.refusal, NotPermitted))
    ]
    export = convert(document, source.policy, source.cluster, admitted)
    policy, cluster = export.read_back(folder)
    down = {export.node_name(node.name) for node in source.cluster.nodes if node.down and node.procs}
    jobs = export.as_submitted(state.jobs, [ticket.shape.credentials for ticket in tickets])
    after = attrs.evolve(
        source,
        origin=SlurmFolder(folder),
        # Slurm's timing is not simulated. With the same polls on both sides, only the policy moves a job.
        policy=attrs.evolve(
            policy,
            poll_interval=source.policy.poll_interval,
            min_poll_interval=source.policy.min_poll_interval,
            job_aggregation_time=source.policy.job_aggregation_time,
        ),
        cluster=attrs.evolve(
            cluster, nodes=tuple(attrs.evolve(n, down=n.name in down) for n in cluster.nodes)
        ),
        workload=attrs.evolve(source.workload, jobs=jobs, history=()),
        options=attrs.evolve(source.options, mode=Mode.PRIORITY_ONLY, on_grid=bool(source.timer.step)),
    )
    return Migration(source, export, (Side(origin.dialect.name.title(), source), Side("Slurm", after)))
