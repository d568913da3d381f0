"""Self-contained HTML pages. Templates escape all text, and the page may load nothing from anywhere."""

import base64
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np
from jinja2 import Environment, PackageLoader

from aocones.core.version import VERSION
from aocones.formats.pictures import encode_jpeg, read_picture


@dataclass(frozen=True)
class Picture:
    """A picture that a page holds within itself."""

    caption: str
    content: bytes
    kind: str = "image/jpeg"
    link: str = ""
    """To the full-size file, from the page's folder."""

    @property
    def uri(self) -> str:
        """The picture as the source of an `img` element."""
        return f"data:{self.kind};base64,{base64.b64encode(self.content).decode()}"


def thumbnail(path: Path, side: int = 520) -> bytes:
    """Empty if the picture has been deleted."""
    if (picture := read_picture(path, colour=True)) is None:
        return b""
    size = np.maximum(np.rint(np.array(picture.shape[1::-1]) * min(1, side / max(picture.shape))), 1).astype(int)
    return encode_jpeg(cv2.resize(picture, size.tolist(), interpolation=cv2.INTER_AREA), 80)


def render(template: str, **values: object) -> bytes:
    """The page that one of our templates gives for these values."""
    templates = Environment(
        loader=PackageLoader("aocones.publish.report"), autoescape=True, trim_blocks=True, lstrip_blocks=True
    )
    templates.filters["shown"] = lambda value, spec="": (
        "" if value is None else format(value, spec).replace("-", "−" if spec else "-")
    )
    return templates.get_template(template).render(version=VERSION, **values).encode(errors="backslashreplace")
