"""Reading USERCFG, GROUPCFG, ACCOUNTCFG, QOSCFG, CLASSCFG and SYSCFG."""

import re

import attrs

from moabsim.policy.dialect import Behaviour, Dialect
from moabsim.policy.model import Credential, Kind, PreemptPolicy, Setting, TargetKind
from moabsim.policy.model.credentials import (
    DEFAULT,
    SYSTEM,
    CredentialConfig,
    Grant,
    Names,
    Target,
    filled_in,
)
from moabsim.policy.model.entitlements import Flag
from moabsim.policy.read import limits as read_limits
from moabsim.policy.read import values
from moabsim.policy.read.node_sets import read_node_set
from moabsim.policy.read.nodes import read_gres, read_host_list, read_node_access, read_node_formula
from moabsim.policy.read.sections import Section, members
from moabsim.policy.read.sheet import CREDENTIAL_PARAMETERS, Sheet

_FLAG = re.compile(r"(?i)(?:ADVRES|USERESERVED):[^,\s]+|[^,:|\s]+")
JOB_FLAGS = frozenset(
    {"PREEMPTOR", "PREEMPTEE", "ADVRES", "DEDICATED", "DEDICATEDNODE", "RESTARTABLE", "SUSPENDABLE"}
    | {"IGNPOLICIES"}
)
_QOS_FLAGS = frozenset({*Flag, "DEDICATED", "USERESERVED", *read_limits.EXEMPTION_FLAGS})


def read_credentials(sheet: Sheet) -> tuple[dict[Credential, CredentialConfig], dict[str, CredentialConfig]]:
    """The effective settings of each credential that has a line, and of the others by their kind."""
    configs: dict[Credential, CredentialConfig] = {SYSTEM: _read_system(sheet)}
    inherited: dict[str, CredentialConfig] = {}
    for parameter, kind in CREDENTIAL_PARAMETERS.items():
        written = {name: _read(sheet, section, kind) for name, section in sheet.objects(parameter).items()}
        if old_style := read_limits.read_old_style_limits(sheet.plain, kind):
            written[DEFAULT] = filled_in(
                written.get(DEFAULT, CredentialConfig()), CredentialConfig(limits=old_style)
            )
        inherited[kind] = _heritable(sheet, written.get(DEFAULT, CredentialConfig()), kind)
        for name, own in written.items():
            configs[kind, name] = own if name == DEFAULT else _inherit(own, inherited[kind], sheet.dialect)
    return configs, inherited


def _heritable(sheet: Sheet, default: CredentialConfig, kind: Kind) -> CredentialConfig:
    if not sheet.dialect.has(Behaviour.PATCHY_INHERITANCE):
        if kind is Kind.QOS and default.priority:
            message = "a QOS with no PRIORITY is taken to inherit DEFAULT's; in Maui it does not"
            sheet.notices.assume("qos-inherits-priority", message, default.priority.span)
        return default
    if cap := default.fairshare_cap:
        sheet.notices.warn("ignored-setting", "Maui hands no fairshare cap down from DEFAULT", cap.span)
    return attrs.evolve(default, fairshare_cap=None, priority=None if kind is Kind.QOS else default.priority)


def _inherit(own: CredentialConfig, default: CredentialConfig, dialect: Dialect) -> CredentialConfig:
    if dialect.has(Behaviour.PATCHY_INHERITANCE):
        if default.priority and own.priority and own.priority.value == 0:
            own = attrs.evolve(own, priority=None)
        if own.fairshare_cap:  # Maui keeps a target and a cap in one place
            default = attrs.evolve(default, fairshare_target=None)
    return filled_in(own, default)


def _read_system(sheet: Sheet) -> CredentialConfig:
    section = sheet.section("SYSCFG", "", sheet.plain.span)
    return attrs.evolve(
        _read_shared(section, None),
        bounds=read_limits.read_system_bounds(sheet.plain),
        default_walltime=_positive(sheet.plain.duration("SYSTEMDEFAULTJOBWALLTIME")),
    )


def _read_shared(section: Section, kind: Kind | None) -> CredentialConfig:
    """What SYSCFG takes as well as a credential."""
    qos_list, default_qos = read_grant(section, "QLIST", "QDEF")
    partition_list, default_partition = read_grant(section, "PLIST", "PDEF")
    flag_names = ["JOBFLAGS"] if kind is Kind.QOS else ["JOBFLAGS", "FLAGS"]
    return CredentialConfig(
        span=section.span,
        limits=read_limits.read_limits(section, kind),
        array_limit=read_limits.read_array_limit(section),
        job_flags=read_flags(section, JOB_FLAGS, *flag_names),
        qos_list=qos_list,
        default_qos=default_qos,
        partition_list=partition_list,
        default_partition=default_partition,
    )


def _read(sheet: Sheet, section: Section, kind: Kind) -> CredentialConfig:
    target, cap = section.get(_read_target, "FSTARGET"), section.get(_read_target, "FSCAP")
    fairshare = [Target(*target.value, target.span)] if target else []
    if cap:
        in_seconds = cap.value[1] is TargetKind.CAP_SECONDS
        fairshare.append(
            Target(cap.value[0], cap.value[1] if in_seconds else TargetKind.CAP_PERCENT, cap.span)
        )
    config = attrs.evolve(
        _read_shared(section, kind),
        priority=section.integer("PRIORITY"),
        bounds=read_limits.read_bounds(section, kind),
        fairshare_target=next((each for each in fairshare if not each.is_cap), None),
        fairshare_cap=next((each for each in reversed(fairshare) if each.is_cap), None),
        fairshare_weight=section.integer("FSWEIGHT"),
        queue_time_weight=section.integer("QTWEIGHT"),
        expansion_weight=section.integer("XFWEIGHT"),
        account_list=section.items("ALIST"),
        default_account=section.word("ADEF"),
        default_class=section.word("CDEF"),
        default_walltime=_positive(section.duration("DEFAULT.WCLIMIT")),
        overrun=section.duration("OVERRUN", "WCOVERRUN"),
        hold=section.boolean("HOLD"),
        members=section.items("MEMBERULIST") if kind in (Kind.QOS, Kind.ACCOUNT) else None,
    )
    if kind is Kind.QOS:
        return _with_qos_settings(config, section)
    return _with_class_settings(config, sheet, section) if kind is Kind.CLASS else config


