from moabsim.report.tune import tuning_json
from moabsim.source.loading import load_source
from moabsim.source.request import SourceRequest
from moabsim.tune.axes import parse_axis
from moabsim.tune.results import Goal
from moabsim.tune.tuning import tune
from moabsim.tune.workers import local_workers

VARIED = ("XFACTORWEIGHT=0,100,1000", "QOSCFG[special].MAXPROC=2,-1;8,-1", "mode=soft-first,priority-only")
RUNS = 13


def swept(case, workers=None, varied=VARIED, **options):
    axes = [parse_axis(text) for text in varied]
    source = load_source(SourceRequest(str(case)))
    return tuning_json(tune(source, axes, Goal(), workers or local_workers(1), **options))


def vary(*texts):
    return [word for text in texts for word in ("--vary", text)]
