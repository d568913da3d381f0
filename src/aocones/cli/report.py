from aocones.cli import options
from aocones.cli.console import results_folder, say


def report(folder: options.ResultsFolder, controls: options.Controls = None) -> None:
    """Write a results folder's tables and report again, without counting again."""
    from aocones.io.records import read_outcomes
    from aocones.study.publish import REPORT, publish

    outcomes = read_outcomes(folder)
    with results_folder(folder, "report", {}) as results:
        publish(outcomes, results, controls or results.noted("controls"))
    say(f"Report: {folder / REPORT}")
