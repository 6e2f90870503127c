"""How a source's jobs fare: the whole run, the scene at one moment, and the periods of some waits."""

from collections.abc import Collection, Mapping, Sequence

from moabsim.explain.model import Scene, Sooner
from moabsim.explain.sooner import sooner
from moabsim.sim.results import JobState, Outcome, Period
from moabsim.sim.simulation import Progress, Simulation
from moabsim.sim.why.room import room_for
from moabsim.source.model import Source

Periods = Mapping[str, tuple[Period, ...]]


class Course:
    """The policy decides every start."""

    def __init__(self, source: Source, progress: Progress | None = None) -> None:
        self.source = source  # what is run to find a start
        self.schedule = source.simulation().run(progress)

    def follow(self, time: int, told: Sequence[Outcome]) -> tuple[Scene, Periods]:
        ids = [outcome.job.id for outcome in told]
        simulation = self.source.simulation(watch=ids)
        simulation.run_until(time)
        scene = scene_of(simulation, ids)
        queued = {id for id, status in scene.statuses.items() if status.rank}
        if any(outcome.start is None and outcome.job.id in queued for outcome in told):
            simulation.run()  # only the end shows that a job in the queue never starts
        else:
            simulation.run_until(max([time, *(outcome.start or 0 for outcome in told)]))
        return scene, simulation.schedule().periods

    def sooner(self, outcome: Outcome) -> tuple[Sooner, ...] | None:
        return sooner(self.source, outcome)


def scene_of(simulation: Simulation, told: Collection[str]) -> Scene:
    state, so_far = simulation.state, simulation.schedule()
    statuses = {status.job.id: status for status in simulation.statuses()}
    running = {
        outcome.job.id: outcome
        for outcome in so_far.outcomes
        if (status := statuses.get(outcome.job.id)) and status.state is JobState.RUNNING
    }
    timeline = state.timeline
    # A job may use only part of a node that it has to itself.
    unused = sum(max(0, claim.procs - claim.footprint.procs) for _, _, claim in timeline.running)
    rooms = {id: room_for(state, job) for id in told if (job := state.number_of(id)) is not None}
    idle_nodes = (timeline.free.idle & ~timeline.down).bit_count()
    down = len(timeline.machine.known_names) - len(timeline.machine.nodes) + timeline.down.bit_count()
    return Scene(statuses, running, timeline.idle_procs() + unused, idle_nodes, down, rooms)
