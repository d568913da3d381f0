"""Change between visits, for every eye of a results folder."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from aocones.core.types import Array, Progress
from aocones.io.counted import picture_of
from aocones.io.records import Record
from aocones.io.results import CHANGES, Results
from aocones.io.tables import encode_numbers, encode_table
from aocones.report.change import change_pictures
from aocones.report.page import Panel, Picture, thumbnail
from aocones.study.following import Follower
from aocones.study.rows import Row
from aocones.visits.change import Change, Verdict
from aocones.visits.rate import rate_per_year
from aocones.visits.register import Visit
from aocones.visits.repeatability import OURS, Repeatability

_MOST_PANELS = 40
_DAYS_A_YEAR = 365.25
_IN_SUMMARY = (
    "verdict",
    "density_change_percent",
    "change_low_percent",
    "change_high_percent",
    "rate_percent_per_year",
)


@dataclass
class Changes:
    rows: list[Row] = field(default_factory=list)
    by_stem: dict[str, Row] = field(default_factory=dict)
    """What the summary adds to a later image's row."""
    panels: list[Panel] = field(default_factory=list)
    repeatability: Repeatability = OURS


def compare_records(
    results: Results, records: Sequence[Record], as_pair: bool, percent: float | None, progress: Progress
) -> Changes:
    """Writes each pair's cones and pictures. `as_pair` takes the records in their order, and reads no columns."""
    follower = Follower(results, records, as_pair)
    changes = Changes(
        repeatability=Repeatability(percent, "given") if percent else follower.own_repeatability() or OURS
    )
    for done, eye in enumerate(follower.eyes, 1):
        followed, unmatched = follower.follow(eye) if eye and eye[0].time < eye[-1].time else ({}, {})
        for first, later in followed.items():
            later = [
                (at, replace(change, repeatability=changes.repeatability))
                for at, change in later
                if at.time > first.time
            ]
            years = [(at.day - first.day).days / _DAYS_A_YEAR for at, _ in later if at.day and first.day]
            rate = rate_per_year([change for _, change in later], years) if years else None
            for number, (moment, change) in enumerate(later):
                before, after = records[first.row], records[moment.row]
                row = _about(before, after) | {"years": years[number] if years else None} | _figures(change)
                if rate and number == len(later) - 1:
                    row |= {
                        "rate_percent_per_year": rate.value,
                        "rate_low": rate.low,
                        "rate_high": rate.high,
                        "rate_visits": rate.visits,
                    }
                _add(changes, after, row | _write_files(results, before, after, change))
        for moment, reason in unmatched.items():
            about = _about(records[0] if as_pair else None, records[moment.row])
            _add(changes, records[moment.row], about | {"verdict": "not_registered", "message": reason})
        progress("Comparing eyes", done, len(follower.eyes))
    results.write_or_drop(CHANGES, encode_table(changes.rows) if changes.rows else None)
    shown = sorted(
        (row for row in changes.rows if "map_file" in row), key=lambda row: row["verdict"] == Verdict.NO_CHANGE
    )
    changes.panels = [_panel(results.folder, row) for row in shown[:_MOST_PANELS]]
    return changes


def _add(changes: Changes, after: Record, row: Row) -> None:
    changes.rows.append(row)
    changes.by_stem[after.stem] = {
        "compared_with": row["before"],
        **{name: row[name] for name in _IN_SUMMARY if name in row},
    }


def _about(before: Record | None, after: Record) -> Row:
    named: Row = {
        name: after.entry.columns[name] for name in ("subject", "eye", "visit", "date") if name in after.entry.columns
    }
    return {"before": before.entry.label if before else None, "after": after.entry.label, **named}


def _figures(change: Change) -> Row:
    (low, high), area, warp = change.change_interval_percent, change.area_mm2, change.registration.warp
    return {
        "verdict": change.verdict,
        "density_change_percent": change.density_change_percent,
        "change_low_percent": low,
        "change_high_percent": high,
        "density_before_per_mm2": change.count_before / area if area else None,
        "density_after_per_mm2": change.count_after / area if area else None,
        "area_mm2": area,
        "seen_at_both": len(change.seen_at_both),
        "only_before": len(change.only_before),
        "only_after": len(change.only_after),
        "paired_fraction": change.paired_fraction,
        "newly_ungradable_fraction": change.newly_ungradable,
        "rotation_deg": warp.rotation_degrees,
        "magnification": warp.magnification,
        "match_evidence_sd": change.registration.evidence,
        "repeatability": change.repeatability.source,
        "message": change.doubt,
    }


def _write_files(results: Results, before: Record, after: Record, change: Change) -> Row:
    def pixels(record: Record, visit: Visit) -> Array:
        return picture_of(results.folder, record, None) if visit.pixels is None else visit.pixels

    lists = {"both": change.seen_at_both, "only_before": change.only_before, "only_after": change.only_after}
    table = b"".join(encode_numbers(xy).replace(b"\n", f",{seen}\n".encode()) for seen, xy in lists.items())
    files = {"cones": b"x,y,seen\n" + table} | change_pictures(
        change, pixels(before, change.before), pixels(after, change.after)
    )
    names = {kind: f"changes/{after.stem}-{kind}.{'csv' if kind == 'cones' else 'png'}" for kind in files}
    results.write_all({names[kind]: content for kind, content in files.items()})
    return {f"{kind}_file": name for kind, name in names.items()}


def _panel(folder: Path, row: Row) -> Panel:
    links = [str(row[f"{kind}_file"]) for kind in ("before", "after", "map")]
    pictures = [
        Picture(caption, thumbnail(folder / link, 720), link=link)
        for caption, link in zip(("Before", "After", "Change"), links, strict=True)
    ]
    return Panel(f"{row['before']} → {row['after']}", row, pictures)
