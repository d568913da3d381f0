"""The Bland-Altman plot."""

from aocones.evaluation.agreement import BlandAltman
from aocones.publish.pictures.figures import new_figure, open_frame, to_png


def draw_bland_altman(pairs: BlandAltman, title: str) -> bytes:
    """Plot each image's difference against its mean, with the bias and limits, as a PNG at print resolution."""
    figure = new_figure(6.4, 4.2)
    axes = figure.subplots()
    axes.scatter((pairs.manual + pairs.detected) / 2, pairs.differences, s=14, alpha=0.6, linewidths=0)
    lines = {"Bias": pairs.bias}
    if pairs.limits:
        lines |= {"+1.96 SD": pairs.bias + pairs.limits, "−1.96 SD": pairs.bias - pairs.limits}
    for name, level in lines.items():
        axes.axhline(level, color="0.25", linewidth=1, linestyle="-" if name == "Bias" else "--")
        value = f"{level:,.{0 if abs(level) >= 100 else 1}f}".replace("-", "−")
        axes.text(1.01, level, f"{name}: {value}", transform=axes.get_yaxis_transform(), va="center", size=8)
    axes.set_xlabel(f"Mean of detected and manual ({pairs.unit})")
    axes.set_ylabel(f"Detected − manual ({pairs.unit})")
    axes.set_title(title, parse_math=False)
    open_frame(axes)
    return to_png(figure, dpi=300)
