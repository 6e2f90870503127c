"""Slurm's live queue, from `squeue` with `|` between its fields."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence

import attrs

from moabsim.phrases import listed
from moabsim.workload import values
from moabsim.workload.dependencies import array_of, read_depend
from moabsim.workload.files import InputFile
from moabsim.workload.gathered import OVER, Log, give_choices
from moabsim.workload.host_ranges import host_names
from moabsim.workload.model import WHOLE_NODES, After, Dependency, Job
from moabsim.workload.readers import slurm_resources, slurm_table
from moabsim.workload.readers.slurm_resources import Tres, generic_resources
from moabsim.workload.readers.slurm_table import SlurmTable, amount, first
from moabsim.workload.tally import BadRecord

# A feature or a name may hold a |, so each stands before a field whose shape shows where it ends.
_FIELDS = (
    "JobArrayID Partition QOS UserName GroupName Account State Reason PriorityLong Feature SubmitTime "
    "EligibleTime StartTime TimeUsed TimeLimit NumCPUs NumNodes NumTasks cpus-per-task NTPerNode MinMemory "
    "tres-alloc tres-per-node tres-per-job tres-per-task Licenses OverSubscribe Dependency Reservation "
    "ReqNodes ExcNodes NodeList Name"
)
COMMAND = f"SLURM_BITSTR_LEN=0 squeue -a -O '{':|,'.join(_FIELDS.split())}:'"
_NEEDED = ("JOBID", "PARTITION", "USER", "STATE or ST", "CPUS", "TIME_LIMIT", "SUBMIT_TIME", "START_TIME")
_TELLING = {
    "memory": ("minmemory", "tresalloc"),
    "GPUs": ("trespernode", "tresalloc"),
    "licences": ("licenses",),
    "features": ("features",),
    "exclusive use": ("oversubscribe",),
    "dependencies": ("dependency",),
}
_RUNNING = {"RUNNING", "R", "CONFIGURING", "CF", "STOPPED", "ST", "SIGNALING", "SI", "RESIZING", "RS"}
_PENDING = {"PENDING", "PD", "REQUEUED", "RQ"}
_PAUSED = {"SUSPENDED", "S", "REQUEUE_HOLD", "RH", "SPECIAL_EXIT", "SE", "RESV_DEL_HOLD", "RD"}
_ENDED_WELL = {"COMPLETING", "CG", "COMPLETED", "CD", "STAGE_OUT", "SO"}
_FAILED = {"CANCELLED", "CA", "FAILED", "F", "TIMEOUT", "TO", "NODE_FAIL", "NF", "PREEMPTED", "PR"}
_FAILED |= {"OUT_OF_MEMORY", "OOM", "DEADLINE", "DL", "BOOT_FAIL", "BF"}
_HOLDS = ("jobheld", "jobhold", "job requeued in held", "launch failed requeued held")
_ACCESS = {"NO": WHOLE_NODES, "NONE": WHOLE_NODES, "USER": "SINGLEUSER"}

Row = Mapping[str, str]
"""By squeue's headings, in lower case and without punctuation."""


def read_jobs(sources: Sequence[InputFile], log: Log) -> None:
    log.clock.commands["squeue"] = None
    for source in sources:
        table = SlurmTable(source, log.tally, COMMAND)
        table.require(*_NEEDED)
        if lacking := [what for what, keys in _TELLING.items() if set(keys).isdisjoint(table.keys)]:
            message = (
                f"This listing does not show the jobs' {listed(lacking)}, so some may start too soon. "
                "'squeue -a --json' shows them all."
            )
            log.tally.note("squeue-lacks-requests", message, table.span)
        read_rows(table.named_rows(), source, log)


