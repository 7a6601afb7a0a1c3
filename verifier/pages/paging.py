"""Pages of a long list by row id, so that the last page costs no more than the first."""

from dataclasses import dataclass

from django.db.models import QuerySet
from django.http import HttpRequest

from verifier.engine.result import Outcome
from verifier.models import Standing, Verdict
from verifier.pages.frame import number_in

PAGE_SIZE = 50


@dataclass(frozen=True)
class Window:
    rows: list[tuple[Standing, str]]  # each with its verdict's reason
    before: int | None  # what to ask for to get the page before this one, if there is one
    after: int | None


def window(request: HttpRequest, standings: QuerySet[Standing], *, newest_first: bool) -> Window:
    """The page that the request's `before` or `after` names."""
    before, after = number_in(request, "before"), number_in(request, "after")
    backwards = before is not None
    descending = newest_first != backwards
    edge = before if backwards else after
    if edge is not None:
        standings = standings.filter(id__lt=edge) if descending else standings.filter(id__gt=edge)
    # Ids first: with the joins in it, this query would no longer walk one index in order.
    ids = list(
        standings.order_by("-id" if descending else "id").values_list("id", flat=True)[
            : PAGE_SIZE + 1
        ]
    )
    more = len(ids) > PAGE_SIZE
    rows = list(
        Standing.objects.filter(id__in=ids[:PAGE_SIZE])
        .select_related("participant", "version__campaign", "verdict")
        .defer("verdict__record", "verdict__envelope", "verdict__provenance", "version__changes")
        .order_by("-id" if newest_first else "id")
    )
    if not rows:
        return Window([], None, None)
    earlier, later = (more, True) if backwards else (after is not None, more)
    return Window(
        _with_reasons(rows), rows[0].id if earlier else None, rows[-1].id if later else None
    )


def _with_reasons(rows: list[Standing]) -> list[tuple[Standing, str]]:
    """The stored reason is the one for clients. Staff's names the hidden case that failed."""
    unpassed = Verdict.objects.filter(
        id__in=[r.verdict_id for r in rows if r.outcome != Outcome.PASS]
    )
    told = {verdict.id: verdict.result.reason for verdict in unpassed.only("record").iterator(10)}
    return [
        (row, told.get(row.verdict.id, row.verdict.reason) if row.verdict else "") for row in rows
    ]
