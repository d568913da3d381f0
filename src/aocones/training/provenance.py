"""What a card says about the data behind its model."""

from collections.abc import Sequence

from aocones.detection.card import DataSource, Labels
from aocones.training.data import Item


def describe_data(items: Sequence[Item], unmarked: Labels, simulated_images: int = 0) -> list[DataSource]:
    """One source per distinct `source`, `credit` and `terms` in the manifest, then our simulator."""
    groups: dict[tuple[str, str, str, Labels], list[Item]] = {}
    for item in items:
        name, credit, terms = (item.entry.columns.get(key) or "not given" for key in ("source", "credit", "terms"))
        labels: Labels = unmarked if item.marks is None else "simulated" if name == "simulated" else "manual"
        groups.setdefault((name, credit, terms, labels), []).append(item)
    sources = [
        DataSource(
            name=name,
            credit=credit,
            terms=terms,
            labels=labels,
            images=len(members),
            subjects=sorted({item.entry.subject for item in members} - {""}),
        )
        for (name, credit, terms, labels), members in groups.items()
    ]
    own = DataSource(
        name="aocones simulator",
        credit="aocones",
        terms="BSD-3-Clause",
        labels="simulated",
        images=simulated_images,
    )
    return [*sources, own] if simulated_images else sources