def read_rows(rows: Iterable[tuple[int, Row]], source: InputFile, log: Log) -> None:
    added: list[tuple[Job, Row]] = []
    log.from_squeue = True
    for line, row in rows:
        with log.tally.record(source, line):
            state, name = first(row, "state", "st").upper(), row["jobid"].removesuffix(".0")
            names = slurm_table.task_ids(name)
            if state in _ENDED_WELL or state in _FAILED:
                log.tally.skip(OVER, source, line, len(names))
                log.failures.update(names if state in _FAILED else ())
                continue
            if not (state in _RUNNING or state in _PENDING or state in _PAUSED):
                raise BadRecord("the state is unknown", state)
            if throttle := re.fullmatch(r"(\d+)_\[.*%(\d{1,9})\]", name):
                log.throttles[throttle[1]] = int(throttle[2])
            job = _job(row, state, log)
            for name in names:
                with log.tally.record(source, line):
                    log.queue.add(task := attrs.evolve(job, id=name), source)
                    added.append((task, row))
    added.sort(key=lambda pair: _numbers(pair[0].id))
    for job, _ in added:  # squeue lists by partition and priority, but Slurm breaks ties by number
        log.queue[job.id] = log.queue.pop(job.id)
    _settle(added, log)


def _job(row: Row, state: str, log: Log) -> Job:
    started = [("START_TIME", row["starttime"])] if state in _RUNNING else []
    times = log.clock.instants(("SUBMIT_TIME", row["submittime"]), *started)
    priority = first(row, "priority")
    job = Job(
        row["jobid"],
        times[0],
        amount("CPUS", row["cpus"]),
        slurm_table.time_limit(row["timelimit"]),
        runtime=0,
        user=first(row, "user"),
        group=first(row, "group"),
        account=first(row, "account"),
        qos=first(row, "qos"),
        job_class=first(row, "partition"),
        nodes=amount("NODES", first(row, "nodes").partition("-")[0]),
        reservation=first(row, "reservation"),
        # %p prints the priority as a fraction of the largest.
        recorded_priority=None if "." in priority else values.signed("PRIORITY", priority),
        running=state in _RUNNING,
    )
    if not (job.id and job.procs):
        raise BadRecord("the job has no id or no processors")
    give_choices(job)
    slurm_table.give_together(job)
    _give_needs(job, row, log)
    if job.running:
        job.recorded_start = times[1]
        job.hosts = values.counts("hosts", row.get("hosts", "")) or slurm_table.placement(
            first(row, "nodelist", "nodelistreason"), job.procs
        )
        log.saw(job.recorded_start + slurm_table.time_limit(first(row, "time")))
    else:
        job.recorded_reason = first(row, "reason", "nodelistreason").removeprefix("(").removesuffix(")")
        job.held = state in _PAUSED or job.recorded_reason.lower().replace("_", " ").startswith(_HOLDS)
        if state in _PENDING:
            _give_conditions(job, row, log)
    log.saw(job.submit)
    return job


def _give_needs(job: Job, row: Row, log: Log) -> None:
    tres = slurm_resources.read_tres(first(row, "tresalloc"))
    per_node = generic_resources(first(row, "trespernode", "gres"))
    task_procs = amount("CPUS_PER_TASK", first(row, "cpuspertask")) or 1
    tasks = amount("TASKS", first(row, "tasks")) or job.procs // task_procs
    gres = Counter(dict(generic_resources(first(row, "tresperjob"))))
    for each, times in ((per_node, job.nodes or 1), (generic_resources(first(row, "trespertask")), tasks)):
        gres |= {name: count * times for name, count in each}
    job.gres = tuple((gres | Counter(dict(tres.gres))).items())
    sharing, asked_licences = first(row, "oversubscribe").upper(), first(row, "licenses")
    if sharing in ("MCS", "TOPO"):
        log.unread[f"--exclusive={sharing.lower()}"] += 1
    if "|" in asked_licences:
        log.unread["a choice of licences"] += 1
    job.needs = job.needs._replace(
        access=_ACCESS.get(sharing, ""),
        licences=tres.licences
        if "|" in asked_licences
        else slurm_resources.licences(asked_licences) or tres.licences,
    )
    _give_memory(job, row, tres, log)
    slurm_resources.give_features(job, first(row, "features"), log)
    if job.running:
        return
    ppn = amount("NTASKS_PER_NODE", first(row, "ntaskspernode")) * task_procs
    job.ppn = ppn if ppn * job.nodes == job.procs else 0
    required = tuple(host_names(first(row, "reqnodes")))
    # For a job that gave no number of nodes, Slurm lists the fewest that would do. If that is one,
    # only the JSON tells the job from one that asked for one.
    free_to_spread = job.nodes > 1 or row.get("maxnodes") == "0"
    if free_to_spread and tres.nodes == 1 and not (job.ppn or tasks == 1):
        job.gres = tuple((dict(job.gres) | dict(per_node)).items())
        job.nodes = 0
    job.needs = job.needs._replace(
        hosts=required if len(required) >= (job.nodes or job.procs) else (),
        with_hosts=required if len(required) <= (job.nodes or job.procs) > 1 else (),
        not_hosts=tuple(host_names(first(row, "excnodes"))),
        task_procs=task_procs if task_procs > 1 and job.procs % task_procs == 0 else 0,
        gres_per_node=per_node,
    )


