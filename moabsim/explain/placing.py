"""Where the jobs of a snapshot run, if its listing does not say."""

import attrs

from moabsim.sim.nodes.fit import offers_now
from moabsim.sim.nodes.timeline import Timeline
from moabsim.sim.replay import Replay
from moabsim.sim.state import State
from moabsim.sim.timer import NEVER
from moabsim.source.model import Source
from moabsim.workload.model import FOREVER

JOBS_REPLAYED = 3_000


def unplaced_jobs(source: Source) -> frozenset[str]:
    """The running jobs with no hosts, unless they hold too little to matter."""
    running = [job for job in source.workload.jobs if job.running]
    unplaced = [job for job in running if not job.hosts]
    matters = 10 * sum(job.procs for job in unplaced) > sum(job.procs for job in running)
    return frozenset(job.id for job in unplaced if matters)


def placed_by_log(source: Source, unplaced: frozenset[str]) -> Source:
    """Placed all at once, they would pack better than they ever do. The log shows what each start found."""
    workload = source.workload
    if not (unplaced and workload.history):
        return source
    finished = sorted(workload.history, key=lambda job: (job.recorded_start or 0) + job.runtime)
    listed = [attrs.evolve(job, running=False, runtime=FOREVER) for job in workload.jobs if job.running]
    log = attrs.evolve(
        workload,
        jobs=[*finished[-JOBS_REPLAYED:], *listed],
        history=finished[:-JOBS_REPLAYED],
        begin=None,
        snapshot=False,
    )
    replay = Replay(attrs.evolve(source, workload=log).simulation())
    replay.trials_from = NEVER
    replay.run_until(source.begin)
    state, schedule = replay.state, replay.simulation.schedule()
    hosts = {
        state.jobs[job].id: tuple(schedule.nodes_of(state.outcome(lane, None)).items())
        for job, lane in state.running.items()
        if lane.claim.procs >= lane.procs
    }
    jobs = [
        attrs.evolve(job, hosts=hosts.get(job.id, ())) if job.id in unplaced else job for job in workload.jobs
    ]
    return attrs.evolve(source, workload=attrs.evolve(workload, jobs=jobs))


def fits_however_placed(state: State, job: int, unplaced: frozenset[str]) -> bool:
    """Even if the `unplaced` jobs are on the very nodes that suit the job best."""
    shape, machine = state.tickets[job].shape, state.timeline.machine
    started = state.running.get(job)
    overlaps = any(claim.start < state.now + shape.walltime for claim in state.timeline.reservations)
    if len(machine.nodes) == 1:
        return True
    if overlaps and (started is None or started.backfilled):
        return False  # which nodes are reserved depends on where the jobs run
    request = shape.suitable.request
    if request.chunk == 1 and not request.needs and shape.suitable.capacity == machine.total_procs:
        return True  # any processors will do
    view, spoilt = Timeline.empty(machine, state.now), 0
    for lane in state.running.values():
        if (other := state.jobs[lane.claim.job]).id in unplaced:
            spoilt += max(lane.shape.nodes, lane.claim.nodes.bit_count())
        elif other.running:
            view.hold(lane.claim)
    for area in shape.suitable.areas:
        offers = sorted(
            procs for nodes, procs in offers_now(view, shape, area)[0] for _ in range(nodes.bit_count())
        )
        if sum(offers[: max(0, len(offers) - spoilt)]) >= shape.procs:
            return True
    return False
