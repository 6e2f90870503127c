"""What jobs wait for: dependencies as schedulers spell them, and the jobs that those name."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterator
from functools import lru_cache
from itertools import takewhile

from moabsim.diagnostics import InputError
from moabsim.phrases import counted, listed
from moabsim.workload import limits
from moabsim.workload.gathered import Log
from moabsim.workload.model import NO_CONDITIONS, After, Dependency, Job, without_server
from moabsim.workload.tally import BadRecord

_KINDS = {
    **{after.value: after for after in After},
    **{f"{after.value}array": after for after in After},
    "afterstartarray": After.START,
    "afterburstbuffer": After.END,
    "aftercorr": After.SUCCESS,
}
_MEMBER = re.compile(r"(.+?)(?:\[(\d+)\](?:\..*)?|_(\d+))")
_WHOLE_ARRAY = re.compile(r"(.+?)(?:\[\](?:\..*)?|_\*|_=)")
_SAME_INDEX = "_="  # stands for aftercorr until the jobs are linked
_HELP = "write after, afterany, afterok or afternotok with ids, as in afterok:12:13,after:14"


@lru_cache(maxsize=4096)
def read_depend(text: str) -> tuple[tuple[Dependency, ...], bool]:
    """The dependencies in a list such as `afterok:12:13,after:14`, and whether one of them is enough."""
    found = []
    if "?" in text and "," in text:
        raise BadRecord("the dependency mixes , and ?", text, _HELP)
    for term in re.split(r"[,;?\s]+(?=[a-zA-Z]+\s*:)|\?", text.strip()):
        kind, colon, names = term.partition(":")
        if not colon and re.fullmatch(r"\d.*", term):
            kind, names = After.END.value, term
        if (after := _KINDS.get(kind.strip().lower())) is None or not names.strip():
            raise BadRecord("the dependency is not understood", text, _HELP)
        for name in re.findall(r"[^\s:,;]+", names):
            if (
                not (parts := re.fullmatch(r"(.+?)(?:@[^(]*)?(?:\+(\d{1,9})s)?(?:\((\w+)\))?", name))
                or "][" in name
            ):
                raise BadRecord("the dependency is not understood", text, _HELP)
            job = parts[1].removesuffix("_*") + _SAME_INDEX if kind == "aftercorr" else parts[1]
            found.append(Dependency(after, job, int(parts[2] or 0), parts[3] == "failed"))
    return tuple(found), "?" in text


def without_befores(job: Job, text: str, log: Log) -> str:
    """The rest of a job's dependencies. Its `before*` and `on:N` are noted, and `link` follows them."""
    if "before" not in text.lower() and "on:" not in text.lower():
        return text
    rest = []
    for term in re.split(r"[,;\s]+(?=[a-zA-Z]+:)", text.strip()):
        if on := re.fullmatch(r"(?i)on:(\d{1,9})", term):
            log.awaited[job.id] = int(on[1])
        elif term.lower().startswith("before"):
            for each in read_depend(f"after{term[len('before') :]}")[0]:
                log.befores.setdefault(without_server(each.job), []).append(each._replace(job=job.id))
        else:
            rest.append(term)
    return ",".join(rest)


def depend_text(job: Job) -> str:
    terms: list[str] = []
    for at, each in enumerate(depend := job.conditions.depend):
        name = f"{each.job}{f'+{each.delay}s' if each.delay else ''}{'(failed)' if each.failed else ''}"
        if at and depend[at - 1].after is each.after and not job.conditions.any_one:
            terms.append(f":{name}")
        else:
            terms.append(f"{('?' if job.conditions.any_one else ',') if at else ''}{each.after}:{name}")
    return "".join(terms)


def array_of(name: str) -> str:
    """The array that a job with an id such as `235[7].head` or `235_7` belongs to, or "" for none."""
    member = _MEMBER.fullmatch(name)
    return member[1] if member else ""


def whole_id(job: Job) -> str:
    """Its id, or that of its whole array."""
    return f"{array}[]" if (array := array_of(job.id)) else job.id


def in_index_order(jobs: list[Job]) -> list[Job]:
    """The members of an array that were submitted together trade places, so that ties go by index."""
    places: dict[tuple[str, int], list[int]] = defaultdict(list)
    indices = {}
    for at, job in enumerate(jobs):
        if "[" in job.id and (member := _MEMBER.fullmatch(job.id)) and member[2]:
            places[member[1], job.submit].append(at)
            indices[at] = len(member[2]), member[2]
    ordered = list(jobs)
    for taken in places.values():
        for at, source in zip(taken, sorted(taken, key=indices.__getitem__), strict=True):
            ordered[at] = jobs[source]
    return ordered


