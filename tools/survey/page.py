"""The survey's tables, in Markdown."""

import platform
import re
from dataclasses import dataclass
from importlib.metadata import version

from libraries import Library

from report import Failure, Field, RunResult


@dataclass
class LibraryResult:
    library: Library
    profile: str  # its keys
    results: list[RunResult]  # one for each of its runs

    def group_by_fault(self) -> list[list[Failure]]:
        """Groups failures by fault, or if it is unknown, by rule and by mode or case."""
        failures = [failure for result in self.results for failure in result.failures]
        merged: dict[object, list[Failure]] = {}
        for key, group in group_by_cause(failures).items():
            first = group[0]
            values = [field.decimal for field in first.nonzero_inputs.values()]
            case = (first.rule, first.actual.decimal, *values)
            merged.setdefault(key if first.fault else (key[:2], case), []).extend(group)
        return list(merged.values())


def group_by_cause(failures: list[Failure]) -> dict[tuple[object, ...], list[Failure]]:
    groups: dict[tuple[object, ...], list[Failure]] = {}
    for failure in failures:
        keys = failure.keys
        cause = failure.fault.split(" ")[0] or (failure.rule, keys.get("scale"), keys.get("in"))
        is_nvfp4 = keys.get("format") == "nvfp4"
        groups.setdefault((failure.operation, is_nvfp4, cause), []).append(failure)
    return groups


def format_table(headings: list[str], rows: list[list[str]]) -> str:
    lines = [" | ".join(cell.replace("|", r"\|") for cell in row) for row in (headings, *rows)]
    return "\n".join(
        [f"| {lines[0]} |", "|---" * len(headings) + "|", *(f"| {line} |" for line in lines[1:])]
    )


def format_verdict(results: list[RunResult]) -> str:
    if not results:
        return "Not tested"
    return "Passes" if all(result.passed for result in results) else "**Fails**"


def format_field(field: Field) -> str:
    return f"`{field.hex}` ({field.decimal})"


def format_case(failure: Failure) -> str:
    keys = failure.keys
    shown_keys = ("type", "format", "in", "out", *(["round", "overflow"] if "type" in keys else []))
    tokens = [keys[key] for key in shown_keys if key in keys]
    if keys.get("scale", "floor") != "floor":
        tokens.append(keys["scale"])
    nonzero = failure.nonzero_inputs
    lane_count = max(nonzero, default=0) + 1
    if lane_count <= 4:
        values = ", ".join(field.decimal for field in failure.inputs[:lane_count])
    elif len(nonzero) > 4:
        values = " ".join(f"`{field.hex}`" for field in failure.inputs)
    else:
        values = ", ".join(f"{field.decimal} in lane {lane}" for lane, field in nonzero.items())
    text = f"{' '.join(tokens)}: " + (f"[{values}]" if "block" in keys else values)
    if failure.operation == "dequantize" and failure.scale:
        text += f", scale `{failure.scale.hex}`"
    if failure.tensor_scale:
        text += f", tensor scale {failure.tensor_scale.decimal}"
    return text


def build_fault_row(failures: list[Failure]) -> list[str]:
    """The example is the first with the fewest lanes."""
    example = min(failures, key=lambda failure: len(failure.nonzero_inputs))
    cause = f"`{example.fault}`: {example.statement}"
    if not example.fault:
        cause = f"No known cause; violates the rule `{example.rule}`"
    location = "scale " if example.lane is None else ""
    if example.lane is not None and "block" in example.keys:
        location = f"lane {example.lane}: "
    subjects = {failure.keys.get("format") or failure.keys["type"]: None for failure in failures}
    inputs = {failure.keys["in"]: None for failure in failures if "in" in failure.keys}
    scope = f"{example.operation} {' '.join(subjects)}" + (
        f" from {' '.join(inputs)}" if inputs else ""
    )
    return [
        cause,
        scope,
        format_case(example),
        location + format_field(example.actual),
        format_field(example.expected),
    ]


def build_summary_row(entry: LibraryResult) -> list[str]:
    library, results = entry.library, entry.results
    anchor = re.sub(r"[^\w-]", "", library.title.lower().replace(" ", "-"))
    return [
        f"[{library.title}](#{anchor})",
        library.version,
        format_verdict(results[: len(library.core_runs)]),
        format_verdict(results[len(library.core_runs) :]),
        f"{sum(result.checked_count for result in results):,}",
        f"{sum(result.failed_count for result in results):,}",
    ]


def format_details(entry: LibraryResult) -> list[str]:
    library = entry.library
    runs = [
        [
            f"`{options}`" if options else "The default",
            format_verdict([result]),
            f"{result.checked_count:,}",
            f"{result.failed_count:,}",
        ]
        for options, result in zip(library.runs, entry.results, strict=True)
    ]
    parts = [
        f"### {library.title}",
        f"`--profile {library.profile}` is `{entry.profile}`.",
        format_table(["Run", "Verdict", "Checked", "Failed"], runs),
    ]
    if faults := entry.group_by_fault():
        headings = ["Fault", "Sections", "Smallest case", "Actual", "Expected"]
        parts.append(format_table(headings, [build_fault_row(failures) for failures in faults]))
    return parts


def render_results(entries: list[LibraryResult], unavailable: list[str]) -> str:
    headings = [
        "Library",
        "Version",
        "Required and recommended",
        "Other modes, NVFP4",
        "Cases checked",
        "Cases failed",
    ]
    environment_text = (
        f"Measured on {platform.machine()} CPUs with Python {platform.python_version()}, "
        f"NumPy {version('numpy')} and torch {version('torch')}."
    )
    parts = [
        format_table(headings, [build_summary_row(entry) for entry in entries]),
        environment_text,
    ]
    if unavailable:
        parts.append(
            f"Not run, since the prerequisite in parentheses is missing: {', '.join(unavailable)}."
        )
    return "\n\n".join(parts + [part for entry in entries for part in format_details(entry)])
