"""`aerobust gate`."""

from pathlib import Path

from pipeline.report.gates import Gate, outcomes
from pipeline.stages.workspace import section, settings
from pipeline.store.errors import InputError, printable
from pipeline.store.results import read_results

REPORTS = Path("reports")


def all_gates_pass() -> bool:
    gates = {name: settings(Gate, "gates", name) for name in section("gates")}
    if not gates:
        raise InputError("gates: is empty in params.yaml, so there is nothing to pass")
    if not (REPORTS / "results.parquet").is_file():
        raise InputError("there are no results yet: run `dvc repro` or `dvc pull`")
    judged = outcomes(gates, read_results(REPORTS))
    for name, passes, reason in judged:
        print(printable(f"{'pass' if passes else 'FAIL'}  {name}: {reason}"))
    return all(outcome.passes for outcome in judged)
