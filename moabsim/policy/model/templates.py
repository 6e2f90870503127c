"""Job templates: JOBCFG defines them, and JOBMATCHCFG says which jobs get them."""

from collections.abc import Mapping

import attrs

from moabsim.diagnostics import Span
from moabsim.policy.model.basics import Kind, Setting
from moabsim.policy.model.credentials import Names
from moabsim.policy.model.limits import Measure
from moabsim.policy.model.scheduling import NodeAccess
from moabsim.workload.model import Counts


@attrs.frozen
class Template:
    """What a job is tested for, or is given. None, or an empty mapping, is unset."""

    name: str
    span: Span
    credentials: Mapping[Kind, Names] = attrs.field(factory=dict)  # any one matches; the first is given
    amounts: Mapping[Measure, Setting[int]] = attrs.field(factory=dict)  # memory is per processor
    flags: Names | None = None
    features: Names | None = None
    gres: Setting[Counts] | None = None
    partitions: Names | None = None
    node_set: Setting[str] | None = None  # as a job would ask for it
    node_access: Setting[NodeAccess] | None = None
    priority: Setting[int] | None = None
    selectable: Setting[bool] | None = None  # a job may ask for it by name


@attrs.frozen
class TemplateMatch:
    """Each template is given by its name."""

    name: str
    span: Span
    least: Setting[str] | None = None  # JMIN
    most: Setting[str] | None = None  # JMAX
    defaults: Setting[str] | None = None  # JDEF
    forced: Setting[str] | None = None  # JSET
    last: bool = False  # FLAGS=BREAK