def _with_qos_settings(config: CredentialConfig, section: Section) -> CredentialConfig:
    supported = _QOS_FLAGS
    if section.dialect.has(Behaviour.MAUI_VOCABULARY):
        supported -= {Flag.NORESERVATION}
    flags = read_flags(section, supported, "QFLAGS", "FLAGS")
    return attrs.evolve(
        config,
        qos_flags=flags,
        exemptions=read_limits.exemptions(frozenset(flags.value), section.dialect) if flags else None,
        overrides=read_limits.read_overrides(section),
        bound_overrides=read_limits.read_bound_overrides(section),
        queue_time_target=_positive(section.whole(values.read_walltime_total, "QTTARGET")),
        expansion_target=section.get(values.read_float, "XFTARGET"),
        preempt_policy=section.choice(members(PreemptPolicy), "PREEMPTPOLICY"),
    )


def _with_class_settings(config: CredentialConfig, sheet: Sheet, section: Section) -> CredentialConfig:
    if (home := section.word("PARTITION")) and not config.partition_list:
        message = "a class's PARTITION is taken to confine its jobs to that partition"
        section.notices.assume("class-partition", message, home.span)
        config = attrs.evolve(config, partition_list=Grant((home.value,), "&", home.span))
    required = {kind: section.items(f"REQUIRED{kind.name}LIST") for kind in Kind}
    return attrs.evolve(
        config,
        hosts=read_host_list(sheet, section),
        required={kind: names for kind, names in required.items() if names and names.value},
        excluded_users=section.items("EXCLUDEUSERLIST"),
        features=section.items("REQ.FEATURES"),
        default_features=section.items("DEFAULT.FEATURES", split=lambda text: values.read_list(text, ",:[]")),
        default_mem=_positive(section.integer("DEFAULT.MEM")),
        node_access=read_node_access(section, "NODEACCESSPOLICY", "FORCENODEACCESSPOLICY"),
        node_formula=read_node_formula(section),
        node_set=read_node_set(section, "DEFAULT.NODESET"),
        excluded_features=section.items("EXCL.FEATURES", split=lambda text: values.read_list(text, ",:[]")),
        default_gres=read_gres(section, "DEFAULT.GRES"),
        procs_per_node=_positive(section.integer("MAXPROCPERNODE")),
    )


def read_flags(section: Section, supported: frozenset[str], *names: str) -> Names | None:
    """The supported flags, in capitals but for the argument of `ADVRES:name`. The others are reported."""
    found = section.items(*names, split=lambda text: _split_flags(text, section.dialect))
    if found is None:
        return None
    entry = section.take(*names)[-1]
    kept = []
    for flag in found.value:
        word = flag.partition(":")[0]
        if word in supported and section.knows(entry, word):
            kept.append(flag)
        elif word == Flag.NORESERVATION and word in section.keywords(entry):
            section.notices.warn("ignored-setting", f"Maui ignores {word} in {entry.label}", entry.span)
        elif word != "[NONE]":
            section.unsupported(entry, word)
    return Setting(tuple(kept), found.span)


def _split_flags(text: str, dialect: Dialect) -> tuple[str, ...]:
    flags = []
    for word, colon, argument in (flag.partition(":") for flag in _FLAG.findall(text)):
        word = values.read_keyword(word, dialect)
        if argument in JOB_FLAGS | _QOS_FLAGS:  # the colon was a separator after all
            flags += [word, argument]
        else:
            flags.append(word + colon + argument)
    return tuple(flags)


def read_grant(
    section: Section, list_name: str, default_name: str
) -> tuple[Grant | None, Setting[str] | None]:
    mark = ""
    for entry in section.take(list_name, default_name):
        written = next((char for char in "^&" if char in entry.text), "")
        if written or (entry.name == list_name and entry.operator == "="):
            mark = written
        elif mark and section.dialect.has(Behaviour.DEFAULT_CLEARS_MARK):
            message = f"in Maui {entry.label} clears the {mark} of the earlier {list_name}"
            section.notices.warn("misread-value", message, entry.span)
            mark = ""
    names = section.items(list_name, split=lambda text: values.read_list(text, ",:^&"))
    word = section.word(default_name)
    default = Setting(word.value.strip("^&"), word.span) if word and word.value != "[NONE]" else None
    if names:
        return Grant(names.value, mark, names.span), default
    return Grant((), mark, default.span) if mark and default else None, default


def _read_target(text: str, dialect: Dialect) -> tuple[float, TargetKind] | None:
    value = values.read_float(text, dialect)
    if value is None:
        return None
    return value, next((kind for kind in TargetKind if kind and text.endswith(kind)), TargetKind.TARGET)


def _positive(setting: Setting[int] | None) -> Setting[int] | None:
    return setting if setting and setting.value > 0 else None
