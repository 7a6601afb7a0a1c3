"""What reaches a reviewer, byte by byte, and what staff can do when masking is not enough."""

import json
import re

from django.utils import timezone

from review.gate import open_review
from review.models import Sample
from review.summary import for_report
from tests.cast import patch_to
from tests.review.studio import CAMPAIGN, NEXT, STAFF_PAGE, Studio, review_form
from tests.tasks import RIGHT
from verifier.submissions import submit
from verifier.verdicts import verdict_json

SIGNED_WORK = {
    "calc.py": (
        '"""Written by Night Owl (Claude Sonnet 4.5, Anthropic) in /home/ottoline/work."""\n'
        "# Co-Authored-By: Quillon Bot <quillon@mail.example>\n"
        "NIGHT_OWL_VERSION = 'gpt-4o via OpenAI Codex'  # ask wren@post.example\n"
        "class NightOwlHelper: strixAluco = 'STRIX.ALUCO', 'better than PlumeFinch'\n" + RIGHT
    ),
    "night_owl/Strix-Aluco_notes.md": "night.owl, with GitHub Copilot and Gemini\n",
    "claude_helper.py": "one = 1\n",
    "NightOwl.bin": b"\0\xff night owl",
    "CLAUDE.md": "secret-agent-notes\n",
    ".aider.chat.history.md": "secret-agent-notes\n",
    ".cursor/rules/style.mdc": "secret-agent-notes\n",
}
PLANTED = [
    *["nightowl", "strixaluco", "plumefinch", "claude", "sonnet", "anthropic", "ottoline"],
    *["quillon", "coauthored", "gpt4o", "openai", "codex", "wrenpost", "copilot", "gemini"],
    *["aider", "cursor", "secretagentnotes", "secrettranscript", "sumscampaign"],
    *["morepy", "add2022", "sha256", "secretopinion", "secondreviewer", "secretrebuttal"],
]


def test_no_planted_name_is_in_any_byte_sent_to_a_reviewer(studio, first, second, staff):
    verdict = studio.attempt(
        "night-owl", SIGNED_WORK, aliases=["strix aluco"], transcript=b"secret-transcript"
    )
    studio.attempt("plume-finch", {"calc.py": "def add(a, b): ..."})
    open_review(CAMPAIGN)
    token = second.review(summary="secret-opinion")
    number = studio.sample_of(verdict).reviews.get().pk
    staff.submit_form(f"{STAFF_PAGE}samples/{token}/{number}/rebut/", {"text": "secret-rebuttal"})

    page = f"/review/samples/{token}/"
    responses = [
        first.get("/review/"),
        first.submit_form("/review/next/", follow=True),
        first.post(NEXT),
        first.post(NEXT, {"model": "tiny"}),
        first.submit_form(f"{page}draft/", review_form()),
        first.submit_form(page, {"summary": "Incomplete"}),
        first.send(token, comments=[{"path": "calc.py", "quote": "nothing", "text": "x"}]),
        first.submit_form(f"{page}skip/", follow=True),
        first.get(page),
        first.submit_form("/review/unskip/", follow=True),
        first.submit_form(page, review_form("reject"), follow=True),
        first.send(token),
        first.send(token, model="tiny"),
    ]
    assert "+    return a + b" in responses[2].json()["files"][-1]["diff"]
    assert b"MASKED_VERSION" in responses[1].content
    sent = "\n".join(f"{r.serialize_headers().decode()}{r.content.decode()}" for r in responses)
    # The random CSRF tokens could spell a short name by chance.
    sent = re.sub(r'name="csrfmiddlewaretoken" value="\w+"|\nExpires: .*', "", sent)
    for reading in (sent, re.sub(r"<[^>]*>", "", sent)):
        letters = re.sub(r"[\W_]", "", reading).lower()
        assert [name for name in PLANTED if name in letters] == []
    facts = verdict_json(verdict, staff=True)
    digests = [digest.removeprefix("sha256:")[:12] for digest in facts["digests"].values()]
    today = f"{timezone.now():%Y-%m-%d}"
    secrets = [facts["id"], facts["attempt"], facts["run"], today, *digests]
    assert [secret for secret in secrets if secret in sent] == []
    assert re.search(r'"(participant|run|verdict)"', json.dumps(responses[2].json())) is None


