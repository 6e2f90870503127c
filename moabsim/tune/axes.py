"""What `--vary` asks for: names, their values, and every combination of them."""

import math
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from decimal import Decimal
from itertools import islice, product

import attrs

from moabsim.catalog import names
from moabsim.catalog.spelling import did_you_mean, nearest
from moabsim.diagnostics import InputError
from moabsim.policy.model import Credential
from moabsim.policy.read.sheet import CREDENTIAL_PARAMETERS
from moabsim.sim.options import Mode
from moabsim.source.model import Source
from moabsim.source.resizing import on_nodes

MAX_TRIALS = 10_000
MODE, NODES, LOAD = "mode", "nodes", "load"

_INDEX = r"\[[^\[\]\s#]+\]"
_NAME = re.compile(rf"(\w+)({_INDEX})?(?:(?:\.| +)([\w.]+)({_INDEX})?)?")
_NUMBER = r"-?\d{1,15}(?:\.\d{1,9})?"
_RANGE = re.compile(rf"({_NUMBER})\.\.({_NUMBER})(?:([+x])({_NUMBER}))?")
_NUMERIC_TYPES = ("int", "float", "limit-pair")
_HALF_A_NUMBER = re.compile(r"-?[\d.]+[-:eE][-:\d.]+")  # 1-5, 0:100:10 or 1e3
_RANGE_HELP = "write 1..5, or 0..1000+250 for steps of 250, or 1..1000x10 for factors of 10"


@attrs.frozen
class Axis:
    name: str  # as typed
    values: tuple[str, ...]
    stem: str = ""  # a config line up to its value; empty for the mode, the nodes and the load
    owner: Credential | None = None  # the credential whose line that is
    looks_like_pair: bool = False  # two values of a limit, which may have been meant as soft,hard


@attrs.frozen
class Choice:
    """One value on each axis."""

    settings: Mapping[str, str]
    lines: tuple[str, ...]
    mode: Mode | None  # None: the source's own, here and below
    nodes: str | None = None  # as for `--nodes-other`
    load: float | None = None

    def circumstances(self, source: Source) -> Source:
        """With all but the config lines."""
        source = source.with_mode(self.mode or source.options.mode)
        source = source if self.nodes is None else on_nodes(source, self.nodes)
        return source if self.load is None else source.with_load(self.load)

    def applied(self, source: Source) -> Source:
        return self.circumstances(source.with_settings(self.lines))


def parse_axis(text: str) -> Axis:
    """`NAME=a,b,c`. Where the values hold commas themselves, semicolons part them."""
    name, equals, written = (part.strip() for part in text.partition("="))
    found = _NAME.fullmatch(name)
    if not (found and equals):
        raise InputError(
            f"--vary {name!r} is not of the form NAME=a,b,c",
            help="write QUEUETIMEWEIGHT=1,10, QOSCFG[special].MAXPROC=8,16, nodes=100,120 or load=1,1.2",
        )
    if name.lower() == MODE:
        return Axis(name, _modes(_values(name, written)))
    if name.lower() == NODES:
        return Axis(name, _values(name, written))
    if name.lower() == LOAD:
        return Axis(name, _loads(_values(name, written)))
    parameter, index, attribute, attribute_index = found.groups("")
    parameter, attribute = parameter.upper(), attribute.upper()
    known, values = _catalogued(parameter, attribute), _values(name, written)
    if known.type in _NUMERIC_TYPES:
        _refuse_other_notations(values)
    stem = f"{parameter}{index} " + (f"{attribute}{attribute_index}=" if attribute else "")
    kind = CREDENTIAL_PARAMETERS.get(parameter)
    looks_like_pair = known.type.endswith("pair") and ",".join(values) == written and len(values) == 2
    return Axis(name, values, stem, (kind, index[1:-1]) if kind and index else None, looks_like_pair)


def choices(axes: Sequence[Axis]) -> list[Choice]:
    """Every combination, the last axis changing fastest."""
    stems = [axis.stem or axis.name.lower() for axis in axes]
    if twice := next((axis for axis, stem in zip(axes, stems, strict=True) if stems.count(stem) > 1), None):
        raise InputError(f"{twice.name} is varied twice", help="give all its values in one --vary")
    if (count := math.prod(len(axis.values) for axis in axes)) > MAX_TRIALS:
        raise _too_many(f"these values make {count:,} trials")
    return [choice_of(zip(axes, values, strict=True)) for values in product(*(a.values for a in axes))]


