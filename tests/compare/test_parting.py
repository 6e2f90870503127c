import attrs

from moabsim.compare import sides
from moabsim.compare.comparison import compare
from moabsim.report.compare.sentences import parting_accounts
from tests.compare.support import FOUNDING, HOUR, MONDAY, site, source_of
from tests.support import FIXTURES


def told(statuses):
    return [(each.job.id, each.reason and each.reason.code) for each in statuses]


def test_the_founding_runs_part_at_the_soft_limit():
    soft_first, priority_only = compare(sides.both_modes(source_of(FOUNDING))).parting.decisions
    assert (told(soft_first.started), told(soft_first.passed_over)) == ([("B", None)], [("A", "soft-limit")])
    assert soft_first.passed_over[0].reason.span.line == 8
    assert told(priority_only.passed_over) == [("B", "resources")]


def test_equal_runs_never_part(tmp_path):
    assert compare(sides.both_modes(source_of(site(tmp_path, "", [("a", 0, 1, 60, "ann")])))).parting is None


def test_a_reservation_made_in_one_run_is_traced_to_its_job(tmp_path):
    jobs = [("first", 0, 1, HOUR, "cy"), ("wide", 60, 2, HOUR, "ann"), ("long", 120, 1, 2 * HOUR, "bob")]
    source = source_of(site(tmp_path, "USERCFG[ann] MAXPROC=1,2\n", jobs, procs=2))
    parting = compare(sides.both_modes(source)).parting
    assert parting.time == MONDAY + 120
    assert told(parting.decisions[0].unreserved) == [("wide", "soft-limit")]
    assert told(parting.decisions[1].passed_over) == [("long", "priority-reservation")]


def test_a_start_that_a_preemption_undoes_is_no_parting():
    source = source_of(FIXTURES / "gallery/17-low-priority-work-yields.toml", dialect="moab")
    parting = compare(sides.with_lines(source, ["PREEMPTPOLICY CANCEL"])).parting
    assert parting.time == MONDAY + 9 * HOUR  # when only the first run starts its victim again


def test_a_run_that_holds_no_poll_is_given_no_reason(tmp_path):
    source = source_of(
        site(tmp_path, "RMPOLLINTERVAL 30\n", [("a", 0, 1, 10, "ann"), ("b", 0, 1, 10, "ann")])
    )
    source = attrs.evolve(source, options=attrs.evolve(source.options, on_grid=True))
    comparison = compare(sides.with_lines(source, ["RMPOLLINTERVAL 60"]))
    assert ("new policy holds no poll at that moment.",) in parting_accounts(comparison, comparison.parting)


def test_an_earlier_end_is_named(tmp_path):
    folder = site(tmp_path, "JOBMAXOVERRUN 0\n", [])
    (folder / "jobs.csv").write_text(
        f"id,submit,procs,walltime,runtime\nover,{MONDAY},1,600,900\nb,{MONDAY},1,60,60\n"
    )
    parting = compare(sides.with_lines(source_of(folder), ["JOBMAXOVERRUN 600"])).parting
    assert parting.ended_apart.job.id == "over"
