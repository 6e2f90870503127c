"""Node priority: PRIORITYF, and the allocation policies that amount to a formula."""

from collections.abc import Iterable

import attrs

from moabsim.policy.model import Allocation
from moabsim.policy.model.nodes import DEFAULT_FORMULAS, Formula, node_score
from moabsim.sim.nodes.claims import Free
from moabsim.sim.nodes.machine import MEMORY, Machine
from moabsim.sim.nodes.masks import masks_by_key, nodes_in
from moabsim.sim.nodes.request import Footprint, consumed
from moabsim.sim.nodes.timeline import Timeline

BY_USE = frozenset({"APROCS", "AMEM", "JOBCOUNT", "LOAD"})


@attrs.frozen
class Scoring:
    """How one formula of a job's, or none, scores the machine."""

    when_idle: dict[float, int]  # the nodes with each score
    variables: frozenset[str]  # all that any node's formula reads
    kinds: list[int]  # for each node, the first that would score alike with the same jobs on it
    scores: dict[tuple[int, int, int, int], float]  # by kind, jobs, processors and memory, as they are met


class NodeScores:
    """A table of scores, which depends on the machine alone."""

    def __init__(self, machine: Machine, allocation: Allocation) -> None:
        self.machine = machine
        self.default = DEFAULT_FORMULAS[allocation]
        self.reads_formulas = allocation is Allocation.PRIORITY
        self.scorings: dict[Formula | None, Scoring] = {}

    def ignore_running_jobs(self, formulas: Iterable[Formula | None]) -> bool:
        return all(BY_USE.isdisjoint(self._scoring(formula).variables) for formula in formulas)

    def best_first(
        self, timeline: Timeline, footprint: Footprint, at: int, free: Free, nodes: int
    ) -> list[int]:
        """The nodes in groups of equal score, with the jobs that are expected on them at `at`."""
        formula = footprint.node_formula
        scoring = self._scoring(formula)
        busy = 0 if BY_USE.isdisjoint(scoring.variables) else nodes & ~free.idle
        by_score = {score: mask & ~busy for score, mask in scoring.when_idle.items()}
        reads_memory, later = "AMEM" in scoring.variables, at > timeline.now
        for node in nodes_in(busy):
            jobs = procs = mem = 0
            for claim in timeline.sharers[node]:
                if claim.end > at or not later:
                    jobs += 1
                    procs += claim.shared[node]
                    if reads_memory:
                        mem += consumed(claim.footprint.suitable.request, MEMORY, claim.shared[node])
            use = (scoring.kinds[node], jobs, procs, mem)
            if (score := scoring.scores.get(use)) is None:
                score = scoring.scores[use] = self._score(formula, *use)
            by_score[score] = by_score.get(score, 0) | 1 << node
        return [by_score[score] for score in sorted(by_score, reverse=True)]

    def _scoring(self, formula: Formula | None) -> Scoring:
        if formula not in self.scorings:
            machine, first = self.machine, dict[object, int]()
            kinds = [
                first.setdefault(
                    (
                        self._formula(formula, n),
                        each.procs,
                        each.mem,
                        each.features,
                        each.speed,
                        config.priority,
                    ),
                    n,
                )
                for n, (each, config) in enumerate(zip(machine.nodes, machine.configs, strict=True))
            ]
            idle = {kind: self._score(formula, kind, 0, 0, 0) for kind in first.values()}
            variables = frozenset(term.variable for kind in idle for term in self._formula(formula, kind))
            when_idle = masks_by_key((idle[kind], node) for node, kind in enumerate(kinds))
            self.scorings[formula] = Scoring(when_idle, variables, kinds, {})
        return self.scorings[formula]

    def _formula(self, own: Formula | None, node: int) -> Formula:
        setting = self.machine.configs[node].formula
        written = own or (setting and setting.value)
        return written if written and self.reads_formulas else self.default

    def _score(self, formula: Formula | None, node: int, jobs: int, procs: int, mem: int) -> float:
        hardware, config = self.machine.nodes[node], self.machine.configs[node]
        return node_score(self._formula(formula, node), hardware, config, jobs=jobs, procs=procs, mem=mem)
