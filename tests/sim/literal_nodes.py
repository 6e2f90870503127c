"""The literal rules for fitting a job and choosing its nodes. `state` is a `literal.Literal`."""

from math import inf
from types import SimpleNamespace

from moabsim.sim.dialects.maui.moments import SpanSum

PROBE = SimpleNamespace(asks=SimpleNamespace(procs=1, ppn=0, walltime=1), admitted=None)


def welcomes(state, job, node):
    standing = [entry for entry in state.standing if node.name in entry[1]]
    return [(start, end) for name, _, start, end in standing if job.admitted is None or name in job.admitted]


def claims(state, job, node):
    found = [
        (start, end, node.procs)
        for name, hosts, start, end in state.standing
        if node.name in hosts and job.admitted is not None and name not in job.admitted
    ]
    for other in state.running + state.waiting:
        if other is not job and other.claim and node in other.claim[1]:
            start, procs = other.claim
            found.append((start, max(start + other.asks.walltime, state.now + 1), procs[node]))
    return found


def free_count(node, held, moment):
    return node.procs - sum(procs for start, end, procs in held if start <= moment < end)


def idle(state, node):
    return node.procs - sum(job.claim[1].get(node, 0) for job in state.running)


def suits(job, node):
    return set(job.asks.features) <= set(node.features)


def enough(job, counts):
    offers = {node: count - count % (job.asks.ppn or 1) for node, count in counts.items() if count > 0}
    return offers if sum(offers.values()) >= job.asks.procs else None


def fit(state, job, at, usable):
    counts = {}
    for node in (node for node in usable if suits(job, node)):
        held = claims(state, job, node)
        moments = [at, *(start for start, _, _ in held if at < start < at + job.asks.walltime)]
        counts[node] = min(free_count(node, held, moment) for moment in moments)
    return enough(job, counts)


def earliest(state, job):
    ends = {end for node in state.nodes for _, end, _ in claims(state, job, node) if end < inf}
    return next(
        ((at, o) for at in sorted({state.now, *ends}) if (o := fit(state, job, at, state.nodes))), None
    )


def choose(state, job, at, offers, starting, reserved=()):
    allocation = state.policy.allocation.value
    order = [node for node in state.nodes if offers.get(node)]
    if allocation != "FIRSTAVAILABLE":
        order.reverse()
        if allocation == "MINRESOURCE" and state.has("memory-buckets"):
            order.sort(key=lambda node: min(8192, 1 << (node.mem - 1).bit_length()))
        elif allocation == "MINRESOURCE":
            order.sort(key=lambda node: node.mem)
        elif starting and state.has("last-by-horizon"):
            order.sort(key=lambda node: -horizon(state, job, node))
        order.sort(
            key=lambda node: not (node in reserved or any(end > at for _, end in welcomes(state, job, node)))
        )
    taken, missing, promised = {}, job.asks.procs, 0
    for node in order:
        if promised < job.asks.procs:
            promised += offers[node]
            procs = min(missing, offers[node] - offers[node] % (job.asks.ppn or 1))
            taken[node] = node.procs if job.rights.node_access.value == "SINGLEJOB" else procs
            missing -= procs
    return taken


def steps(state, job, node, at):
    held, found = claims(state, job, node), []
    for moment in sorted({at, *(time for claim in held for time in claim[:2] if at < time < inf)}):
        count = free_count(node, held, moment)
        if found and found[-1].end == inf:
            level = found[-1].level
            masked = any(start == moment for start, _, _ in held)
            masked |= any(start < moment <= end for start, end in welcomes(state, job, node))
            if count == level or (count > level >= job.asks.procs and masked):
                continue
            found[-1].end = moment
        if count >= (job.asks.ppn or 1):
            found.append(SimpleNamespace(begin=moment, end=inf, level=count))
    return found


def horizon(state, job, node):
    found = steps(state, job, node, state.now)
    if not found or found[0].begin > state.now:
        return 0
    last = 0

    def joined():
        return last + 1 < len(found) and found[last + 1].begin == found[last].end

    if joined() and found[1].level >= found[0].level:
        last = 1
    while found[last].end - state.now < job.asks.walltime and joined():
        last += 1
    return found[last].end - state.now


def window(state, previous):
    usable = [node for node in state.nodes if idle(state, node) and horizon(state, PROBE, node) > previous]
    width = sum(steps(state, PROBE, node, state.now)[0].level for node in usable)
    return usable and (usable, width, min(horizon(state, PROBE, node) for node in usable))


def usable_steps(state, job, node, at):
    found, walltime = steps(state, job, node, at), job.asks.walltime
    for number, step in enumerate(found):
        run = [step]
        for following in found[number + 1 :]:
            if following.begin != run[-1].end or run[-1].end > step.end + walltime:
                break
            run.append(following)
        if run[-1].end - step.begin >= walltime:
            step.weight = min(each.level for each in run)
            step.span_end = min(step.end, run[-1].end - walltime)
            yield step


def coarse(state, job):
    suitable = [node for node in state.nodes if suits(job, node)]
    spans = [
        [(s.begin, s.span_end, s.weight) for s in usable_steps(state, job, n, state.now)] for n in suitable
    ]
    summary, rounds = SpanSum(spans), state.policy.allocation.value == "MINRESOURCE"
    for at in sorted({time for each in spans for span in each for time in span[:2] if time < inf}):
        if summary.weight(at) >= job.asks.procs:
            firsts = {node: next(usable_steps(state, job, node, at), None) for node in suitable}
            levels = {node: s.level for node, s in firsts.items() if s and s.begin == at}
            if offers := enough(job, levels) if rounds else sum(levels.values()) >= job.asks.procs and levels:
                return at, offers
    return None
