"""Which reader takes which file, told by content. A new format is one reader and one row here."""

import re
from collections.abc import Callable, Sequence
from importlib import import_module
from typing import Any

import attrs

from moabsim.workload.files import InputFile
from moabsim.workload.readers import event_table, job_table, node_table


@attrs.frozen
class Format:
    name: str
    reader: str  # module.function under `readers`, imported only when a file needs it
    sign: str | Callable[[str], bool]  # a pattern that the start of such a file holds, or a test of it
    from_scheduler: bool = True

    def matches(self, head: str) -> bool:
        if isinstance(self.sign, str):
            return bool(re.search(self.sign, head, re.MULTILINE))
        return self.sign(head)

    def read(self, *arguments: Any) -> None:
        module, function = self.reader.split(".")
        getattr(import_module(f"moabsim.workload.readers.{module}"), function)(*arguments)


_XML = r"\A(?:[^<\n]*\n){0,5}\s*<(?s:.*?)"  # the command may have been pasted above it
_JSON = r'\A\s*\{{(?s:.*?)"{}"\s*:\s*\[\s*[{{\]]'
_SACCT_ONLY = r"\b(JobIDRaw|AllocCPUS|ReqCPUS|TimelimitRaw|ExitCode)\b"
# A spreadsheet may change the separator, but no table of ours has these headings together.
_SACCT_RESAVED = r"^(?i:(?=.*\bJob[ _]?ID\b)(?=.*\bN[ _]?CPUS\b)(?!.*\bRun[ _]?time\b).*\bEnd\b)"
_SQUEUE = r"^(?=.*\bJOBID\b)(?!.*\b(END|ELAPSED|RUNTIME|WALLTIME)\b).*\b(ST|STATE)\b"
_SQUEUE_RESAVED = (
    r"^(?i:(?=.*\bJob[ _]?ID\b)(?=.*\bReason\b)(?=.*\bSubmit[ _]?Time\b)(?!.*\b(End|Run[ _]?time)\b))"
)

# Files are tried, and read, in this order: a log shows the zone of qstat's times, and showq adds to qstat.
JOB_FORMATS = (
    Format("Slurm's JSON", "slurm_json.read_jobs", _JSON.format("jobs")),
    Format(
        "mdiag -f", "fairshare.read_usage", r"^FairShare Information|^TotalUsage +100", from_scheduler=False
    ),
    Format("an accounting log", "accounting.read_jobs", r"^\d\d/\d\d/\d{4} \d\d:\d\d:\d\d;\w;"),
    Format("qstat -f", "qstat.read_text", r"^Job Id: \S"),
    Format("qstat -x", "qstat.read_xml", _XML + "<Job>"),
    Format("showq --xml", "showq.read_jobs", _XML + "<(queue|cluster) "),
    Format("an SWF log", "swf.read_jobs", r"^; *(Version|MaxProcs):|^[ \t]*\d+([ \t]+-?[\d.]+){17}[ \t]*$"),
    Format("squeue", "squeue.read_jobs", f"{_SQUEUE}|{_SQUEUE_RESAVED}"),
    Format("sacct", "sacct.read_jobs", rf"^(.*\|)?(?i:JobID)\||\|JobID$|{_SACCT_ONLY}|{_SACCT_RESAVED}"),
    Format("sacct", "sacct.read_xdmod", r"^\d([^|\n]*\|){10}((\d{4}-\d\d-\d\dT[\d:]+|Unknown|None)\|){4}"),
    Format("a Maui workload trace", "maui_trace.read_jobs", r"^ *(\S+ +){6}(Completed|Removed|NotRun) +\["),
    Format("a job table", "job_table.read_jobs", job_table.is_table, from_scheduler=False),
)
NODE_FORMATS = (
    Format("scontrol show node", "slurm_json.read_nodes", _JSON.format("nodes")),
    Format("pbsnodes -x", "torque_nodes.read_xml", _XML + "<Node>"),
    Format("checknode --xml", "checknode.read_xml", _XML + "<node "),
    Format("checknode", "checknode.read_text", r"^Configured Resources:"),
    Format("pbsnodes", "torque_nodes.read_text", r"^[ \t]+(np|state|pcpus) = "),
    Format("scontrol show node", "slurm_nodes.read_scontrol", r"\bCPUTot=\d"),
    Format("sinfo", "slurm_nodes.read_sinfo", r"^(?!.*JOBID)(?=.*\bSTATE\b).*\bNODELIST\b"),
    Format("a Maui resource trace", "maui_trace.read_nodes", r"^COMPUTENODE\s"),
    Format("a Torque nodes file", "torque_nodes.read_file", r"^[ \t]*[^\s#]+[ \t](.*[ \t])?(?i:np) *="),
    Format("a node table", "node_table.read_nodes", node_table.is_table),
)
EVENT_FORMATS = (
    Format("scontrol show reservation", "slurm_json.read_events", _JSON.format("reservations")),
    Format("a Torque server log", "server_log.read_events", r"^\d\d/\d\d/\d{4} [\d:.]+;\w{2,4};"),
    Format(
        "showres", "moab_reservations.read_showres", r"\bReservationID\b.*\bStartTime\b|^0 reservations loc"
    ),
    Format(
        "mdiag -r", "moab_reservations.read_mdiag", r"^(RsvID|ResID) +Type +Par\b|^Diagnosing Reservations"
    ),
    Format("checknode", "checknode.read_events", r"^Configured Resources:"),
    Format(
        "scontrol show reservation", "slurm_reservations.read_text", r"^ReservationName=|^No reservations in"
    ),
    Format("an event table", "event_table.read_events", event_table.is_table),
)

