"""Many images in, one folder out: a public function for each command.

A function takes its command's options as keywords, refuses wrong ones before it writes, and returns a frozen result. It
never prints. An input that fails is reported in that result, and does not stop the others.
"""

__all__ = [
    "compare",
    "count",
    "demo",
    "evaluation",
    "export",
    "map",
    "metrics",
    "outputs",
    "report",
    "results",
    "run",
    "settings",
    "simulate",
    "stitch",
]
