"""From a policy to Slurm's files, and from its jobs to those that would be submitted there."""

from collections.abc import Sequence
from functools import cache

import attrs

from moabsim.diagnostics import Span
from moabsim.policy.model import Credentials, Kind, Policy
from moabsim.policy.model.credentials import DEFAULT
from moabsim.slurm.export import files
from moabsim.slurm.export.access import export_access
from moabsim.slurm.export.account import account_for
from moabsim.slurm.export.bounds import export_bounds
from moabsim.slurm.export.draft import Draft
from moabsim.slurm.export.entry import export_entry
from moabsim.slurm.export.fairshare import export_fairshare
from moabsim.slurm.export.items import Item
from moabsim.slurm.export.limits import cover_unlisted_users, export_limits
from moabsim.slurm.export.names import FEATURE, NODE, RESOURCE
from moabsim.slurm.export.nodes import export_nodes, node_to_export
from moabsim.slurm.export.overlaps import note_overlaps
from moabsim.slurm.export.overrides import export_overrides
from moabsim.slurm.export.partitions import export_partitions, note_empty, permitted_areas
from moabsim.slurm.export.preemption import export_flags
from moabsim.slurm.export.priority import export_priority
from moabsim.slurm.export.queues import export_queues, export_routes, note_closed
from moabsim.slurm.export.reservations import export_reservations
from moabsim.slurm.export.roster import draw_roster, seat_of
from moabsim.slurm.export.scheduling import export_scheduling
from moabsim.slurm.export.tree import export_tree
from moabsim.slurm.reader import Files, read_slurm
from moabsim.syntax.statements import Document
from moabsim.workload.model import Cluster, Job

_READABLE = Files()
SCRIPT, RESERVATIONS = "sacctmgr.sh", "reservations.sh"
FILE_NAMES = (_READABLE.conf, SCRIPT, RESERVATIONS, _READABLE.qos, _READABLE.assoc)


@attrs.frozen
class Export:
    texts: dict[str, str]  # by file name
    items: list[Item]
    other_lines: list[Span]  # those that do not bear on scheduling
    draft: Draft

    def read_back(self, folder: str = "") -> tuple[Policy, Cluster]:
        """As moabsim reads the files, which it cites as if they lay in `folder`."""
        conf, qos, assoc = (self.texts[name] for name in _READABLE)
        return read_slurm(conf, qos, assoc, Files.within(folder))

    def node_name(self, name: str) -> str:
        return self.draft.names.given.get((NODE, name), name)

    def as_submitted(self, jobs: Sequence[Job], admitted: Sequence[Credentials]) -> list[Job]:
        """The jobs under Slurm's names, each asking for the credentials that it had in the source."""
        names = self.draft.names
        submission = cache(self._submission)
        return [
            attrs.evolve(
                job,
                **submission(credentials)._asdict(),
                features=tuple(names.given.get((FEATURE, name), name) for name in job.features),
                gres=tuple((names.given.get((RESOURCE, name), name), count) for name, count in job.gres),
                hosts=tuple((self.node_name(name), procs) for name, procs in job.hosts),
                reservation="",
            )
            for job, credentials in zip(jobs, admitted, strict=True)
        ]

    def _submission(self, job: Credentials) -> Credentials:
        """What the set-up has no name for keeps its own, and Slurm refuses it."""
        draft, setup = self.draft, self.draft.setup
        seat = seat_of(draft.policy, job, draft.roster.account_kind)
        user, account = setup.users.get(seat), setup.accounts.get(seat.account)
        qos = setup.job_qos.get(job.qos or DEFAULT)
        areas = permitted_areas(draft, job)
        home = (
            draft.config(Kind.USER, job.user).default_partition
            or draft.config(Kind.GROUP, job.group).default_partition
        )
        partitions = sorted(
            setup.of_class.get(job.job_class, ()),
            key=lambda each: (
                areas is not None and each.area not in areas,
                not home or each.area != home.value,
            ),
        )
        return Credentials(
            user.name if user else job.user,
            job.group,
            account.name if account else seat.account,
            qos.name if qos else job.qos,
            partitions[0].name if partitions else job.job_class,
        )


def convert(
    document: Document, policy: Policy, cluster: Cluster, admitted: Sequence[Credentials] = ()
) -> Export:
    """`admitted` has the credentials of each job of a log that the policy does not refuse."""
    nodes = tuple(node_to_export(policy, node) for node in cluster.nodes if node.procs > 0)
    draft = Draft(policy, attrs.evolve(cluster, nodes=nodes), draw_roster(policy, nodes, admitted))
    draft.open_rows()
    draft.setup.settings["AccountingStorageEnforce"] = "associations,limits,qos"
    export_nodes(draft)
    export_partitions(draft)
    export_reservations(draft)
    note_empty(draft)
    export_tree(draft)
    export_limits(draft)
    export_bounds(draft)
    export_queues(draft)
    _attach_class_qos(draft)
    export_overrides(draft)
    cover_unlisted_users(draft)
    export_entry(draft)
    export_access(draft)
    export_routes(draft)
    note_closed(draft)
    export_fairshare(draft, export_priority(draft))
    export_scheduling(draft)
    export_flags(draft)
    note_overlaps(draft)
    files.hand_down(draft.setup)
    texts = {
        _READABLE.conf: files.slurm_conf(draft),
        SCRIPT: files.sacctmgr_script(draft.setup),
        RESERVATIONS: files.reservations_script(draft.setup),
        _READABLE.qos: files.qos_table(draft.setup),
        _READABLE.assoc: files.association_table(draft.setup),
    }
    return Export(texts, *account_for(document, draft), draft)


def _attach_class_qos(draft: Draft) -> None:
    """A class whose limits do not fit on a partition gets a QOS, which all its partitions share."""
    setup = draft.setup
    setup.class_qos = {job_class: row for job_class, row in setup.class_qos.items() if row.limits}
    for partition in setup.partitions:
        if row := setup.class_qos.get(partition.job_class):
            row.name = row.name or draft.names.fresh(Kind.QOS, f"part-{partition.name}")
            partition.qos = row