_JOBS_HELP = (
    "give Torque's server_priv/accounting folder; the output of 'qstat -f', 'showq --xml', "
    "'sacct --parsable2' or 'squeue -a --json'; an SWF log; "
    "or a CSV table with the columns id,submit,procs,walltime,runtime"
)
_NODES_HELP = (
    "give the output of 'pbsnodes -a', 'checknode --xml ALL' or 'scontrol show node'; Torque's nodes file; "
    "a CSV table with the columns name,procs,mem,features; or a size such as 256x16"
)
_EVENTS_HELP = (
    "give Torque's server_logs folder; the output of 'mdiag -r', 'showres -n', 'checknode ALL' or "
    "'scontrol show reservation'; or a CSV table with the columns kind,start,end,nodes"
)
_TOO_BRIEF = {
    r"^(active jobs|ACTIVE JOBS)---": ("showq's text has no class, account, QOS or year", "showq --xml"),
    r"^Job I[Dd] +(Name|Username) ": ("qstat's table has no queue times or full requests", "qstat -f"),
    r"^ *JOBID +PARTITION +NAME +USER +ST": ("squeue's own table has no sizes or dates", "squeue -a --json"),
    r"\AJobId=\d+ ": ("scontrol's text of jobs is not read", "scontrol show job --json"),
}


def job_format(source: InputFile, head: str) -> Format:
    for sign, (lack, command) in _TOO_BRIEF.items():
        if re.search(sign, head, re.MULTILINE):
            raise source.error(lack, f"make the file with: {command}")
    if format := _format_of(head, JOB_FORMATS):
        return format
    if other := _format_of(head, NODE_FORMATS):
        raise source.error(f"this lists nodes ({other.name}), where jobs are needed", _JOBS_HELP)
    raise source.error("this is not a job file in any known format", _JOBS_HELP)


def node_format(source: InputFile, head: str) -> Format:
    if not head:
        raise source.error("this is empty, so there are no nodes", _NODES_HELP)
    if re.search(_JSON.format("sinfo"), head):
        raise source.error(
            "sinfo's JSON gives only ranges of sizes", "give the output of 'scontrol show node'"
        )
    format, other = _format_of(head, NODE_FORMATS), _format_of(head, JOB_FORMATS)
    if other and (format is None or format is NODE_FORMATS[-1]):
        raise source.error(f"this lists jobs ({other.name}), where nodes are needed", _NODES_HELP)
    if format is None and re.fullmatch(
        r"(\s*(#.*|[\w.-]*\d[\w.:-]*( +[\w.=-]+)* *)\n)+", head[:2_000].rpartition("\n")[0] + "\n"
    ):
        raise source.error(
            "this names nodes, but gives no np= for any",
            "add np=N to each, or give the output of 'pbsnodes -a'",
        )
    if format is None:
        raise source.error("this is not a node listing in any known format", _NODES_HELP)
    return format


def event_format(source: InputFile, head: str) -> Format:
    if format := _format_of(head, EVENT_FORMATS):
        return format
    raise source.error("this is not a list of outages or reservations in any known format", _EVENTS_HELP)


def _format_of(head: str, formats: Sequence[Format]) -> Format | None:
    return next((format for format in formats if format.matches(head)), None)
