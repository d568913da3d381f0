"""An image of a study, with what its manifest says of it."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path

from aocones.core.scale import Scale
from aocones.formats.images.planes import Plane


@dataclass(frozen=True)
class Entry:
    """One image, and what is known about it before it is opened."""

    image: Path
    label: str
    """Its name in tables."""
    points: Path | None = None
    paired: Path | None = None
    """The same pixels in the other modality. The two are counted as one, and in training it labels this image."""
    scale: Scale | None = None
    axial_length_mm: float | None = None
    columns: Mapping[str, str] = field(default_factory=dict)
    """The manifest's other columns, as text."""
    layers: tuple[Path, ...] = ()
    """The files of a montage that is kept as layers of one size. `image` then only names it."""
    plane: Plane = field(default_factory=Plane)
    path_in_input: str = ""
    """Its path from the input folder's own name down, or from the manifest. Empty for a file that was named itself."""

    def absolute(self) -> Entry:
        """The entry with paths that do not depend on the working folder."""
        points, paired = (path and path.absolute() for path in (self.points, self.paired))
        layers = tuple(path.absolute() for path in self.layers)
        return replace(self, image=self.image.absolute(), points=points, paired=paired, layers=layers)

    @property
    def files(self) -> tuple[Path, ...]:
        """The files that hold its pixels."""
        return self.layers or (self.image,)

    @property
    def subject(self) -> str:
        """The subject as the manifest spells it; empty if it names none."""
        return self.columns.get("subject", "")

    @property
    def who(self) -> dict[str, str]:
        """The subject, eye, visit and date, as far as the manifest gives them."""
        return {name: self.columns[name] for name in ("subject", "eye", "visit", "date") if name in self.columns}

    @property
    def person(self) -> str:
        """Its subject in lower case, so that two spellings are one person; empty if it has none."""
        return self.subject.casefold()
