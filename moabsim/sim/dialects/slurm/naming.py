"""`partitions-queue-apart`: the reason that Slurm lists for a job, which is the last that was written.

Both of its schedulers write one. The main one goes down the queue until it has closed each partition, and
backfill goes on to the end.
"""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from copy import copy

from moabsim.policy.model import BackfillPolicy
from moabsim.policy.slurm.names import NODES_RESERVED, NODES_UNAVAILABLE, slurm_name
from moabsim.sim import reasons
from moabsim.sim.dialects.slurm import plans
from moabsim.sim.dialects.slurm.as_placed import overstep
from moabsim.sim.dialects.slurm.plans import Planner, Rule
from moabsim.sim.dialects.slurm.turns import Turn, Turns, is_tried
from moabsim.sim.jobs.shapes import LimitTest
from moabsim.sim.nodes.claims import Claim
from moabsim.sim.nodes.fit import fit
from moabsim.sim.nodes.placement import Placement
from moabsim.sim.nodes.timeline import Timeline
from moabsim.sim.reasons import Reason

PRIORITY, RESOURCES, NOTHING = "Priority", "Resources", "None"

Word = str | Rule
"""A name for the lack of nodes, or else the rule that holds the job."""


class Naming:
    def __init__(self, turns: Turns, placement: Placement) -> None:
        self.turns = turns
        self.state = turns.state
        self.intake = turns.intake
        self.placement = placement
        self.names: dict[int, str] = {}  # by job, after this poll

    def name_of(self, job: int) -> str:
        """What the main scheduler calls the wait of a lane's first job, which only lacks nodes."""
        if job not in self.names:
            words = self._of_main(self.turns.in_order(whole_lanes=False), {})
            self.names = {turn.job: word if isinstance(word, str) else PRIORITY for turn, word in words}
        return self.names.get(job, PRIORITY)

    def last_words(self) -> dict[int, Word]:
        """Backfill goes round more often, so its word stands, unless it only wipes out the other's."""
        in_order, claims = self.turns.in_order(whole_lanes=True), dict[Turn, Claim]()
        of_backfill = _by_job(self._of_backfill(in_order, claims))
        found = {}
        for job, main in _by_job(self._of_main(in_order, claims)).items():
            forms, backfill = self.turns.of(job), of_backfill.get(job, [])
            after_main = _written_over(
                _written_over(self._at_submission(forms), forms, backfill), forms, main
            )
            last = _written_over(after_main, forms, backfill) if backfill else after_main
            # A rule that backfill finds met is no more than a name for the wait.
            found[job] = _name(after_main) if last == NOTHING else last
        return found

    def _at_submission(self, forms: list[Turn]) -> Word:
        if all(shut := [self.intake.shut_out(form.shape) for form in forms]):
            return shut[0] or NOTHING
        never = [form.refusal for form in forms if isinstance(form.refusal, reasons.NeverFits)]
        if len(never) == len(forms):
            return never[0]
        return NODES_RESERVED if all(map(_lacks_nodes_that_are_down, forms)) else NOTHING

    def _of_main(self, in_order: list[Turn], claims: Mapping[Turn, Claim]) -> Iterator[tuple[Turn, Word]]:
        """A job that finds its nodes busy closes its partition, and those nodes to all later jobs."""
        state, machine = self.state, self.state.timeline.machine
        empty = Timeline.empty(machine, state.now)
        left, closed = machine.everything & ~state.timeline.down, set()
        for turn in in_order:
            shape = turn.shape
            partition, request = shape.credentials.job_class, shape.suitable.request
            nodes = self.intake.demands.nodes_of_partition(partition)
            word: Word
            if partition in closed:
                word = PRIORITY
            elif count := plans.full_count_of_jobs(state, turn):
                word = count
            elif (nodes & left).bit_count() < (shape.nodes or 1):
                word = NODES_UNAVAILABLE
            elif rule := self._rule_met(turn, claims.get(turn)):
                word = rule
            elif isinstance(turn.refusal, reasons.NeverFits) and not _lacks_nodes_that_are_down(turn):
                yield turn, RESOURCES if len(self.turns.of(turn.job)) > 1 else turn.refusal
                continue
            else:
                word = RESOURCES if fit(empty, shape, left) else NODES_RESERVED
            yield turn, word
            if word == RESOURCES and request.named_hosts and len(request.named_hosts) >= shape.nodes:
                left &= ~machine.named(request.named_hosts)
            elif word in (RESOURCES, NODES_UNAVAILABLE):
                closed.add(partition)
                left &= ~nodes

    def _rule_met(self, turn: Turn, claim: Claim | None) -> Rule | None:
        """On busy nodes the job counts for as much as backfill last found, and for nodes of its own."""
        state, shape = self.state, turn.shape
        if (
            rule := plans.lacking_licence(state, turn)
            or self.intake.shut_out(shape)
            or plans.too_many_nodes(turn)
        ):
            return rule
        if claim is None:
            return plans.limit_as_asked(state, turn)
        return overstep(state, shape, claim, reuses_nodes=claim.start == state.now)

    def _of_backfill(self, in_order: list[Turn], claims: dict[Turn, Claim]) -> Iterator[tuple[Turn, Word]]:
        state = self.state
        if state.policy.backfill.value is BackfillPolicy.NONE:
            return
        (view := copy(state.timeline)).reservations = []
        planner = Planner(state, self.intake, self.placement, view)
        for turn in in_order:
            rule, claim = verdict = planner.judge(turn)
            if claim:
                claims[turn] = claim
            if kept := planner.kept(turn, verdict):
                view.reservations.append(kept)
            yield turn, rule or NOTHING


def _by_job(words: Iterator[tuple[Turn, Word]]) -> dict[int, list[Word]]:
    found = defaultdict(list)
    for turn, word in words:
        found[turn.job].append(word)
    return found


def _written_over(word: Word, forms: list[Turn], words: list[Word]) -> Word:
    """A pass first tests the limits of each of the job's partitions, and then gives the job its turns."""
    for form in forms:
        if form.refusal and not is_tried(form.refusal):
            word = form.refusal
        elif isinstance(word, Reason) and not is_tried(word) and word.slurm != "PartitionConfig":
            word = NOTHING
    for new in words:
        if new == PRIORITY:
            word = PRIORITY if word in (NOTHING, RESOURCES, NODES_UNAVAILABLE) else word
        elif new != NOTHING or _is_limit(word):
            word = new
    return word


def _name(word: Word) -> str:
    if isinstance(word, str):
        return word
    return slurm_name(word.limit) if isinstance(word, LimitTest) else word.slurm


def _is_limit(word: Word) -> bool:
    """Of a QOS or an association."""
    if isinstance(word, Reason):
        return bool(reasons.limit_behind(word)) and is_tried(word)
    return isinstance(word, LimitTest) and word.limit.name != "GRES"


def _lacks_nodes_that_are_down(turn: Turn) -> bool:
    return turn.refusal is not None and turn.refusal.slurm in (NODES_RESERVED, NODES_UNAVAILABLE)
