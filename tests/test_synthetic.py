import attrs
import pytest

from moabsim.diagnostics import InputError
from moabsim.source.loading import load_source
from moabsim.source.request import SourceRequest
from moabsim.source.synthetic.workload import synthetic_workload
from moabsim.times import DAY, HOUR

POLICY = """
CLASSCFG[debug] MAX.WCLIMIT=30:00 MAX.PROC=4 HOSTLIST=n1
CLASSCFG[wide] MIN.PROC=16
CLASSCFG[gpu] DEFAULT.FEATURES=gpu
CLASSCFG[closed] HOSTLIST=nowhere
USERCFG[ann] QLIST=high MAXPROC=16
QOSCFG[high] PRIORITY=100
SRCFG[night] PERIOD=DAY STARTTIME=22:00:00 ENDTIME=23:00:00 HOSTLIST=ALL USERLIST=nobody DEPTH=7
"""
NODES = "name,procs,mem,features,gres,state\nn[1-8],8,32000,,,\ng[1-2],8,64000,gpu,gpus=2,\nx,8,,,,down\n"


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    folder = tmp_path_factory.mktemp("site")
    (folder / "moab.cfg").write_text(POLICY)
    (folder / "nodes.csv").write_text(NODES)
    return load_source(SourceRequest(str(folder)), needs_jobs=False)


def made_up(site, text, **period):
    return synthetic_workload(text, site.policy, site.cluster, site.options, **period)


def test_the_jobs_have_the_load_asked_for_and_all_start(site):
    workload = made_up(site, "synthetic:60%,days=4")
    jobs = workload.jobs
    assert sum(job.procs * job.runtime for job in jobs) == pytest.approx(0.6 * 80 * 4 * DAY, rel=0.01)
    assert {job.job_class for job in jobs} == {"debug", "wide", "gpu"}
    assert {job.user for job in jobs if job.qos == "high"} <= {"ann"}
    assert max(job.walltime for job in jobs if job.user != "nobody") < 23 * HOUR
    outcomes = attrs.evolve(site, workload=workload).simulation().run().outcomes
    assert all(outcome.start is not None for outcome in outcomes)
    assert "made up" in workload.notices[0].message
    assert "class closed" in workload.notices[0].message


def test_the_seed_and_the_period_decide_the_jobs(site):
    period = {"since": "2026-03-02", "until": "2026-03-04"}
    first, again, other = (
        made_up(site, text, **period) for text in ("synthetic", "synthetic:0.85", "synthetic,seed=2")
    )
    assert first.jobs == again.jobs != other.jobs
    assert all(1_772_409_600 <= job.submit < 1_772_409_600 + 2 * DAY for job in first.jobs)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("synthetic:high", "not understood"),
        ("synthetic:85", "outside the limits"),
        ("synthetic:0%", "outside"),
    ],
)
def test_a_bad_load_is_refused(site, text, message):
    with pytest.raises(InputError, match=message):
        made_up(site, text)


@pytest.mark.parametrize("rows", ["a[1-2],4,open\nb[1-6],32,shut", "b[1-6],32,shut\na[1-2],4,open"])
def test_the_load_is_of_the_processors_that_jobs_may_use(tmp_path, rows):
    (tmp_path / "moab.cfg").write_text("SYSCFG PLIST=open\nNODEALLOCATIONPOLICY MINRESOURCE\n")
    (tmp_path / "nodes.csv").write_text(f"name,procs,partition\n{rows}\n")
    workload = made_up(load_source(SourceRequest(str(tmp_path)), needs_jobs=False), "synthetic:50%,days=7")
    assert sum(job.procs * job.runtime for job in workload.jobs) == pytest.approx(0.5 * 8 * 7 * DAY, rel=0.02)
    assert "50% of the 8 processors that are open to them" in workload.notices[0].message
