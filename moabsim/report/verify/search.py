"""What `verify --search` prints, as text and as JSON."""

from collections.abc import Iterator

from moabsim.phrases import counted
from moabsim.report.caveats import caveat_lines, caveats_json
from moabsim.report.format.text import duration_or_dash, lines_to_text, paragraph, table
from moabsim.report.job_rows import COLUMNS, job_rows
from moabsim.report.reasons import Wording
from moabsim.report.simulate import setup_json, setup_line
from moabsim.report.verify.promise import promise_words, violation_lines, violations_json
from moabsim.times import format_duration
from moabsim.verify.checking import Verification
from moabsim.verify.search import Search


def search_json(search: Search, saved: str | None) -> dict[str, object]:
    """`holds` only says that no counterexample was found."""
    found = search.counterexample
    jobs = [dict(zip(COLUMNS, row, strict=True)) for row in job_rows(found.schedule)] if found else None
    return {
        "holds": False if found else None if search.source.losses else True,
        "checked": search.checked,
        "violations": violations_json(found) if found else [],
        "promise": promise_words(search.promise),
        "search": {
            "verdict": " ".join(search_verdict(search)),
            "tried": search.tried,
            "seed": search.effort.seed,
            "out_of_time": search.out_of_time,
            "jobs": jobs,
            "saved": saved,
        },
        **setup_json(search.source),
        **caveats_json(search.source),
    }


def search_text(search: Search, saved: str | None, again: str) -> str:
    """`again` is the command that checks the saved file."""
    found = search.counterexample
    return lines_to_text(
        [
            *paragraph(" ".join(search_verdict(search))),
            setup_line(search.source),
            *((*_workload(found), *violation_lines(found)) if found else ()),
            *(("", f"Saved as {saved}. To see it again:", f"  {again}") if saved else ()),
            *caveat_lines(search.source),
        ]
    )


def search_verdict(search: Search) -> Iterator[str]:
    promise, found = promise_words(search.promise), search.counterexample
    tried = f"{counted(search.tried, 'made-up workload')} (seed {search.effort.seed})"
    if found:
        jobs, nodes = found.schedule.outcomes, found.schedule.nodes
        cluster = counted(sum(node.procs for node in nodes), "processor")
        yield f"The promise that {promise} can be broken, with {counted(len(jobs), 'job')} on {cluster}."
        yield f"That is the smallest counterexample found in {tried}."
    else:
        yield f"No counterexample was found to the promise that {promise}: {tried} were tried."
        yield "That is not a proof, and other workloads may break it."
    if search.out_of_time:
        budget = format_duration(search.effort.seconds)
        yield f"The budget of {budget} ran out first, so another run may end elsewhere; --budget gives more."
    if not search.source.cluster.nodes:
        yield "Without --nodes, the clusters are made up too, of one-processor nodes."


def _workload(found: Verification) -> list[str]:
    wording, begin = Wording(found.source), found.source.begin
    rows = [
        (
            outcome.job.id,
            *outcome.credentials,
            outcome.job.procs,
            format_duration(outcome.walltime),
            format_duration(outcome.job.runtime),
            format_duration(outcome.job.submit - begin),
            duration_or_dash(outcome.start and outcome.start - begin),
        )
        for outcome in found.schedule.outcomes
    ]
    credentials = ("USER", "GROUP", "ACCOUNT", "QOS", wording.name_of("class").upper())
    columns = ("JOB", *credentials, ">PROCS", ">WALLTIME", ">RUNTIME", ">SUBMIT", ">START")
    return ["", f"The jobs, with times from {wording.time(begin)}:", *table(columns, rows)]
