"""A report in words, for the command and the app, and as JSON."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import asdict

from rltui.check.findings import Finding, Paragraph
from rltui.check.record import locate, place_text
from rltui.check.report import Report, Verdict
from rltui.check.scratch.folder import FileChanges, Protection
from rltui.formatting import counted

FILES_SHOWN = 8
_LIMITS = {
    Protection.LANDLOCK: "On this system, a program that the script starts cannot write to your files.",
    Protection.PYTHON: "On this system, a program that the script starts can still change your files.",
}


def finding_paragraphs(finding: Finding, sources: Mapping[str, str]) -> list[Paragraph]:
    code = "".join(sources.get(finding.file, "").split("\n")[finding.line - 1 : finding.line])
    heading = f"{place_text(sources, finding.file, finding.line)}: {finding.severity}: {finding.code}"
    return [
        Paragraph(""),
        Paragraph(heading, "bad" if finding.severity == "bug" else "warning"),
        Paragraph(code.strip(), "accent", 4),
        Paragraph(finding.message, "plain", 2),
    ]


def verdict_paragraphs(report: Report) -> list[Paragraph]:
    """The traceback, if there is one, and the verdict, unless the bugs speak for themselves."""
    paragraphs = []
    if crash := report.record.crash:
        paragraphs += [Paragraph(""), Paragraph("It crashed.", "bad")]
        paragraphs += [
            Paragraph(line.strip(), indent=len(line) - len(line.lstrip())) for line in crash.split("\n")
        ]
    if report.verdict == Verdict.PASS:
        paragraphs += [Paragraph(""), Paragraph("No bug was found in what was checked.", "good")]
    if report.verdict == Verdict.CANNOT_TELL:
        paragraphs += [
            Paragraph(""),
            Paragraph("rltui cannot tell whether it is right. It did not judge:", "warning"),
        ]
        paragraphs += [Paragraph(f"{doubt}.", indent=2) for doubt in report.doubts]
    return paragraphs


def findings_paragraphs(
    findings: Sequence[Finding], sources: Mapping[str, str], is_unfolded: Callable[[Finding], bool]
) -> list[Paragraph]:
    """Each bug in full. The other findings fold into one line, unless they are unfolded."""
    shown = [finding for finding in findings if finding.severity == "bug" or is_unfolded(finding)]
    paragraphs = [part for finding in shown for part in finding_paragraphs(finding, sources)]
    if folded := [finding.code for finding in findings if finding not in shown]:
        codes = ", ".join(dict.fromkeys(folded))
        paragraphs += [Paragraph(""), Paragraph(f"{counted(len(folded), 'harmless note')}: {codes}.", "dim")]
    return paragraphs


def report_paragraphs(report: Report, with_notes: bool = True) -> list[Paragraph]:
    record = report.record
    if not len(record.steps):
        heading = Paragraph(
            f"{record.path}: {report.title if record.envs else 'no step was recorded'}", "bold"
        )
        return [heading, *verdict_paragraphs(report), *file_paragraphs(record.files)]
    table = f", table {' and '.join(report.tables)}" if report.tables else ""
    steps = f"{'' if record.finished else 'the first '}{counted(len(record.steps), 'step')}"
    paragraphs = [
        Paragraph(f"{record.path}: {report.summary}", "bold"),
        Paragraph(f"{record.env.name}{table}, {steps}. {report.cut_short}".removesuffix(". "), "dim"),
        Paragraph(report.outcome),
        *verdict_paragraphs(report),
    ]
    paragraphs += findings_paragraphs(report.findings, record.sources, lambda _: with_notes)
    if report.findings and not with_notes:
        notes = ", and --notes the notes" if report.findings[-1].severity == "note" else ""
        more = f"`rltui check --explain {report.findings[0].code}` shows an example{notes}."
        paragraphs += [Paragraph(more, "dim")] if notes else [Paragraph(""), Paragraph(more, "dim")]
    listed_doubts = report.verdict == Verdict.CANNOT_TELL
    unchecked = [*([] if listed_doubts else report.doubts), *report.left_out]
    lists = (("Checked", report.checked), ("Not checked", unchecked))
    return [
        *paragraphs,
        Paragraph(""),
        *(Paragraph(f"{heading}: {'; '.join(items)}.", "dim") for heading, items in lists if items),
        *file_paragraphs(record.files),
    ]


def file_paragraphs(files: FileChanges) -> list[Paragraph]:
    """Which files the script would have changed."""
    done = [
        f"{verb} {_some(names)}"
        for verb, names in (("wrote", files.written), ("deleted", files.deleted))
        if names
    ]
    sentences = []
    if done:
        sentences.append(f"The script {' and '.join(done)}, but only in a scratch folder.")
        sentences.append("Yours are as they were; --keep-files lets it change them.")
    if files.protection in _LIMITS:
        sentences.append(_LIMITS[files.protection])
    return [Paragraph(""), Paragraph(" ".join(sentences), "dim")] if sentences else []


def _some(names: Sequence[str]) -> str:
    more = f" and {len(names) - FILES_SHOWN:,} more" if len(names) > FILES_SHOWN else ""
    return ", ".join(names[:FILES_SHOWN]) + more


def report_fields(report: Report) -> dict[str, object]:
    record = report.record
    return {
        "file": record.path,
        "verdict": report.verdict,
        "env": record.env.name or None,
        "table": next(iter(report.tables), None),
        "tables": report.tables,
        "algorithm": report.algorithm,
        "alpha": report.alpha,
        "gamma": report.gamma,
        "epsilon": report.epsilon and round(report.epsilon[1], 3),
        **report.settings,
        "learning": report.learning.fields(),
        "outcome": report.outcome,
        "findings": [_finding_fields(finding, record.sources) for finding in report.findings],
        "steps": len(record.steps),
        "episodes": len(report.episodes.ends),
        "finished": record.finished,
        "cut_short": report.cut_short or None,
        "crash": record.crash or None,
        "checked": report.checked,
        "unchecked": [*report.doubts, *report.unchecked],
        "files": record.files._asdict(),
    }


def _finding_fields(finding: Finding, sources: Mapping[str, str]) -> dict[str, object]:
    cell, line = locate(sources, finding.file, finding.line)
    return asdict(finding) | {"cell": cell, "line": line}
