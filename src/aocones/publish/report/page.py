"""Self-contained HTML pages. Templates escape all text, and the page may load nothing from anywhere."""

import base64
import hashlib
import re
from collections.abc import Iterable, Sequence
from functools import cache
from importlib.resources import files

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup, escape

from aocones.core.version import VERSION
from aocones.publish.pictures.chart import NO_FIGURE_HEIGHT, Band, Chart, Point
from aocones.publish.report import wording


def render(template: str, **values: object) -> bytes:
    """The page that one of our templates gives for these values."""
    style, script = (_own_file(f"report.{kind}") for kind in ("css", "js"))
    # The page runs this script and no other, even if a user's text were to get into it unescaped.
    digest = base64.b64encode(hashlib.sha256(script.encode()).digest()).decode()
    page = (
        _templates().get_template(template).render(version=VERSION, style=style, script=script, digest=digest, **values)
    )
    return page.encode(errors="backslashreplace")


@cache
def _templates() -> Environment:
    templates = Environment(
        loader=PackageLoader("aocones.publish.report"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        # Optimising a template takes longer than it saves.
        optimized=False,
    )
    templates.filters |= {"number": wording.number, "counted": wording.counted, "with_settings": _with_settings}
    templates.filters |= {"line_path": _line_path, "band_path": _band_path}
    templates.globals |= {"wording": wording, "no_figure_place": f"{1 - NO_FIGURE_HEIGHT:.0%}"}
    return templates


def _own_file(name: str) -> Markup:
    return Markup((files("aocones.publish.report") / "templates" / name).read_text(encoding="utf-8"))


def _with_settings(message: str) -> Markup:
    """A message, with the settings that it names in backquotes shown as code."""
    return Markup(re.sub(r"`([a-z_]+)`", r"<code>\1</code>", str(escape(message))))


def _line_path(points: Sequence[Point], chart: Chart) -> str:
    """An SVG path on a square of 1,000, which breaks at each point that has no figure."""
    runs: list[list[tuple[float, float]]] = [[]]
    for point in points:
        if point.y is None:
            runs.append([])
        else:
            runs[-1].append((point.x, point.y))
    return "".join(_path(run, chart) for run in runs if len(run) > 1)


def _band_path(band: Band, chart: Chart) -> str:
    """As `_line_path`, round a band."""
    return _path([*zip(band.x, band.high, strict=True), *zip(band.x[::-1], band.low[::-1], strict=True)], chart) + "Z"


def _path(corners: Iterable[tuple[float, float]], chart: Chart) -> str:
    shares = ((chart.x_axis.share(x), 1 - chart.y_axis.share(y)) for x, y in corners)
    return "M" + " ".join(f"{1000 * x:.0f} {1000 * y:.0f}" for x, y in shares)
