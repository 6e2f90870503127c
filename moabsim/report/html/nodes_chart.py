"""The schedule on the nodes: job by job where that can be read, or else as a map of how busy they are."""

from bisect import bisect_right
from collections.abc import Callable, Sequence
from typing import Any

import attrs
from matplotlib.axes import Axes
from matplotlib.collections import PolyCollection
from matplotlib.colors import LinearSegmentedColormap, to_rgba
from matplotlib.patches import PathPatch
from matplotlib.path import Path

from moabsim.phrases import listed
from moabsim.report.format.text import short_id
from moabsim.report.html import canvas
from moabsim.report.html.layout import Box, Layout
from moabsim.report.html.page import Chart, Key
from moabsim.report.html.run import ChartedRun, Timespan
from moabsim.sim.results import Occurrence, Outcome, WindowKind

MOST_JOBS_DRAWN = 1_500
_MOST_PROCS_DRAWN = 200_000
_MOST_VECTOR_BOXES = 1_500  # more become a bitmap, to keep the file small
_BANDS, _BINS = 120, 400
_NODES_NAMED = 8
_MARKS = [
    (canvas.VERMILION, "/"),
    (canvas.GREEN, "\\"),
    (canvas.PURPLE, "|"),
    (canvas.SLATE, "/"),
    ("#7a4b00", "|"),
    ("#5b2a86", "\\"),
]
_DOWN = Key("down", canvas.INK, "-")
_CHARACTER, _LINE, _SLIVER = 0.09, 0.17, 0.03  # inches


@attrs.frozen
class Colouring:
    legend: Sequence[Key]
    key_of: Callable[[Outcome], Key]


def nodes_chart(runs: Sequence[ChartedRun], span: Timespan, colouring: Colouring) -> Chart:
    layouts = [Layout(run.schedule, span) for run in runs]
    procs = max(layout.procs for layout in layouts)
    detailed = (
        max(len(run.schedule.outcomes) for run in runs) <= MOST_JOBS_DRAWN and procs <= _MOST_PROCS_DRAWN
    )
    reserved = [list(layout.reservation_boxes()) for layout in layouts]
    marks = _marks([window for boxes in reserved for window, _ in boxes])
    height = min(2.1, 0.5 + 0.25 * procs)
    with canvas.canvas(canvas.FULL_WIDTH, (height + 0.25) * len(runs) + 0.55) as figure:
        panels = figure.subplots(len(runs), squeeze=False, sharex=True)[:, 0]
        for axes, run, layout, boxes in zip(panels, runs, layouts, reserved, strict=True):
            if detailed:
                _draw_jobs(axes, layout, colouring, height)
            else:
                _draw_map(axes, layout)
            for key in dict.fromkeys(marks.values()):
                if own := [box for window, box in boxes if marks[_label(window)] == key]:
                    (_hatch if detailed else _tint)(axes, own, key)
            _name_nodes(axes, layout)
            canvas.time_axis(axes, span)
            if len(runs) > 1:
                axes.set_title(canvas.shortened(run.label, 80), loc="left", fontsize=10, fontweight="bold")
        panels[-1].set_xlabel(canvas.time_label(span))
        svg = canvas.svg_of(figure, "nodes")

    legend = [*colouring.legend] if detailed else [Key("all processors busy (white: all idle)", canvas.BLUE)]
    legend += [key if detailed else attrs.evolve(key, marker="") for key in dict.fromkeys(marks.values())]
    notes = [] if detailed else ["Too many jobs to draw one by one: --since and --until give a closer look."]
    if any(run.schedule.preemptions for run in runs):
        notes.append("Only the last run of a requeued job is drawn, and a suspended job keeps its place.")
    return Chart("The schedule on the nodes", svg, legend, " ".join(notes))


def _label(window: Occurrence) -> str:
    if window.kind is WindowKind.DOWN:
        return _DOWN.label
    return f"{'standing ' * (window.kind is WindowKind.STANDING)}reservation {window.name}".strip()


def _marks(windows: Sequence[Occurrence]) -> dict[str, Key]:
    """By label. One-off reservations come first, and any beyond the marks that there are share the last."""
    ordered = sorted(windows, key=lambda window: window.kind is WindowKind.STANDING)
    labels = list(dict.fromkeys(_label(each) for each in ordered if each.kind is not WindowKind.DOWN))
    marks = {label: Key(label, *mark) for label, mark in zip(labels, _MARKS, strict=False)}
    if len(labels) > len(_MARKS):
        rest = labels[len(_MARKS) - 1 :]
        marks |= dict.fromkeys(rest, Key(listed(rest, 3), *_MARKS[-1]))
    return marks | ({_DOWN.label: _DOWN} if any(each.kind is WindowKind.DOWN for each in windows) else {})


