"""The page of `audit --html`."""

from pathlib import PurePath

import attrs

from moabsim.audit.auditing import Audit, recorded_schedule
from moabsim.causes import Causes
from moabsim.report import audit as report
from moabsim.report.caveats import caveat_lines, opening_lines
from moabsim.report.html import canvas
from moabsim.report.html.nodes_chart import Colouring, nodes_chart
from moabsim.report.html.page import Accounts, Folded, Key, Page
from moabsim.report.html.run import ChartedRun, Timespan

_MISSES_LISTED = 500
_PROMPT = Key("did not queue", canvas.SILVER)
_AGREED = Key("queued, and started when the policy says", canvas.SKY)
_EXPLAINED = Key("explained only by a finding", canvas.YELLOW)
_UNEXPLAINED = Key("not explained", canvas.PURPLE)


def audit_page(result: Audit) -> Page:
    source = result.source
    run = ChartedRun("as recorded", source, recorded_schedule(result), Causes((), 0, 0))
    span = Timespan.of([run])
    keys = dict.fromkeys(result.queued, _AGREED)
    keys |= {miss.job.id: _EXPLAINED for miss in result.missed_as_given}
    keys |= {miss.job.id: _UNEXPLAINED for miss in result.unexplained}
    legend = [_PROMPT, *(key for key in (_AGREED, _EXPLAINED, _UNEXPLAINED) if key in keys.values())]
    chart = nodes_chart([run], span, Colouring(legend, lambda outcome: keys.get(outcome.job.id, _PROMPT)))
    findings = [(report.message(result, each), report.advice(result, each)) for each in result.findings]
    conclusions = list(report.conclusions(result))
    misses = report.misses_table(result, _MISSES_LISTED)
    return Page(
        "audit",
        f"Audit of {PurePath(source.origin.file).name}",
        report.headline(result),
        [report.scope(result), *(() if findings else conclusions)],
        (
            Accounts("Findings", [*findings, *((text,) for text in conclusions)]) if findings else None,
            attrs.evolve(chart, title="The log on the nodes, with the outages that are known or found"),
            Folded(misses) if misses else None,
        ),
        opening_lines(source),
        caveat_lines(source),
    )
