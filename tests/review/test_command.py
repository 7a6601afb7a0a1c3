from tests.tasks import RIGHT, write_files, write_task


def test_review_open_says_what_it_sent_and_what_it_left_out(cacb, tmp_path):
    assert "no campaign" in cacb("review", "open", "sums", status=2).stderr
    cacb("freeze", "sums", write_task(tmp_path / "task"))
    work = write_files(tmp_path / "work", {"calc.py": RIGHT})
    cacb("submit", "sums", work, "--task", "add", "--participant", "zebra", "--declared")

    without = cacb("review", "open", "sums", "--reviews", 3)
    assert without.stdout == "Review of sums is open: 0 samples, 3 reviews each.\n"
    assert "1 passing attempt left out" in without.stderr
    opened = cacb("review", "open", "sums", "--allow-declared")
    assert opened.stdout == "Review of sums is open: 1 sample, 3 reviews each.\n"
    section = cacb.json("report", "sums", "--format", "json")["review"]
    assert (section["allow_declared"], section["samples"]["waiting"]) == (True, 1)