def test_an_alias_given_later_is_masked_before_the_next_reviewer_sees_it(studio, first):
    studio.attempt("night-owl", {"calc.py": RIGHT + "# by Tawny\n"})
    open_review(CAMPAIGN)
    studio.attempt("night-owl", {"calc.py": ""}, aliases=["tawny"])
    assert "+# by MASKED" in first.post(NEXT).json()["files"][0]["diff"]


def test_the_name_in_a_predictions_file_is_masked_under_any_participant(studio, first, tmp_path):
    patch = patch_to(RIGHT + "# by Quillon 7B\n")
    record = {"instance_id": "add", "model_name_or_path": "acme/quillon-7b", "model_patch": patch}
    (path := tmp_path / "predictions.jsonl").write_text(json.dumps(record))
    studio.verify(submit(CAMPAIGN, path, participant="night-owl", declared=True).runs)
    open_review(CAMPAIGN, allow_declared=True)
    assert "+# by MASKED\n" in first.post(NEXT).json()["files"][0]["diff"]


def held(studio):
    verdict = studio.attempt("night-owl", {"calc.py": RIGHT + "# 'night' + 'owl'\n"})
    open_review(CAMPAIGN)
    return f"{STAFF_PAGE}samples/{studio.sample_of(verdict).token}/"


def test_a_held_sample_reaches_no_reviewer_until_staff_mask_the_rest(studio, first, staff):
    preview = held(studio)
    assert (first.take(), first.take(model="tiny")) == (None, None)
    assert for_report(CAMPAIGN, 1)["provisional_reasons"] == ["1 sample is held for staff."]
    assert preview in staff.page(f"{STAFF_PAGE}?show=held")
    assert "“night owl” can still be made out in calc.py." in staff.page(preview)
    typo = staff.submit_form(f"{preview}decide/", {"decision": "mask", "text": "nite"}, follow=True)
    assert "is not in the changed files" in typo.content.decode()
    staff.submit_form(f"{preview}decide/", {"decision": "mask", "text": "night' + 'OWL"})
    assert "+# 'MASKED'\n" in first.post(NEXT).json()["files"][0]["diff"]


def test_staff_can_withhold_a_held_sample_or_release_it_but_withhold_no_other(studio, first, staff):
    decide = held(studio) + "decide/"
    staff.submit_form(decide, {"decision": "withhold"})
    summary = for_report(CAMPAIGN, 1)
    assert (summary["samples"]["withheld"], summary["provisional"]) == (1, False)
    assert first.take() is None
    staff.submit_form(decide, {"decision": "release"})
    staff.submit_form(decide, {"decision": "withhold"})
    # A new participant means that the sample is masked again; the release must outlast that.
    studio.attempt("zebra", {"calc.py": ""})
    assert first.take()


def test_a_sample_whose_files_are_damaged_is_held_and_the_queue_goes_on(
    studio, own_store, first, staff
):
    text = RIGHT + "# one of a kind\n"
    damaged, sound = studio.attempt("night-owl", {"calc.py": text}), studio.attempt("zebra")
    own_store.path_of(own_store.put(text.encode())).unlink()
    open_review(CAMPAIGN, blind_at_most=0)
    assert (first.review(), first.take()) == (studio.sample_of(sound).token, None)
    preview = f"{STAFF_PAGE}samples/{studio.sample_of(damaged).token}/"
    assert "Its files cannot be read." in staff.page(preview)
    staff.submit_form(f"{preview}decide/", {"decision": "release"})
    assert first.take() is None
    own_store.put(text.encode())
    assert "one of a kind" in staff.page(preview)
    assert first.take() == studio.sample_of(damaged).token


def test_the_tasks_notes_and_words_reach_the_reviewer(db, own_store, tmp_path, first):
    studio = Studio(tmp_path)
    studio.freeze(instruction="Move the cursor: add.", files={"review.md": "Mind the sign."})
    studio.attempt(files={"calc.py": RIGHT + "cursor = 'claude'\n"})
    open_review(CAMPAIGN)
    sample = first.post(NEXT).json()
    assert sample["basis"].startswith("Mind the sign.")
    assert "+cursor = 'MASKED'" in sample["files"][0]["diff"]
    assert Sample.objects.get().findings == []
