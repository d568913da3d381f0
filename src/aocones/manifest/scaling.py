"""Opening an entry's image with the scale that all its sources agree on."""

from dataclasses import replace
from pathlib import Path, PurePosixPath

from aocones.core.errors import InputError, SettingsError, naming
from aocones.core.image import PixelSource
from aocones.core.scale import Scale, agreed_scale, um_per_degree
from aocones.core.strict import Strict, checking_settings
from aocones.core.types import AnyPath
from aocones.formats.files import as_path, sha256
from aocones.formats.images.layers import LayeredImage
from aocones.formats.images.reading import open_image, own_scale
from aocones.formats.images.stored import Rules
from aocones.manifest.entry import Entry
from aocones.manifest.locations import known_eye
from aocones.manifest.scales import ScaleTable, read_scale_table

_GIVEN = "command line"
"""In tables, the source of a scale that was an option of a command or a keyword of its function."""


def open_entry(entry: Entry, rules: Rules = Rules.ALL_TAGS) -> PixelSource:
    """The entry's image, whether it is one file or layers, with any scale that its metadata gives."""
    if entry.layers:
        return LayeredImage.open(entry.layers, entry.plane, rules)
    return open_image(entry.image, entry.plane, rules)


class ScaleSettings(Strict):
    """What a caller says of the scale."""

    um_per_px: float | None = None
    px_per_degree: float | None = None
    axial_length_mm: float | None = None
    scale_table: Path | None = None
    ignore_metadata_scale: bool = False


class Scaling:
    """The scale options of one run. Wrong ones are refused here, before any image is read."""

    def __init__(
        self,
        um_per_px: float | None = None,
        px_per_degree: float | None = None,
        axial_length: float | None = None,
        scale_table: AnyPath | None = None,
        ignore_metadata_scale: bool = False,
    ) -> None:
        with checking_settings():
            given = self.settings = ScaleSettings(
                um_per_px=um_per_px,
                px_per_degree=px_per_degree,
                axial_length_mm=axial_length,
                scale_table=None if scale_table is None else as_path(scale_table),
                ignore_metadata_scale=ignore_metadata_scale,
            )
        if px_per_degree is not None and axial_length is None:
            raise SettingsError("`px_per_degree` needs `axial_length`: the scale differs from eye to eye")
        if given.axial_length_mm is not None:
            um_per_degree(given.axial_length_mm)
        if sum(option is not None for option in (um_per_px, px_per_degree, scale_table)) > 1:
            raise SettingsError("give only one of `um_per_px`, `px_per_degree` and `scale_table`")
        self._given = None if given.um_per_px is None else Scale(given.um_per_px, _GIVEN)
        if given.px_per_degree is not None and given.axial_length_mm is not None:
            self._given = Scale.from_degrees(given.px_per_degree, given.axial_length_mm, _GIVEN)
        self._table = read_scale_table(given.scale_table) if given.scale_table else ScaleTable([])
        self.identity = sha256(ascii((given, self._table)).encode())
        """Differs between runs that could give an image different scales."""

    def open(self, entry: Entry) -> tuple[PixelSource, Scale | None]:
        """The entry's image, and its scale if any source gives one."""
        image = open_entry(entry, Rules.NO_CALIBRATION if self.settings.ignore_metadata_scale else Rules.ALL_TAGS)
        scale = self.scale_of(entry, None if self.settings.ignore_metadata_scale else own_scale(image))
        return image.with_scale(scale.um_per_px if scale else None), scale

    def scale_of(self, entry: Entry, in_metadata: Scale | None = None) -> Scale | None:
        """The scale of the options, the manifest, the scale table and the image's file, which must agree."""
        given_length = self.settings.axial_length_mm
        with naming(entry.image):
            if entry.axial_length_mm and given_length and abs(entry.axial_length_mm - given_length) > 0.1:
                raise InputError(
                    f"the manifest's axial length, {entry.axial_length_mm:g} mm, is not that of `axial_length`; "
                    "give px_per_degree as a column instead"
                )
            # Folder names within the input count too, for studies filed by subject.
            path = PurePosixPath(entry.path_in_input or entry.image.name)
            paths = [path, path.parent / entry.points.name] if entry.points else [path]
            eye = known_eye(entry.columns.get("eye", ""))
            listed = self._table.lookup(*map(str, paths), subject=entry.subject, eye=eye)
            scale = agreed_scale(self._given, entry.scale, listed)
            try:
                scale = agreed_scale(scale, in_metadata)
            except InputError as error:
                raise InputError(f"{error}; if the metadata is wrong, use `ignore_metadata_scale`") from error
            if scale and not scale.um_per_degree and (length := entry.axial_length_mm or given_length):
                return replace(scale, um_per_degree=um_per_degree(length))
        return scale
