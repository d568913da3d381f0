"""The places that a comparison follows: those that are asked for now, over those that its folder has kept."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from aocones.core.errors import InputError, SettingsError
from aocones.manifest.entry import Entry
from aocones.manifest.pairs import find_dark_fields, find_partners
from aocones.manifest.timeline import is_pair, timelines
from aocones.results.pixels import counted_image
from aocones.results.records import read_record
from aocones.results.run import read_run
from aocones.results.settings import CompareSettings, MapSettings, windows_of
from aocones.study.drawn_regions import read_drawn_regions


@dataclass(frozen=True)
class CompareChoices:
    """What a caller asked for. `regions` is None if no files were named."""

    repeatability: float | None
    sampling: MapSettings
    regions: Sequence[Path] | None

    def settings(self, entries: Sequence[Entry], stems: Sequence[str], folder: Path) -> CompareSettings:
        """For these images, whose records have these `stems`, in a results `folder` that need not exist."""
        earlier, first = read_run(folder), _only_first_image(entries)
        kept = earlier.comparison or CompareSettings()
        sampling, fovea_stem = kept.sampling, kept.fovea_stem
        if changed := {name: getattr(self.sampling, name) for name in self.sampling.model_fields_set}:
            sampling = (sampling or windows_of(earlier.sampling)).model_copy(update=changed)
        if self.sampling.fovea:
            if first is None:
                raise SettingsError(
                    "`fovea` is a place in one image, and the first visits have several; give fovea_x and fovea_y in "
                    "the manifest instead"
                )
            fovea_stem = stems[first]
        drawn = kept.drawn if self.regions is None else read_drawn_regions(self.regions, entries, stems, first)
        return CompareSettings(repeatability=self.repeatability, sampling=sampling, fovea_stem=fovea_stem, drawn=drawn)

    def for_new_count(
        self, entries: Sequence[Entry], stems: Sequence[str], folder: Path
    ) -> tuple[CompareSettings, tuple[str, ...]]:
        """As `settings`, but a kept place goes if its image is not counted again as it was. A note then says so."""
        settings, by_stem = self.settings(entries, stems, folder), dict(zip(stems, entries, strict=True))

        def has_changed(stem: str) -> bool:
            with suppress(InputError):
                record = read_record(folder, stem)
                is_same_file = stem in by_stem and by_stem[stem].image.resolve() == record.entry.image.resolve()
                return not is_same_file or counted_image(folder, record) is None
            return True

        notes = []
        if self.regions is None and (gone := sorted(filter(has_changed, {each.stem for each in settings.drawn}))):
            settings = settings.model_copy(
                update={"drawn": tuple(each for each in settings.drawn if each.stem not in gone)}
            )
            notes += [f"The regions drawn on {stem} are dropped, since it has changed or is left out." for stem in gone]
        if not self.sampling.fovea and settings.fovea_stem and has_changed(settings.fovea_stem):
            notes.append(
                f"The `fovea` given for {settings.fovea_stem} is dropped, since it has changed or is left out."
            )
            settings = settings.model_copy(update={"fovea_stem": None, "sampling": windows_of(settings.sampling)})
        return settings, tuple(notes)


def _only_first_image(entries: Sequence[Entry]) -> int | None:
    """The row of the first image, if there is one eye and it has one in each modality, which share their pixels."""
    rows = [entry.columns for entry in entries]
    if len(rows) <= 2 and not any(row.get("subject") for row in rows) and (len(rows) < 2 or is_pair(rows)):
        return 0 if rows else None
    firsts = [moment.row for eye in timelines(rows) for moment in eye if moment.time == eye[0].time]
    partners = find_partners(entries)
    partner = partners[firsts[0]].row if firsts[0] in partners else None
    return firsts[0] if set(firsts) <= {firsts[0], partner, *find_dark_fields(entries)} else None
