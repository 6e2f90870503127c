"""The columns of jobs.csv that few jobs fill: what they wait for, and the rarer things that they ask for."""

from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

from moabsim.workload import values
from moabsim.workload.dependencies import array_of, depend_text, read_depend
from moabsim.workload.host_ranges import host_list
from moabsim.workload.model import WHOLE_NODES, Job
from moabsim.workload.node_spec import parts_text, typed_nodes
from moabsim.workload.states import node_access
from moabsim.workload.tally import BadRecord


class _Column(NamedTuple):
    field: str  # of `Needs`
    read: Callable[[str, str], Any]
    write: Callable[[Any], object] = lambda value: value


def _hosts(_: str, text: str) -> tuple[str, ...]:
    return tuple(host_list(text))


def _text(_: str, text: str) -> str:
    return text


_NEEDS = {
    "only_hosts": _Column("hosts", _hosts, " ".join),
    "with_hosts": _Column("with_hosts", _hosts, " ".join),
    "not_hosts": _Column("not_hosts", _hosts, " ".join),
    "node_access": _Column("access", lambda _, text: node_access(text)),
    "scatter": _Column("scatter", values.flag, lambda _: "yes"),
    "node_set": _Column("node_set", _text),
    "template": _Column("template", _text),
    "task_procs": _Column("task_procs", values.count),
    "mem_per_node": _Column("mem_per_node", values.megabytes),
    "mem_per_proc": _Column("mem_per_proc", values.megabytes),
    "all_mem": _Column("all_mem", values.flag, lambda _: "yes"),
    "gres_per_node": _Column("gres_per_node", values.counts, values.counts_text),
    "licences": _Column("licences", values.counts, values.counts_text),
}
COLUMNS = {
    "depend": "depends dependency dependencies depends_on",
    "earliest": "earliest_start not_before execution_time",
    "deleted": "",
    "array": "",
    "throttle": "",
    "together": "",
    "recorded_plan": "",
    "uncounted": "",
    "parts": "select",
    **dict.fromkeys(_NEEDS, ""),
    "only_hosts": "required_hosts",
    "not_hosts": "exclude exclude_nodes",
    "node_access": "naccesspolicy exclusive",
    "mem_per_proc": "pmem mem_per_cpu",
    "licences": "licenses",
}
DATES = ("earliest", "deleted", "recorded_plan")
NUMBERS = ("throttle", "uncounted", "task_procs", "mem_per_node", "mem_per_proc")


def give_cells(job: Job, cells: Mapping[str, str], times: Mapping[str, int]) -> None:
    """`cells` are the filled ones, and `times` those of `DATES`. The job's size is not yet settled."""
    needs = {each.field: each.read(name, cells[name]) for name, each in _NEEDS.items() if name in cells}
    if needs:
        job.needs = job.needs._replace(**needs)
    if "parts" in cells:
        give_nodes(job, cells["parts"])
    job.recorded_plan = times.get("recorded_plan")
    if "uncounted" in cells:
        job.uncounted = values.duration("uncounted", cells["uncounted"])
    if "depend" in cells:
        depend, any_one = read_depend(cells["depend"])
        job.conditions = job.conditions._replace(depend=depend, any_one=any_one)
    if {"earliest", "deleted", "array", "throttle", "together"}.isdisjoint(cells):
        return
    throttle = values.count("throttle", cells.get("throttle", ""))
    array = cells.get("array") or (array_of(job.id) if throttle else "")
    if throttle and not array:
        raise BadRecord(
            "the job has a throttle, but is in no array", help="name its array in the column array"
        )
    if times.get("deleted", job.submit) < job.submit:
        raise BadRecord("the job is deleted before it is submitted")
    job.conditions = job.conditions._replace(
        earliest=times.get("earliest"),
        deleted=times.get("deleted"),
        array=array,
        throttle=throttle,
        together=cells.get("together", ""),
    )


def give_nodes(job: Job, text: str) -> None:
    spec = typed_nodes(text)
    if job.procs not in (0, spec.procs):
        raise BadRecord("procs differs from what the request for nodes adds up to", text)
    spec.give_to(job)
    if spec.whole_nodes:
        job.needs = job.needs._replace(access=WHOLE_NODES)


def add_up(job: Job) -> None:
    """Work out the totals that a row gives only for each node or processor."""
    nodes = job.nodes or -(-job.procs // (job.ppn or job.procs))
    job.mem = job.mem or job.needs.mem_per_proc * job.procs or job.needs.mem_per_node * nodes
    job.gres = job.gres or tuple((name, amount * nodes) for name, amount in job.needs.gres_per_node)


def cells_of(job: Job) -> dict[str, object]:
    """The filled cells."""
    conditions = job.conditions
    cells: dict[str, object] = {
        "depend": depend_text(job) or None,
        "earliest": conditions.earliest,
        "deleted": conditions.deleted,
        "array": conditions.array or None,
        "throttle": conditions.throttle or None,
        "together": conditions.together or None,
        "recorded_plan": job.recorded_plan,
        "uncounted": job.uncounted or None,
        "parts": parts_text(job.needs.parts) or None,
    }
    cells |= {
        name: each.write(value) for name, each in _NEEDS.items() if (value := getattr(job.needs, each.field))
    }
    return {name: cell for name, cell in cells.items() if cell is not None}
