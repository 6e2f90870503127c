"""Standing reservations."""

from collections.abc import Iterator

from moabsim.catalog.names import attribute
from moabsim.lint.context import Context
from moabsim.lint.registry import NOTE, DraftFinding, rule
from moabsim.lint.rules.reservations.written import in_force
from moabsim.policy.model.entitlements import ATTRIBUTE
from moabsim.policy.model.standing import IsMember

_LISTING = "SRCFG[big] TASKCOUNT=2 JOBATTRLIST="


@rule(
    "job-attribute-unmapped",
    moab=NOTE,
    maui=None,
    bad=[_LISTING + "bigmem", f"NODETOJOBATTRMAP gpu\n{_LISTING}bigmem"],
    good=[f"NODETOJOBATTRMAP gpu,bigmem\n{_LISTING}bigmem", _LISTING + "PREEMPTEE,INTERACTIVE"],
    from_absence=True,
)
def job_attribute_unmapped(context: Context) -> Iterator[DraftFinding]:
    """`JOBATTRLIST` names an attribute that nothing in the config gives to a job.

    A job's attributes are its flags, and those of the node features that it asks for which
    `NODETOJOBATTRMAP` lists. A user or a submit filter may add others, so this is a note.

    Fix: if it is a node feature, add it to `NODETOJOBATTRMAP`.
    """
    flags = attribute("USERCFG", "JOBFLAGS")
    given = {"", "INTERACTIVE", *(flags.keywords(context.dialect.name) if flags else ())}
    given.update(name.upper() for name in context.policy.attribute_features.value)
    for written, reservation in () if context.unsure_of("NODETOJOBATTRMAP") else in_force(context):
        for entry in reservation.access_list:
            test = entry.test
            if isinstance(test, IsMember) and test.kind == ATTRIBUTE and test.name.upper() not in given:
                yield DraftFinding(
                    entry.span,
                    f"{written.title} lists the job attribute {test.name}, which is no flag that we know, "
                    "and asking for a node feature of that name does not give it",
                    help="if it is a node feature, add it to NODETOJOBATTRMAP",
                )