def _draw_jobs(axes: Axes, layout: Layout, colouring: Colouring, height: float) -> None:
    boxes, colours = [], []
    for outcome, own in layout.job_boxes():
        boxes += own
        colours += [colouring.key_of(outcome).colour] * len(own)
        label = canvas.shortened(short_id(outcome.job.id), 16)
        box = max(own, key=lambda each: each.bottom - each.top, default=None)
        if box and _has_room(layout, box, height, _CHARACTER * (len(label) + 1), _LINE):
            middle = canvas.days((box.start + box.end) / 2), (box.top + box.bottom) / 2
            axes.text(*middle, label, ha="center", va="center", color=canvas.INK, in_layout=False)
    edges = [
        0.5 if _has_room(layout, box, height, _SLIVER, _SLIVER) else 0 for box in boxes
    ]  # a white edge would swallow a sliver
    axes.add_collection(_polygons(boxes, facecolors=colours, edgecolors="white", linewidths=edges))


def _has_room(layout: Layout, box: Box, height: float, inches_across: float, inches_down: float) -> bool:
    across = (box.end - box.start) / (layout.span.end - layout.span.begin) * canvas.FULL_WIDTH
    return across > inches_across and (box.bottom - box.top) / layout.procs * height > inches_down


def _draw_map(axes: Axes, layout: Layout) -> None:
    edges, shares = layout.busy_shares(_BANDS, _BINS)
    span = layout.span
    times = [canvas.days(span.begin + (span.end - span.begin) * n / _BINS) for n in range(_BINS + 1)]
    colours = LinearSegmentedColormap.from_list("busy", ["white", canvas.BLUE], 32)
    axes.pcolormesh(times, edges, shares, cmap=colours, vmin=0, vmax=1, rasterized=True)


def _hatch(axes: Axes, boxes: Sequence[Box], key: Key) -> None:
    """This leaves the colours of the jobs beneath in sight."""
    outline = Path.make_compound_path(*_polygons(boxes).get_paths())
    # In SVG, a translucent fill would make the hatching just as faint.
    patch = PathPatch(outline, fill=False, edgecolor=key.colour, linewidth=0.8, hatch=3 * key.marker)
    patch.set_rasterized(len(boxes) > _MOST_VECTOR_BOXES)
    axes.add_artist(patch)


def _tint(axes: Axes, boxes: Sequence[Box], key: Key) -> None:
    """Hatching would be lost in the grain of a map."""
    axes.add_collection(_polygons(boxes, facecolors=[to_rgba(key.colour, 0.55)], linewidths=0))


def _polygons(boxes: Sequence[Box], **style: Any) -> PolyCollection:
    corners = [
        [(canvas.days(time), row) for time, row in ((start, top), (end, top), (end, bottom), (start, bottom))]
        for start, end, top, bottom in boxes
    ]
    return PolyCollection(corners, rasterized=len(boxes) > _MOST_VECTOR_BOXES, **style)


def _name_nodes(axes: Axes, layout: Layout) -> None:
    nodes, tops = layout.schedule.nodes, layout.tops
    # At even heights, which on a cluster of unequal nodes are not even steps through the list.
    rows = (layout.procs * (2 * n + 1) // (2 * _NODES_NAMED) for n in range(_NODES_NAMED))
    named = sorted({bisect_right(tops, row) - 1 for row in rows})
    if len(nodes) <= 2 * _NODES_NAMED and len({node.procs for node in nodes}) == 1:
        named = list(range(len(nodes)))  # or a finding might name a node that the chart does not
        axes.tick_params(axis="y", labelsize=7 if len(nodes) > _NODES_NAMED else None)
    axes.set_yticks(
        [(tops[n] + tops[n + 1]) / 2 for n in named], [canvas.shortened(nodes[n].name, 16) for n in named]
    )
    axes.set_ylim(layout.procs, 0)
    if len(nodes) <= _NODES_NAMED:
        for top in tops[1:-1]:
            axes.axhline(top, color=canvas.SLATE, linewidth=0.4)
