"""What every plot shares."""

import io

from matplotlib import rc_context
from matplotlib.axes import Axes
from matplotlib.figure import Figure


def new_figure(width: float, height: float) -> Figure:
    """A figure of this size in inches, which lays itself out and needs no display."""
    return Figure(figsize=(width, height), layout="constrained")


def open_frame(axes: Axes) -> None:
    """Hide the top and right sides of a plot's frame."""
    axes.spines[["top", "right"]].set_visible(False)


def to_png(figure: Figure, dpi: int = 150) -> bytes:
    """The figure as the bytes of a PNG file."""
    buffer = io.BytesIO()
    figure.savefig(buffer, format="png", dpi=dpi, pil_kwargs={"compress_level": 3})
    return buffer.getvalue()


def to_png_and_svg(figure: Figure, dpi: int = 150) -> tuple[bytes, bytes]:
    """Both files, for which the figure is laid out only once."""
    if layout := figure.get_layout_engine():
        layout.execute(figure)
    figure.set_layout_engine(None)
    return to_png(figure, dpi), to_svg(figure)


def to_svg(figure: Figure) -> bytes:
    """The figure as an SVG file, with text that stays editable and the same bytes each time."""
    buffer = io.BytesIO()
    with rc_context({"svg.fonttype": "none", "svg.hashsalt": "aocones"}):
        figure.savefig(buffer, format="svg", metadata={"Date": None, "Creator": None, "Type": None, "Format": None})
    return buffer.getvalue()
