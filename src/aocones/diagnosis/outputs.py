"""The tables and the report of a validation."""

from collections.abc import Sequence

from aocones.diagnosis.card import RESEARCH_ONLY, Card
from aocones.diagnosis.cases import Case
from aocones.diagnosis.cohort import Cohort
from aocones.diagnosis.validate import Validation
from aocones.io.results import Results
from aocones.io.tables import Cell, encode_table
from aocones.report.page import render

REPORT = "report.html"


def write_validations(
    results: Results,
    validations: Sequence[Validation],
    cohort: Cohort,
    cases: Sequence[Case],
    protocol: str,
    card: Card | None = None,
) -> None:
    """`cases` include those left out of `cohort`."""
    simulated = any(case.entry.columns.get("source") == "simulated" for case in cases)
    marks: dict[str, Cell] = {"data": "simulated" if simulated else "real", "use": RESEARCH_ONLY}
    scores: list[dict[str, Cell]] = []
    answers: list[dict[str, Cell]] = []
    for each in validations:
        for level, real in each.real.items():
            for name, own in real.by_name.items():
                control = each.shuffled[level].by_name.get(name)
                figures = {"value": own.value, "low": own.low, "high": own.high, "sd_between_trials": own.sd}
                scores.append(
                    {
                        "classifier": each.name,
                        "level": level,
                        "score": name,
                        **figures,
                        "shuffled": control.value if control else None,
                        **marks,
                    }
                )
        for case, label, logits in zip(cohort.cases, cohort.labels, each.logits, strict=True):
            about = {"classifier": each.name, "image": case.entry.label, "subject": case.entry.subject}
            answers.append(
                {**about, "class": cohort.classes[label], "predicted": cohort.classes[logits.argmax()], **marks}
            )
    results.write("scores.csv", encode_table(scores))
    results.write("left-out-answers.csv", encode_table(answers))
    sizes = {
        name: (len(set(cohort.subjects[cohort.labels == at])), int((cohort.labels == at).sum()))
        for at, name in enumerate(cohort.classes)
    }
    values = {"validations": validations, "sizes": sizes, "protocol": protocol, "simulated": simulated, "card": card}
    left_out = [case for case in cases if case.problem]
    results.write(
        REPORT,
        render("diagnosis.html", title=results.folder.resolve().name, left_out=left_out, use=RESEARCH_ONLY, **values),
    )
