"""Short ways to put questions to a policy."""

from moabsim.policy import admission
from moabsim.policy.dialect import MOAB
from moabsim.policy.model import Credentials
from moabsim.policy.model.entitlements import JobSize
from moabsim.policy.read.loading import read_policy

SMALL = JobSize(procs=1, nodes=1, walltime=60)


def policy_of(text, dialect=MOAB):
    """Lines may be separated by ` / `."""
    return read_policy(text.replace(" / ", "\n"), "test.cfg", dialect)


def routed(text, dialect=MOAB, size=SMALL, **names):
    return admission.route(policy_of(text, dialect), Credentials(**{"user": "ann"} | names), size)


def entitled(text, dialect=MOAB, **names):
    return admission.entitlements(policy_of(text, dialect), Credentials(**{"user": "ann"} | names))


def cited(notices):
    return [(notice.code, notice.span.line) for notice in notices]
