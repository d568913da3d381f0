"""A manifest whose rows name folders of tiles, checked as a whole before any work is done."""

import os
import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path

from aocones.core.errors import InputError, SettingsError
from aocones.core.scale import RETINAL_UM_PER_PX
from aocones.formats.files import sha256
from aocones.formats.images.planes import Plane
from aocones.formats.suffixes import MANIFEST_SUFFIXES
from aocones.formats.tables.text import is_missing
from aocones.manifest.entry import Entry
from aocones.manifest.inputs import listed_by, tiles_under
from aocones.manifest.locations import known_eye, parse_eye, parse_fovea
from aocones.manifest.modalities import UNNAMED, split_modality
from aocones.manifest.positions import Position, read_positions
from aocones.manifest.reading import ManifestRow, read_manifest_rows
from aocones.manifest.scaling import Scaling
from aocones.manifest.tiles import TileFiles, group_tiles, note_on_positions
from aocones.manifest.timeline import has_times, problems_with_order

_LONGEST_NAME = 40
"""In characters, of up to four bytes each. It leaves room for the rest of a file's name."""
_OF_A_TILE = ("subject", "eye", "modality")
"""The columns that stitching reads. A change to any other needs no new montage."""


@dataclass(frozen=True, eq=False)
class TiledVisit:
    """The tiles of one eye at one visit."""

    name: str
    """Made from the path of their folder. It is safe as a file's name, and no other visit of the study has it."""
    row: Entry
    tiles: Sequence[TileFiles]
    notes: Sequence[str]


@dataclass(frozen=True)
class StudyVisits:
    """What a manifest lists, in its order. An `Entry` is an image or a montage that needs no stitching."""

    listed: Sequence[TiledVisit | Entry]
    can_be_compared: bool


def read_visits(manifest: Path, scaling: Scaling, plane: Plane) -> StudyVisits:
    """`plane` is for the rows that give none. Raises a `SettingsError` that lists every problem, if there is any."""
    if manifest.is_dir() or manifest.suffix.lower() not in MANIFEST_SUFFIXES:
        raise SettingsError(
            f"{manifest} is not a manifest; give a table with a row for each visit, and the columns folder, subject, "
            "eye and date"
        )
    rows = read_manifest_rows(manifest)
    checker = _Checker(scaling, plane, {at: [row.problem] for at, row in enumerate(rows) if row.problem})
    entries = {at: row.entry.absolute() for at, row in enumerate(rows) if row.entry}
    groups: dict[object, dict[int, Entry]] = defaultdict(dict)
    for at, entry in entries.items():
        groups[_shared_by_modalities(entry) or at][at] = entry
    listed = [each for group in groups.values() for each in checker.listed_by(group, manifest.absolute().parent)]
    firsts = {min(group): group[min(group)] for group in groups.values()}
    is_timed = len(firsts) > 1 and has_times([each.columns for each in entries.values()])
    overall = checker.check_order(firsts) if is_timed else checker.check_one_visit_each(firsts)
    if problems := [*checker.described(rows), *(f"{manifest}: {each}" for each in overall)]:
        count = f"{len(problems):,} problem{'s' * (len(problems) > 1)}"
        raise SettingsError("\n  ".join([f"nothing was done, since the manifest has {count}:", *problems]))
    return StudyVisits(_with_distinct_names(listed), is_timed)


