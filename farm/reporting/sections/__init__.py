"""What each kind of finding says and shows. A module here registers its kinds with `present`."""

import pkgutil
from functools import singledispatch
from importlib import import_module

from farm.corpus.labels import counted
from farm.reporting.items import Part, Section, Table
from farm.reporting.methods import closing, opening
from farm.reporting.notes import notes
from farm.results.result import Finding, Result

LEAKY = (
    "LEAKY: the settings were chosen with the test speakers, as in the thesis, so the figures are "
    "too high. The default protocol gives figures for new speakers."
)


@singledispatch
def present(finding: Finding, result: Result) -> Part:
    raise TypeError(f"No module of {__name__} presents {type(finding).__name__}.")


def content_of(result: Result) -> Part:
    """The parts of all the findings, in their order."""
    for module in pkgutil.iter_modules(__path__):
        import_module(f"{__name__}.{module.name}")
    parts = [Part(alarms=[LEAKY] * result.leaky, notes=notes(result), methods=opening(result))]
    parts += [present(finding, result) for finding in result.findings]
    if len(left_out := result.corpus.left_out):
        text = f"{counted(len(left_out), 'row')} of the manifest; left_out.csv lists them all."
        shown = Table("Rows left out", left_out[["row", "path", "reason"]].head(50))
        parts.append(Part(sections=[Section("Left out", text, [shown])]))
    return Part.joined([*parts, Part(methods=closing(result))])
