"""The scheduling rules read literally: every job, node and poll is looked at, and nothing is remembered.

It checks the engine's lanes and masks on the cases of `scenarios.plain_case`. It shares no code with it,
but for Maui's way of adding up spans.
"""

from collections import Counter, defaultdict
from math import inf
from types import SimpleNamespace
from zoneinfo import ZoneInfo

from moabsim.policy.admission import entitlements, route
from moabsim.policy.model import Credentials, Kind, Measure, Stage
from moabsim.policy.model.entitlements import JobSize
from moabsim.policy.model.standing import access, booked
from tests.sim import literal_nodes as nodes

SOFT, HARD = "soft", "hard"


class Literal:
    def __init__(self, policy, cluster, jobs, mode):
        self.policy, self.nodes = policy, cluster.nodes
        self.has = lambda behaviour: behaviour in policy.dialect.behaviours
        self.priority_only = mode == "priority-only"
        self.first = HARD if self.priority_only else SOFT
        self.step = policy.poll_interval.value
        self.future = [self.job(row, job) for row, job in enumerate(jobs)]
        self.jobs, self.waiting, self.running = list(self.future), [], []
        self.charged = defaultdict(Counter)

    def job(self, row, job):
        size = JobSize(job.procs, 1, job.walltime)
        asked = Credentials(job.user, job.group, job.account, job.qos, job.job_class)
        rights = entitlements(self.policy, route(self.policy, asked, size))
        admitted = {r.name for r in self.policy.standing if access(r, rights, size).max_overlap is None}
        state = {"start": None, "end": None, "claim": None, "cancelled": False, "noted": 0, "bypassed": 0}
        return Waiter(row=row, asks=job, rights=rights, admitted=admitted, clock=job.submit, **state)

    def run(self, until):
        self.now = -(-self.future[0].asks.submit // self.step) * self.step
        while self.now <= until and (self.future or self.waiting or self.running):
            self.poll()
            self.now += self.step
        return {job.asks.id: (job.start, job.end) for job in self.jobs}

    def poll(self):
        now = self.now
        for job in [j for j in self.running if j.cancelled or j.start + j.asks.runtime <= now]:
            self.running.remove(job)
            job.end = now
        for job in self.running:
            for member in (None, *job.rights.memberships):
                self.charged[self.window()][member] += job.asks.procs * self.step
        while self.future and self.future[0].asks.submit <= now:
            self.waiting.append(self.future.pop(0))
        if self.waiting:
            self.standing = [
                (r.name, r.hosts.value.select([n.name for n in self.nodes]), start, end or inf)
                for r in self.policy.standing
                for start, end in booked(r, now, ZoneInfo("UTC"))
            ]
            self.schedule()
        for job in self.running:
            job.cancelled = now - job.start > job.asks.walltime + job.rights.overrun.value

    def schedule(self):
        for job in self.waiting + self.running:
            job.unpenalised = self.priority(job)
            job.rank = self.rank(job)
        hard = self.listed(HARD, hard_list=True)
        for job in self.waiting:
            if job not in hard and self.policy.priority.accrual.value == "ACCRUE":
                job.clock = min(self.now, job.clock + self.step)
            elif job not in hard and self.policy.priority.accrual.value != "ALWAYS":
                job.clock = self.now
                if self.has("ranked-again"):
                    job.unpenalised = self.priority(job)
                    job.rank = self.rank(job)
        soft = self.listed(self.first, hard_list=False)
        for job in self.waiting:
            job.claim = None
        self.hard = [job for job in hard if self.within(job, HARD)]
        soft = [job for job in soft if self.within(job, self.first)]
        for job in self.hard + soft:
            job.noted = self.now - job.clock

        self.priority_pass(soft)
        if self.has("double-pass"):
            for job in soft:
                if job.start is None and not self.within(job, self.first):
                    job.claim = None
            self.priority_pass([job for job in soft if job.start is None and self.within(job, self.first)])
        if self.policy.backfill.value != "NONE":
            if not self.has("no-soft-backfill"):
                self.backfill(soft, self.first)
            self.lose_reservations(HARD)
            self.backfill(self.hard, HARD)
        self.lose_reservations(self.first)

    def lose_reservations(self, tier):
        for job in self.hard:
            if job.start is None and not self.within(job, tier):
                job.claim = None

    def window(self):
        return (self.now - self.step) // self.policy.fairshare.interval.value

    def priority(self, job):
        """The service component's sum, and the other components with their weights."""
        rules, asks, fairshare = self.policy.priority, job.asks, self.policy.fairshare
        waited = (self.now if job.start is None else job.start) - job.clock
        if self.has("stale-queue-time"):
            waited = job.noted if job.noted > 0 else self.now - job.clock

        def used(member):
            ages = range(fairshare.depth.value)
            return sum(self.charged[self.window() - age][member] * fairshare.decay.value**age for age in ages)

        gaps = {}
        for target in job.rights.fairshare if used(None) else ():
            gap = target.value - used(target.owner) / used(None) * 100
            gaps["FS" + target.owner[0].upper()] = {"": gap, "+": max(0, gap), "-": min(0, gap)}[target.kind]
        expansion = (waited + asks.walltime) / max(asks.walltime, 120)
        service = {"QUEUETIME": waited / 60, "XFACTOR": expansion, "BYPASS": job.bypassed}
        credential = {kind.name: p.value for kind, p in zip(Kind, job.rights.priorities, strict=True)}
        resource = {"PROC": asks.procs, "PS": asks.procs * asks.walltime, "WALLTIME": asks.walltime}
        others = ((rules.credential, credential), (rules.fairshare, gaps), (rules.resource, resource))
        extra = job.rights.queue_time_weight * capped(rules.service.parts["QUEUETIME"], waited / 60)
        return weighted(rules.service, service) + extra, [
            c.weight.value * capped(c, weighted(c, v)) for c, v in others
        ]

    def rank(self, job):
        rules = self.policy.priority
        service, others = job.unpenalised
        penalised = self.priority_only or not self.has("penalty-spares-waiting")
        if penalised and job.start is None and not self.within(job, SOFT):
            service += rules.service.parts["SPVIOLATION"].weight.value
        total = sum(others, rules.service.weight.value * service)
        return -int(min(1e9, total if rules.allow_negative.value else max(1, total))), job.row

    def amount(self, job, limit):
        left = job.asks.walltime if job.start is None else max(0, job.start + job.asks.walltime - self.now)
        return {Measure.JOB: 1, Measure.PROC: job.asks.procs, Measure.PS: job.asks.procs * left}[
            limit.measure
        ]

    def within(self, job, tier, stage=Stage.ACTIVE, others=None):
        counted = [job, *(self.running if others is None else others)]
        return all(
            sum(self.amount(j, limit) for j in counted if j.rights.memberships.issuperset(limit.scope))
            <= getattr(limit, tier)
            for limit in job.rights.limits
            if limit.stage is stage and getattr(limit, tier) is not None
        )

    def listed(self, tier, hard_list):
        found = []
        for job in sorted(self.waiting, key=lambda job: job.rank):
            running = self.running
            if hard_list and self.has("partial-usage"):
                running = [other for other in running if other.rank < job.rank]
            if (job.claim and self.has("reserved-exempt")) or (
                self.within(job, tier, Stage.ACTIVE, running) and self.within(job, tier, Stage.IDLE, found)
            ):
                found.append(job)
        return found

    def start(self, job, offers):
        reserved = job.claim[1] if job.claim else ()
        job.claim = (self.now, nodes.choose(self, job, self.now, offers, starting=True, reserved=reserved))
        job.start = self.now
        self.waiting.remove(job)
        self.running.append(job)
        for other in self.waiting if self.priority_only else ():
            other.rank = self.rank(other)

    def priority_pass(self, jobs):
        off = self.policy.backfill.value == "NONE" or self.policy.reservation_policy.value == "NEVER"
        left = 0 if off else self.policy.buckets[0].depth.value
        jobs, only_reserves = list(jobs), False
        while jobs:
            job = min(jobs, key=lambda job: job.rank)
            jobs.remove(job)
            within = self.within(job, self.first)
            if not within and (only_reserves or not self.has("double-pass")):
                continue
            if job.claim and job.claim[0] > self.now:
                left -= 1
            elif within and not only_reserves and (offers := nodes.fit(self, job, self.now, self.nodes)):
                self.start(job, offers)
            elif job.claim:
                only_reserves = True
            elif left <= 0:
                return
            elif opening := (nodes.coarse if self.has("coarse-ranges") else nodes.earliest)(self, job):
                job.claim = (opening[0], nodes.choose(self, job, *opening, starting=False))
                due = only_reserves and opening[0] == self.now
                if due and (offers := nodes.fit(self, job, self.now, self.nodes)):
                    self.start(job, offers)
                else:
                    left -= 1

    def backfill(self, jobs, tier):
        if not self.has("short-window-first"):
            self.fill(jobs, tier, self.nodes, sum(nodes.idle(self, node) for node in self.nodes), inf)
            return
        length = 0
        while window := nodes.window(self, length):
            usable, width, length = window
            self.fill(jobs, tier, usable, width, length)

    def fill(self, jobs, tier, usable, width, length):
        jobs = [j for j in jobs if j.start is None and not j.claim and self.within(j, tier)]
        jobs = [j for j in jobs if j.asks.procs <= width and j.asks.walltime <= length]
        jobs = sorted(jobs, key=lambda job: job.rank)[: self.policy.backfill_depth.value or None]
        while jobs:
            job = min(jobs, key=lambda job: (-self.merit(job.asks), job.rank))
            jobs.remove(job)
            if self.within(job, tier) and (offers := nodes.fit(self, job, self.now, usable)):
                for other in self.hard:
                    other.bypassed += other.start is None and other.rank < job.rank
                self.start(job, offers)

    def merit(self, asks):
        merits = {"PROCS": asks.procs, "SECONDS": asks.walltime, "PROCSECONDS": asks.procs * asks.walltime}
        return merits[self.policy.backfill_metric.value] if self.policy.backfill.value == "BESTFIT" else 0


class Waiter(SimpleNamespace):
    __eq__ = object.__eq__


def capped(part, value):
    return min(value, part.cap.value) if part.cap and part.cap.value else value


def weighted(component, values):
    return sum(
        component.parts[stem].weight.value * capped(component.parts[stem], v) for stem, v in values.items()
    )
