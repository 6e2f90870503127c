"""Node priority: PRIORITYF, and the allocation policies that amount to a formula."""

from moabsim.policy.model import Allocation
from moabsim.policy.nodes import DEFAULT_FORMULAS, Formula, node_score
from moabsim.sim.jobs.shapes import Shape
from moabsim.sim.nodes.claims import Free
from moabsim.sim.nodes.machine import MEMORY
from moabsim.sim.nodes.masks import masks_by_key, nodes_in
from moabsim.sim.nodes.request import consumed
from moabsim.sim.nodes.timeline import Timeline


class NodeScores:
    def __init__(self, timeline: Timeline, allocation: Allocation) -> None:
        self.timeline = timeline
        self.default = DEFAULT_FORMULAS[allocation]
        self.reads_formulas = allocation is Allocation.PRIORITY
        self.when_idle: dict[Formula | None, dict[float, int]] = {}

    def __call__(self, shape: Shape, at: int, free: Free, nodes: int) -> list[int]:
        """The nodes in groups of equal score, highest first."""
        setting = shape.profile.rights.node_formula
        formula = setting.value if setting else None
        if formula not in self.when_idle:
            every = range(len(free.machine.nodes))
            self.when_idle[formula] = masks_by_key((self._score(formula, node, None), node) for node in every)
        by_score = {score: mask & free.idle for score, mask in self.when_idle[formula].items()}
        for node in nodes_in(nodes & ~free.idle):
            score = self._score(formula, node, at)
            by_score[score] = by_score.get(score, 0) | 1 << node
        return [by_score[score] for score in sorted(by_score, reverse=True)]

    def _score(self, formula: Formula | None, node: int, at: int | None) -> float:
        """With the jobs that are expected on the node at `at`; with none if that is None."""
        timeline = self.timeline
        hardware, config = timeline.machine.nodes[node], timeline.machine.configs[node]
        jobs = [c for c in timeline.sharers.get(node, ()) if at is not None and timeline.expected_end(c) > at]
        written = formula or (config.formula and config.formula.value)
        return node_score(
            written if written and self.reads_formulas else self.default,
            hardware,
            config,
            jobs=len(jobs),
            procs=sum(claim.shared[node] for claim in jobs),
            mem=sum(consumed(c.shape.demand.request, MEMORY, c.shared[node]) for c in jobs),
        )
