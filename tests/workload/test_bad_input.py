import gzip
from contextlib import suppress

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from moabsim.diagnostics import InputError
from moabsim.workload import limits
from moabsim.workload.clusters import read_cluster
from tests.workload.site import SITE, left_out, read, text_of

HEADER = "id,submit,procs,runtime\n"
LOG = text_of("accounting/20240318")


@pytest.mark.parametrize(
    ("row", "reason"),
    [
        ("2,0,-4,60", "procs is negative (first: '-4')"),
        ("2,0,0,60", "procs is 0"),
        ("2,0,2.5,60", "procs is not a whole number (first: '2.5')"),
        ("2,0,999999999999,60", "procs is above the limit of 100,000,000 (first: '999999999999')"),
        ("2,-9,4,60", "submit is negative (first: '-9')"),
        ("2,,4,60", "submit is missing"),
        ("2,45369.375,4,60", "submit has decimals, like a spreadsheet's day number (first: '45369.375')"),
        ("2,0,4,99999999999", "runtime is above the limit of 100 years (first: '99999999999')"),
        ("2,0,4,", "the job has neither runtime nor walltime"),
        ("1,0,8,60", "two rows have one id, user and submit time, but differ (first: '1')"),
        ("2,0,4,60,7", "the row has more cells than the header"),
    ],
)
def test_a_bad_row_is_named_and_spoils_no_other(row, reason, saved):
    path = saved(f"{HEADER}1,0,4,60\n{row}\n3,0,4,60\n")
    workload = read(path)
    assert ([job.id for job in workload.jobs], left_out(workload)) == (["1", "3"], {reason: 1})
    assert (workload.records, workload.skipped[0].examples[0].line) == (3, 3)
    with pytest.raises(InputError) as refusal:
        read(path, strict=True)
    assert refusal.value.span.line == 3


@pytest.mark.parametrize("row", ["2,01/02/2024,4,60", "2,0,4,3.600"])
def test_ambiguity_stops_a_table(row, saved):
    with pytest.raises(InputError, match=r":3: .* is ambiguous"):
        read(saved(f"{HEADER}1,0,4,60\n{row}\n"))


@pytest.mark.parametrize(
    "text", [LOG[: LOG.rindex(" end=") + 9], text_of("other/jobs.swf")[:-9], f"{HEADER}1,0,4,60\n2,0"]
)
def test_a_cut_off_last_line_is_counted(text, saved):
    assert left_out(read(saved(text)))["the last line is cut off"] == 1
    with pytest.raises(InputError, match="cut off"):
        read(saved(text), strict=True)


def test_a_missing_last_newline_is_no_fault(saved):
    whole = LOG[: LOG.index("\n", LOG.rindex(";E;"))]
    assert read(saved(whole), strict=True).jobs == read("accounting/20240318").jobs


def test_a_damaged_gzip_file_keeps_what_came_before(saved):
    packed = gzip.compress((HEADER + "".join(f"{n},{n},4,60\n" for n in range(5_000))).encode())
    workload = read(saved(packed[: len(packed) // 2]))
    assert 2_000 < len(workload.jobs) < 3_000
    assert any("breaks off" in reason for reason in left_out(workload))


def test_a_folder_may_hold_empty_days_and_strays(saved, tmp_path):
    for name, text in {"20240318": LOG, "20240319": "", "README": "Logs.\n", ".hidden": "\0"}.items():
        saved(text, name)
    assert left_out(read(tmp_path))["this is not a job file in any known format"] == 1


@pytest.mark.parametrize("filler", [b"1,0,4,60" * 2_000 + b"\n", b"a"], ids=["rows", "one line"])
def test_a_gzip_bomb_is_refused(filler, saved):
    member = gzip.compress(filler * (4_000_000 // len(filler)))
    with pytest.raises(InputError, match="limit of"):
        read(saved(gzip.compress(HEADER.encode()) + member * 500))


@pytest.mark.parametrize(
    "doctype",
    ['<!DOCTYPE Data [<!ENTITY a "aa"><!ENTITY b "&a;&a;">]>', '<!DOCTYPE Data SYSTEM "absent.dtd">'],
)
def test_xml_entities_are_refused(doctype, saved):
    with pytest.raises(InputError, match="DOCTYPE"):
        read_cluster(saved(f"{doctype}<Data><Node><name>&b;</name><np>4</np></Node></Data>"))


def test_xml_that_is_too_deep_is_refused(saved):
    with pytest.raises(InputError, match="nested"):
        read_cluster(saved("<Data><Node>" + "<a>" * 10_000))


def test_xml_that_breaks_off_keeps_the_whole_records(saved):
    cluster = read_cluster(saved(text_of("other/pbsnodes.xml")[:-40]))
    assert (len(cluster.nodes), [entry.broken for entry in cluster.skipped]) == (4, [True])


@pytest.mark.parametrize("spec", ["0x16", "-1x4", "2000000x4", "4x999999999"])
def test_absurd_sizes_are_refused(spec):
    with pytest.raises(InputError, match="outside the limits"):
        read_cluster(spec)


@pytest.mark.parametrize("name", ["n[1-99999999999]", "r[1-2000]n[1-2000]"])
def test_huge_host_ranges_are_refused(name, saved):
    with pytest.raises(InputError, match="above the limit"):
        read_cluster(saved(f"name,procs\nn0,4\n{name},4\n"))


@pytest.mark.parametrize("jobs", [11, 2_000])
def test_too_many_jobs_are_refused(jobs, saved, monkeypatch):
    monkeypatch.setattr(limits, "MAX_JOBS", 10)
    with pytest.raises(InputError, match="limit of 10 jobs"):
        read(saved(HEADER + "".join(f"{n},0,1,60\n" for n in range(jobs))))


SAMPLES = sorted(path for path in SITE.rglob("*") if path.is_file() and path.suffix != ".cfg")
DEBRIS = [
    "",
    "-",
    "\n",
    '"',
    "|",
    ",",
    "=",
    " ",
    "[",
    "]",
    ":",
    "+",
    "<",
    "\u00b2",
    "\0",
    "9" * 12,
    "9" * 5_000,
]


@settings(max_examples=600, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.randoms(use_true_random=True))
def test_damage_never_gives_a_traceback(saved, random):
    text = random.choice(SAMPLES).read_text()
    for _ in range(random.randint(1, 4)):
        at = random.randrange(len(text))
        text = text[:at] + random.choice(DEBRIS) + text[at + random.choice([0, 1, 9]) :]
    with suppress(InputError):
        assert all(job.procs > 0 and job.runtime >= 0 and job.submit >= 0 for job in read(saved(text)).jobs)
    with suppress(InputError):
        assert all(node.procs > 0 for node in read_cluster(saved(text)).nodes)