@dataclass
class _Checker:
    """Gathers each row's problems, by its number."""

    scaling: Scaling
    plane: Plane
    problems: dict[int, list[str]]
    _homes: dict[tuple[Path, Plane], tuple[int, str]] = field(default_factory=dict)
    """The row that first lists each file, with its label."""

    def listed_by(self, rows: dict[int, Entry], home: Path) -> list[TiledVisit | Entry]:
        """`rows` are one visit's, with a row for each modality at most."""
        tiles, finished, positions, named = list[Entry](), list[Entry](), dict[int, Position](), None
        low, high = RETINAL_UM_PER_PX
        for at, given in rows.items():
            row = replace(given, plane=given.plane.over(self.plane))
            for check in (parse_fovea, lambda columns: parse_eye(columns.get("eye", ""))):
                with self._noting(at):
                    check(row.columns)
            with self._noting(at):
                if not is_missing(text := row.columns.get("positions", "")):
                    positions |= read_positions(named := home / text.replace("\\", "/"))
            with self._noting(at):
                if (scale := self.scaling.scale_of(row)) and not low <= scale.um_per_px <= high:
                    raise InputError(
                        f"{scale.um_per_px:g} µm per pixel is not the scale of a retinal image; check its unit"
                    )
            with self._noting(at):
                own = [_tile_of(row, each, len(rows) > 1) for each in tiles_under(row.image)]
                tiles, finished = tiles + own, finished + (others := [] if own else listed_by(row))
                self._claim(at, row, own + others)
        with self._noting(first := min(rows)):
            if tiles:
                files, row = group_tiles(tiles, positions), rows[first]
                return [TiledVisit(_name_of(row), row, files, note_on_positions(named, files)), *finished]
        return list(finished)

    def check_order(self, rows: dict[int, Entry]) -> list[str]:
        """Returns the problems that are no single row's."""
        own, overall = problems_with_order([each.columns for each in rows.values()])
        with_eye = {each.person for each in rows.values() if not is_missing(each.columns.get("eye", ""))}
        for (at, row), problems in zip(rows.items(), own, strict=True):
            if row.person and row.person in with_eye and is_missing(row.columns.get("eye", "")):
                problems.append(f"it gives no eye, though other rows of {row.subject} do")
            self.problems.setdefault(at, []).extend(problems)
        return overall

    def check_one_visit_each(self, rows: dict[int, Entry]) -> list[str]:
        """Without dates, two folders of one eye would be counted as one occasion."""
        folders = [each for each in rows.values() if each.image.is_dir()]
        eyes = Counter((each.person, known_eye(each.columns.get("eye", ""))) for each in folders)
        if max(eyes.values(), default=0) > 1:
            return ["several folders may be of one eye; give each its subject, eye and date"]
        return []

    def described(self, rows: Sequence[ManifestRow]) -> list[str]:
        """Each problem, after the place of its row."""
        return [f"{rows[at].place}: {each}" for at, own in sorted(self.problems.items()) for each in dict.fromkeys(own)]

    def _claim(self, at: int, row: Entry, images: Sequence[Entry]) -> None:
        """A visit that is listed twice would show no change."""
        for image in images:
            other, label = self._homes.setdefault((image.files[0].resolve(), image.plane), (at, row.label))
            if other != at:
                raise InputError(f"it lists the same images as an earlier row, {label}")

    @contextmanager
    def _noting(self, at: int) -> Iterator[None]:
        try:
            yield
        except (InputError, SettingsError) as error:
            self.problems.setdefault(at, []).append(str(error))


def _shared_by_modalities(row: Entry) -> object:
    """If the row is a folder of one modality, what it has in common with the other folders of its visit."""
    is_stated, (modality, rest) = bool(row.columns.get("modality")), split_modality(row.path_in_input)
    if not (row.image.is_dir() and (is_stated or modality != UNNAMED)):
        return None
    return "" if is_stated else rest, *(text.casefold() for text in (*row.who.values(), row.columns.get("site", "")))


def _tile_of(row: Entry, tile: Entry, is_one_of_several: bool) -> Entry:
    columns = {name: row.columns[name] for name in _OF_A_TILE if not is_missing(row.columns.get(name, ""))}
    if not known_eye(columns.get("eye", "")):
        columns.pop("eye", None)
    label = f"{row.image.name}/{tile.label}" if is_one_of_several else tile.label
    path = f"{row.path_in_input}/{tile.label}"
    return replace(row, image=tile.image, label=label, points=None, paired=None, columns=columns, path_in_input=path)


def _name_of(row: Entry) -> str:
    """A word for a modality is left out, since it would be read as that of each montage."""
    path = row.path_in_input if row.path_in_input != "." else row.image.resolve().name
    while (found := split_modality(path))[0] != UNNAMED:
        path = found[1]
    name = "_".join(re.findall(r"[\w-]+", path)).strip("_-") or "visit"
    return name if len(name) <= _LONGEST_NAME else f"{name[-_LONGEST_NAME:].lstrip('_-')}-{_tag(path)}"


def _with_distinct_names(listed: Sequence[TiledVisit | Entry]) -> list[TiledVisit | Entry]:
    uses = Counter(each.name.casefold() for each in listed if isinstance(each, TiledVisit))
    return [
        replace(each, name=f"{each.name}-{_tag(f'{each.row.label} {each.row.plane}')}")
        if isinstance(each, TiledVisit) and uses[each.name.casefold()] > 1
        else each
        for each in listed
    ]


def _tag(text: str) -> str:
    return sha256(os.fsencode(text))[:8]
