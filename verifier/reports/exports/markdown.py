"""The report for a pull request, an issue or a job summary."""

import re
from collections.abc import Iterable, Iterator

from verifier.reports import tables
from verifier.reports.report import Report

# Markup of CommonMark and of GitHub, which also makes links of addresses and emoji of :words:.
_MARKUP = re.compile(r"[\\`*_\[\]<>|~&#$!]|:(?=\S)|(?<=www)\.|@(?!\d+$)", re.IGNORECASE)
_LIST_MARKER = re.compile(r"^(\d*)([-+.)])")


def write(report: Report) -> str:
    return "\n\n".join(_blocks(report)) + "\n"


def _blocks(report: Report) -> Iterator[str]:
    yield f"# {_text(tables.heading(report))}"
    yield f"{tables.summary(report)}."
    if report.provisional:
        yield f"> **Provisional.** {_text(' '.join(report.provisional_reasons))}"
    if report.results:
        yield _table(tables.leaderboard(report), "##")
    else:
        yield "No attempts yet."
    if notes := list(tables.notes(report)):
        yield _list(notes)
    for table in tables.details(report):
        yield _table(table, "##")
    if sentences := list(tables.task_sentences(report)):
        yield "## Tasks"
        yield _list(sentences)
    if report.review is not None:
        yield "## Blind review"
        yield _list(tables.review_sentences(report.review))
        for table in tables.review_tables(report.review):
            yield _table(table, "###")
    yield f"Ledger head: `{report.ledger_head}`"


def _table(table: tables.Table, level: str) -> str:
    rule = [":--", *["--:"] * (len(table.headings) - 1)]
    lines = [map(_text, table.headings), rule, *(map(_text, row) for row in table.rows)]
    body = "\n".join(f"| {' | '.join(cells)} |" for cells in lines)
    return f"{level} {_text(table.title)}\n\n{body}"


def _list(sentences: Iterable[str]) -> str:
    return "\n".join("- " + _LIST_MARKER.sub(r"\1\\\2", _text(text)) for text in sentences)


def _text(text: str) -> str:
    return _MARKUP.sub(r"\\\g<0>", tables.one_line(text))