def _give_memory(job: Job, row: Row, tres: Tres, log: Log) -> None:
    """MIN_MEMORY may be for each node, processor or GPU. The job's total shows which."""
    text = first(row, "minmemory")
    least, job.mem = values.megabytes("MIN_MEMORY", text.rstrip("cn")), tres.mem
    if not text:
        return
    by_proc, by_node = least * job.procs == tres.mem, least * (tres.nodes or job.nodes or 1) == tres.mem
    if job.running and tres.mem:
        if by_proc and not by_node:  # its nodes then hold unequal parts
            job.needs = job.needs._replace(mem_per_proc=least)
    elif not least:
        job.mem, job.needs = 0, job.needs._replace(all_mem=True)
    elif text.endswith("c") or (by_proc and not by_node):
        job.mem, job.needs = least * job.procs, job.needs._replace(mem_per_proc=least)
    elif not tres.mem or (by_node and (text.endswith("n") or not by_proc)):
        job.mem, job.needs = least * (job.nodes or 1), job.needs._replace(mem_per_node=least)
        if not (tres.mem or text.endswith("n")) and job.procs > (job.nodes or 1):
            log.tally.note(
                "memory-taken-per-node",
                "MIN_MEMORY does not say whether it is for each node or each processor, and was taken to be "
                "for each node. The field tres-alloc, or 'squeue -a --json', settles it.",
            )


def _give_conditions(job: Job, row: Row, log: Log) -> None:
    if planned := first(row, "starttime"):
        job.recorded_plan = log.clock.instants(("START_TIME", planned))[0]
    text = first(row, "dependency")
    log.unfulfilled.update(re.findall(r":([\d_*]+)(?:\+\d+)?\(unfulfilled\)", text))
    try:
        if others := re.sub(r"singleton(\(\w+\))?[,?]?", "", text).strip(",?"):
            depend, any_one = read_depend(others)
            job.conditions = job.conditions._replace(depend=depend, any_one=any_one)
    except BadRecord:
        log.unread["a dependency that is not understood"] += 1
        job.held = True
    # If the listing does not say what the job waits for, it waits for ever.
    if job.recorded_reason.startswith("Dependency") and (
        not text or ("singleton" in text and "name" not in row)
    ):
        job.held = True
    begin_time = job.recorded_reason == "BeginTime"
    if eligible := first(row, "eligibletime") or (planned if begin_time else ""):
        job.conditions = job.conditions._replace(earliest=log.clock.instants(("ELIGIBLE_TIME", eligible))[0])
    job.held |= begin_time and not eligible


def _settle(jobs: list[tuple[Job, Row]], log: Log) -> None:
    """What only the whole listing tells."""
    running = Counter(array_of(job.id) for job, _ in jobs if job.running)
    ahead: dict[tuple[str, str], list[Job]] = defaultdict(list)  # those that a singleton would wait for
    for job, row in sorted(jobs, key=lambda pair: not pair[0].running):
        if (earliest := job.conditions.earliest) is not None and earliest <= (log.moment or 0):
            job.conditions = job.conditions._replace(earliest=None)
        if job.recorded_reason == "JobArrayTaskLimit" and (array := array_of(job.id)):
            # squeue drops the throttle from an id when it joins a requeued task to the rest.
            log.throttles.setdefault(array, running[array] or 1)
        namesakes = ahead[job.user, row.get("name", "")]
        if not job.running and "singleton" in row.get("dependency", "") and "name" in row:
            earlier = (Dependency(After.END, each.id) for each in namesakes)
            job.conditions = job.conditions._replace(depend=(*job.conditions.depend, *earlier))
            namesakes.clear()
        namesakes.append(job)


def _numbers(name: str) -> list[int]:
    return [int(digits) for digits in re.findall(r"\d{1,18}", name)]
