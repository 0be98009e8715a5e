"""A report in words, for the command and the app, and as JSON."""

from collections.abc import Mapping
from dataclasses import asdict
from pathlib import Path

from rltui.formatting import counted
from rltui.watch.analysis import Report
from rltui.watch.findings import Finding, Paragraph


def finding_paragraphs(finding: Finding, sources: Mapping[str, str]) -> list[Paragraph]:
    code = "".join(sources.get(finding.file, "").split("\n")[finding.line - 1 : finding.line])
    heading = f"{Path(finding.file).name}:{finding.line}: {finding.severity}: {finding.code}"
    return [
        Paragraph(""),
        Paragraph(heading, "bad" if finding.severity == "bug" else "warning"),
        Paragraph(code.strip(), "accent", 4),
        Paragraph(finding.message, "plain", 2),
    ]


def verdict_paragraphs(report: Report) -> list[Paragraph]:
    """The traceback, if there is one; or else that there is no bug, if there is none."""
    if crash := report.record.crash:
        lines = [Paragraph(line.strip(), indent=len(line) - len(line.lstrip())) for line in crash.split("\n")]
        return [Paragraph(""), Paragraph("The script crashed.", "bad"), *lines]
    if report.has_bug:
        return []
    return [Paragraph(""), Paragraph("No bug was found in what was checked.", "good")]


def report_paragraphs(report: Report) -> list[Paragraph]:
    record = report.record
    table = f", table {' and '.join(report.tables)}" if report.tables else ""
    steps = f"{'' if record.finished else 'the first '}{counted(len(record.steps), 'step')}"
    paragraphs = [Paragraph(report.summary, "bold"), Paragraph(f"{record.env.name}{table}, {steps}", "dim")]
    paragraphs += verdict_paragraphs(report)
    for finding in report.findings:
        paragraphs += finding_paragraphs(finding, record.sources)
    paragraphs += [Paragraph(""), Paragraph(f"Checked: {'; '.join(report.checked)}.", "dim")]
    unchecked = [*report.unchecked, "whether the settings suit the problem"]
    return [*paragraphs, Paragraph(f"Not checked: {'; '.join(unchecked)}.", "dim")]


def report_fields(report: Report) -> dict[str, object]:
    record = report.record
    return {
        "env": record.env.name or None,
        "table": next(iter(report.tables), None),
        "tables": report.tables,
        "algorithm": report.algorithm,
        "alpha": report.alpha,
        "gamma": report.gamma,
        "epsilon": report.epsilon and round(report.epsilon[1], 3),
        "findings": [asdict(finding) for finding in report.findings],
        "steps": len(record.steps),
        "episodes": len(report.episodes.ends),
        "finished": record.finished,
        "crash": record.crash or None,
        "checked": report.checked,
        "unchecked": report.unchecked,
    }