def link(jobs: Collection[Job], log: Log, others: Collection[Job] = ()) -> None:
    """Make each dependency name exact ids, and give every member of an array that array's throttle."""
    throttles = log.throttles
    for job in jobs if throttles else ():
        if (array := array_of(job.id)) in throttles:
            job.conditions = job.conditions._replace(array=array, throttle=throttles[array])
    for job in jobs if log.befores or log.awaited else ():
        _follow_befores(job, log)
    waiting = [job for job in jobs if job.conditions is not NO_CONDITIONS and job.conditions.depend]
    if not waiting:
        return
    ids = _Ids((*others, *jobs), log.failures)
    linked: dict[
        tuple[tuple[Dependency, ...], str], tuple[Dependency, ...]
    ] = {}  # so that an array shares one
    for job in waiting:
        depend = tuple(_by_name(job, log)) if log.job_names else job.conditions.depend
        by_index = any(each.job.endswith(_SAME_INDEX) for each in depend)
        key = depend, job.id.rpartition("_")[2] if by_index else ""
        if key not in linked:
            linked[key] = tuple(dict.fromkeys(exact for each in depend for exact in ids.exact(each, key[1])))
        job.conditions = job.conditions._replace(depend=linked[key])
    if sum(len(job.conditions.depend) for job in waiting) > limits.MAX_DEPENDENCIES:
        widest = max(waiting, key=lambda job: len(job.conditions.depend))
        raise InputError(
            f"the jobs have more than the limit of {limits.MAX_DEPENDENCIES:,} dependencies: "
            f"job {widest.id} alone waits for {counted(len(widest.conditions.depend), 'job')}",
            help="let an array depend on the last member of another, and not on all",
        )
    if unseen := log.unfulfilled & ids.missing.keys():
        _hold_for(unseen, waiting, log)
    if missing := [name for name in ids.missing if name not in unseen]:
        log.tally.note(
            "dependencies-missing",
            f"Jobs depend on {counted(len(missing), 'job')} that the input lacks ({listed(missing)}). "
            "Each is taken to have ended well.",
        )


def _hold_for(unseen: Collection[str], waiting: Collection[Job], log: Log) -> None:
    for job in waiting:
        needs = all if job.conditions.any_one else any
        job.held |= needs(each.job in unseen for each in job.conditions.depend)
    log.tally.note(
        "dependencies-unseen",
        f"Slurm says that jobs still wait for {counted(len(unseen), 'job')} that the listing lacks "
        f"({listed(sorted(unseen))}), so they stay held. Run squeue as an administrator to see every job.",
    )


def _follow_befores(job: Job, log: Log) -> None:
    """In a listing, a `before` only mirrors the other job's `after`, unless that job has an `on`."""
    awaited = log.awaited.get(job.id, 0)
    if job.running or (log.from_scheduler and not awaited):
        return
    if placed := log.befores.get(without_server(job.id), ()):
        job.conditions = job.conditions._replace(depend=(*job.conditions.depend, *placed))
    job.held |= len(placed) < awaited


def _by_name(job: Job, log: Log) -> Iterator[Dependency]:
    """A name stands for the jobs of that name that were there before, and the user's own if there are any."""
    for each in job.conditions.depend:
        named = {} if each.job[0].isdecimal() else log.job_names.get(each.job, {})
        earlier = takewhile(whole_id(job).__ne__, named)
        there = [name for name in earlier if named[name].submit <= job.submit]
        own = [name for name in there if named[name].user == job.user]
        yield from [each._replace(job=name) for name in own or there] or [each]


class _Ids:
    def __init__(self, jobs: Collection[Job], failures: Collection[str]) -> None:
        self._failures = {without_server(name) for name in failures}
        self.missing: dict[str, None] = {}
        self._exact = {job.id for job in jobs}
        self._by_number = {without_server(job.id): job.id for job in jobs if "." in job.id}
        self._members: dict[str, list[str]] = defaultdict(list)  # of an array, or of a heterogeneous job
        for job in jobs:
            if group := array_of(job.id) or job.conditions.together:
                self._members[group].append(job.id)

    def exact(self, dependency: Dependency, index: str) -> Iterator[Dependency]:
        name = dependency.job.replace(_SAME_INDEX, f"_{index}")
        late = re.fullmatch(r"(.+)\+(\d{1,7})", name)
        if late and dependency.after is After.START and name not in self._exact:  # Slurm's after:9+10
            name, dependency = late[1], dependency._replace(delay=60 * int(late[2]))
        number, whole = without_server(name), _WHOLE_ARRAY.fullmatch(name)
        known = [each for each in (name, number, self._by_number.get(number)) if each in self._exact]
        names = known[:1] or self._members.get(whole[1] if whole else name)
        if not names and number in self._failures:
            if dependency.after is not After.SUCCESS:  # it is met
                return iter(())
            dependency = dependency._replace(failed=True)
        if not names and not dependency.failed:
            self.missing[name] = None
        return (dependency._replace(job=each or name) for each in names or [name])
