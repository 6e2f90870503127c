"""What is simulated, and on what evidence. Running this module prints docs/simulated.md."""

# ruff: noqa: E501 - the rows of a Markdown table cannot be broken

from moabsim.policy.dialect import Behaviour, Evidence
from moabsim.policy.features import FEATURES

_PAGE = """\
# What is simulated

We have never run Moab. Dialect `maui` does what Maui 3.3.1, its ancestor, was seen to do. Dialect `moab` does
what the manuals promise, and what Maui does where they are silent. [Slurm](slurm.md) has its own page.

`moabsim rule NAME` says of any parameter or attribute whether it is simulated, and on what evidence. Every
result lists, with their lines, the assumptions that your file rests on, and the settings that can affect
scheduling but are left out (`not_simulated`). Among those are triggers, `PARCFG`, swap and disk. A setting that
can change no simulated start, such as `DEFERCOUNT`, is not listed, and one that the scheduler skips is a warning.

## Settings

"As Maui is described" means that we rely on an account of Maui, and did not see it happen.

| What | Dialects | Evidence | Covers |
|---|---|---|---|
{features}
## Torque's queues

`--queues` takes the output of `qmgr -c 'print server'` or `qstat -Qf`, or the folder `server_priv/queues`.

| Attribute | Effect |
|---|---|
| `default_queue` | The queue of a job that names none. A queue that does not exist refuses the job. |
| `enabled`, `from_route_only` | Refuse a job that is submitted to the queue. |
| `started` | Unless true, the queue's jobs wait. |
| `resources_max`, `resources_min` | Bounds on `walltime`, `nodect`, `ncpus`, `procct` and `mem`. The queue's maximum replaces the server's. |
| `resources_default` | `walltime`, `mem`, the size (`nodes`, `nodect`, `ncpus`, `procct`) of a table's job that gives none, `pmem` and `neednodes`. With no default for the first three, the maximum is used. A routing queue's own default walltime and size go with the job. |
| `acl_users`, `acl_groups` | Who may submit, once switched on. A job whose input lacks the name passes. |
| `route_destinations` | The job goes to the first queue that accepts it, and is refused if none does. |
| `max_queuable`, `max_user_queuable` | Refuse a job when the queue is full. A routed job tries its next destination; if all are full, or the job is from a log, it waits. |
| `max_running`, `max_user_run` | As `MAXJOB` and `MAXJOBPERUSER`. If the class has one too, the lower counts. |
| `Priority`, `acl_hosts` | As `PRIORITY` and `HOSTLIST`, unless the class has its own. |

A job from a log or a listing was accepted, so it is not refused because its queue is now closed or gone. Bounds
and access lists do apply to it, so that you can see whom a change would shut out.

## Share trees

A job sits at its user under its account, or else at that account. With no account, it sits at the first place
of its user. A node's limits count every job below it, and its `QLIST`, `QDEF` and `ADEF` serve them all.

We could not find Moab's formula, so this one is an assumption. Each level below the top adds:

    FSWEIGHT * weight * FSTREETIERMULTIPLIER^(level - 1) * (% of its siblings' shares - % of their usage)

The weight is `FSUSERWEIGHT` for a user, and otherwise `FSACCOUNTWEIGHT`. These terms replace the user's and the
account's `FSTARGET`. `FSTREECAP` is not simulated.

## Templates and imported credentials

Templates are matched once, at submission, after a job's class is known. A match that tests something which no
job record shows, such as `FLAGS=interactive`, is left out and listed.

`IDCFG SERVER=file://PATH` is found like an include, and read last. A line such as `user:ann maxjob=2,4` acts as
`USERCFG[ann] MAXJOB=2,4`. No program is run and no URL is opened: save their output in a file.
A file that cannot be read stops the run, unless you give `--lenient`.

## Departures from the plain rules

| Name | Dialect | Evidence | What happens |
|---|---|---|---|
{behaviours}"""


def manual_page() -> str:
    features = [(each.what, ", ".join(each.dialects), each.evidence, each.covers) for each in FEATURES]
    behaviours = [(f"`{each}`", each.dialect, each.evidence, each.sentence) for each in Behaviour]
    return _PAGE.format(features=_rows(features), behaviours=_rows(behaviours))


def _rows(rows: list[tuple[str, str, Evidence, str]]) -> str:
    return "".join(f"| {' | '.join(row)} |\n" for row in rows)


if __name__ == "__main__":
    print(manual_page(), end="")
