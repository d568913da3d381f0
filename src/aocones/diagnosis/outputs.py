"""The tables and the report of a validation."""

from collections.abc import Iterable, Sequence

from aocones.diagnosis.card import RESEARCH_ONLY, ClassifierCard
from aocones.diagnosis.cases import Case
from aocones.diagnosis.cohort import Cohort
from aocones.diagnosis.validate import Validation
from aocones.formats.layout import REPORT
from aocones.formats.tables.writing import Row, encode_table
from aocones.manifest.entry import Entry
from aocones.publish.report.page import render
from aocones.results.writer import ResultsWriter


def write_validations(
    writer: ResultsWriter,
    validations: Sequence[Validation],
    cohort: Cohort,
    cases: Sequence[Case],
    protocol: str,
    card: ClassifierCard | None = None,
) -> None:
    """Write the scores, each image's answer and the report. `cases` include those left out of `cohort`."""
    simulated = is_simulated(case.entry for case in cases)
    answers: list[Row] = [
        {"classifier": each.name, "image": case.entry.label, "subject": case.entry.subject}
        | {"class": cohort.classes[label], "predicted": cohort.classes[logits.argmax()], **_caveats(simulated)}
        for each in validations
        for case, label, logits in zip(cohort.cases, cohort.labels, each.logits, strict=True)
    ]
    writer.write("scores.csv", encode_table(score_rows(validations, simulated)))
    writer.write("left-out-answers.csv", encode_table(answers))
    sizes = {
        name: (len(set(cohort.subjects[cohort.labels == at])), int((cohort.labels == at).sum()))
        for at, name in enumerate(cohort.classes)
    }
    values = {"validations": validations, "sizes": sizes, "protocol": protocol, "simulated": simulated, "card": card}
    left_out = [case for case in cases if case.problem]
    writer.write(
        REPORT,
        render("diagnosis.html", title=writer.folder.resolve().name, left_out=left_out, use=RESEARCH_ONLY, **values),
    )


def score_rows(validations: Sequence[Validation], simulated: bool) -> list[Row]:
    """A row for each score of each classifier, by image and by eye."""
    rows: list[Row] = []
    for each in validations:
        for level, real in each.real.items():
            for name, own in real.by_name.items():
                control = each.shuffled[level].by_name.get(name)
                row: Row = {"classifier": each.name, "level": level, "score": name}
                row |= {"value": own.value, "low": own.low, "high": own.high, "sd_between_trials": own.sd}
                rows.append(row | {"shuffled": control.value if control else None, **_caveats(simulated)})
    return rows


def is_simulated(entries: Iterable[Entry]) -> bool:
    """Whether the manifest says that any image is simulated."""
    return any(entry.columns.get("source") == "simulated" for entry in entries)


def _caveats(simulated: bool) -> dict[str, str]:
    return {"data": "simulated" if simulated else "real", "use": RESEARCH_ONLY}
