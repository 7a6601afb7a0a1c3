"""Workers, the work that waits for them, and attempts that wait for a person."""

from collections import defaultdict

from django.db.models import Count, Q
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render

from verifier.engine.result import Outcome
from verifier.models import Chore, Job, Refusal, Run, Worker
from verifier.pages.frame import page
from verifier.pages.paging import window
from verifier.queries import VerdictFilter

RUNS_SHOWN = 50
CHORES_SHOWN = 10


@page
def queue_page(request: HttpRequest) -> HttpResponse:
    workers = list(Worker.objects.live().order_by("started_at"))
    held = dict(Job.objects.exclude(claim="").values_list("claimed_by").annotate(Count("id")))
    refusals = defaultdict(list)
    for worker, problem in Refusal.objects.values_list("worker", "problem").distinct():
        refusals[worker].append(problem)
    waiting = Run.objects.filter(id__in=Job.objects.values("run")).annotate(
        left=Count("jobs"), running=Count("jobs", filter=~Q(jobs__claim=""))
    )
    paused = VerdictFilter({"outcome": Outcome.PAUSED}).qs
    context = {
        "workers": [(worker, held.get(worker.id, 0), refusals[worker.id]) for worker in workers],
        "runs": waiting.select_related("participant", "version__campaign").order_by("created_at")[
            :RUNS_SHOWN
        ],
        "jobs": Job.objects.count(),
        "chores": Chore.objects.order_by("-created_at")[:CHORES_SHOWN],
        "window": window(request, paused, newest_first=True),
    }
    return render(request, "pages/queue.html", context)


@page
def chore_page(request: HttpRequest, id: str) -> HttpResponse:
    """Follows a freeze, regrade or replay."""
    chore = get_object_or_404(Chore, id=id)
    if chore.state == Chore.State.DONE and chore.kind == "replay":
        return redirect("verdict", chore.arguments["verdict"])
    busy = chore.state in (Chore.State.WAITING, Chore.State.RUNNING)
    unattended = busy and not Worker.objects.live().filter(in_place=False).exists()
    context = {"chore": chore, "busy": busy, "unattended": unattended}
    return render(request, "pages/chore.html", context)