def choice_of(values: Iterable[tuple[Axis, str]]) -> Choice:
    pairs = list(values)
    others = {axis.name.lower(): value for axis, value in pairs if not axis.stem}
    return Choice(
        {axis.name: value for axis, value in pairs},
        tuple(f"{axis.stem}{value}" for axis, value in pairs if axis.stem),
        Mode(others[MODE]) if MODE in others else None,
        others.get(NODES),
        float(others[LOAD]) if LOAD in others else None,
    )


def _catalogued(parameter: str, attribute: str) -> names.KnownName:
    known = names.parameter(parameter)
    if known is None:
        parents = names.parents_of(parameter)
        meant = [f"{parent}[NAME].{parameter}" for parent in parents[:3]]
        raise _unknown(f"there is no parameter {parameter}", meant or nearest(parameter, names.parameters()))
    if known.type == "attributes" and not attribute:
        raise InputError(f"say which attribute of {parameter} to vary, as in QOSCFG[special].MAXPROC")
    if attribute and (known := names.attribute(parameter, attribute)) is None:
        meant = nearest(attribute, names.attributes(parameter))
        raise _unknown(f"{parameter} has no attribute {attribute}", meant)
    if not known.affects_scheduling:
        raise InputError(f"{known.name} has no effect on scheduling, so there is nothing to vary")
    return known


def _refuse_other_notations(values: Sequence[str]) -> None:
    """A config would give only the first digits of these, and the trial would bear a false name."""
    for part in (part for value in values for part in value.split(",")):
        if _HALF_A_NUMBER.fullmatch(part):
            raise InputError(f"{part!r} is neither a plain number nor a range", help=_RANGE_HELP)


def _unknown(message: str, meant: Sequence[str]) -> InputError:
    return InputError(message, help=did_you_mean(meant) or None)


def _too_many(what: str) -> InputError:
    return InputError(f"{what}, and the limit is {MAX_TRIALS:,}", help="take larger steps, then narrow down")


def _values(name: str, written: str) -> tuple[str, ...]:
    items = [item for item in map(str.strip, written.split(";" if ";" in written else ",")) if item]
    if not items:
        raise InputError(f"--vary gives {name} no values")
    values = list(islice((value for item in items for value in _expanded(name, item)), MAX_TRIALS + 1))
    if len(values) > MAX_TRIALS:
        raise _too_many(f"{name} has too many values")
    return tuple(dict.fromkeys(values))


def _expanded(name: str, item: str) -> Iterator[str]:
    """Either half of a soft,hard pair may be a range."""
    parts = [part.strip() for part in item.split(",")]
    if not all(part.isprintable() and re.fullmatch(r"[^\s#\\]*", part) for part in parts):
        raise InputError(
            f"{item!r} cannot be one value of {name}",
            help="put commas between values, or semicolons between pairs, as in MAXPROC=8,32;16,32",
        )
    ranges = [islice(_range(part), MAX_TRIALS + 1) if ".." in part else [part] for part in parts]
    return map(",".join, product(*ranges))


def _range(text: str) -> Iterator[str]:
    found = _RANGE.fullmatch(text)
    if not found:
        raise InputError(f"{text!r} is not a range", help=_RANGE_HELP)
    value, last, step = (Decimal(number or 1) for number in found.group(1, 2, 4))
    multiplies = found[3] == "x"
    if last < value or (step <= 1 or value <= 0 if multiplies else step <= 0):
        raise InputError(
            f"the range {text} does not climb from its first value to its last", help=_RANGE_HELP
        )
    while value <= last:
        yield f"{value.normalize():f}"
        value = value * step if multiplies else value + step


def _modes(values: Sequence[str]) -> tuple[str, ...]:
    modes = tuple(dict.fromkeys(value.lower() for value in values))
    if unknown := [mode for mode in modes if mode not in list(Mode)]:
        raise InputError(f"there is no mode {unknown[0]!r}", help=f"choose from {', '.join(Mode)}")
    return modes


def _loads(values: tuple[str, ...]) -> tuple[str, ...]:
    if wrong := [value for value in values if not re.fullmatch(_NUMBER, value) or float(value) <= 0]:
        raise InputError(f"{wrong[0]!r} is not a load", help="give factors above 0: 1.2 is a fifth more work")
    return values
