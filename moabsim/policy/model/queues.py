"""Torque's queues. An execution queue is a class to the scheduler."""

from collections.abc import Mapping

import attrs

from moabsim.diagnostics import Notice, Span
from moabsim.phrases import counted
from moabsim.policy.model.basics import Kind, Setting
from moabsim.policy.model.credentials import CredentialConfig, Names
from moabsim.policy.model.limits import Limit
from moabsim.workload.model import Part
from moabsim.workload.node_spec import NodeSpec, parts_text


@attrs.frozen
class DefaultSize:
    request: NodeSpec
    nodes: int = 0  # a count of nodes that `request` does not give

    def __str__(self) -> str:
        parts = self.request.parts
        if len(parts) > 1 or parts[0] != Part(self.request.procs):
            return f"nodes={parts_text(parts)}"
        processors = counted(self.request.procs, "processor")
        return f"{processors} on {counted(self.nodes, 'node')}" if self.nodes else processors


@attrs.frozen
class TorqueQueue:
    """With the server's maxima and defaults filled in. A setting with no span is Torque's default."""

    name: str
    span: Span
    enabled: Setting[bool]
    started: Setting[bool]
    from_route_only: Setting[bool]
    routes: Setting[bool]  # it passes its jobs on, and runs none
    destinations: Names
    as_class: CredentialConfig  # what joins CLASSCFG: bounds, limits, priority, hosts and defaults
    access: Mapping[Kind, Names]  # the lists that are switched on; a leading - denies
    either_list: Setting[bool]  # acl_logic_or
    places: tuple[Limit, ...]  # how many jobs it holds, running or waiting; a user in a scope is "" for each
    default_mem: Setting[int] | None  # for the whole job
    default_size: Setting[DefaultSize] | None


@attrs.frozen
class Queues:
    file: str
    by_name: Mapping[str, TorqueQueue]
    default: Setting[str] | None  # "" if the server has none; None if the server's settings are not given
    users: Names | None  # who may submit at all
    places: tuple[Limit, ...]  # likewise, in all queues together
    not_simulated: tuple[Notice, ...]
    warnings: tuple[Notice, ...]
    texts: Mapping[str, str] = attrs.field(eq=False)  # of the files read, by the name that spans use
