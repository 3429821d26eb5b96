"""A real server and its worker are killed in the middle of a write, and started again."""

import html
import re
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from tests.support import simulated_responses as simulated
from tests.support.live_server import ROOT, wait_until

AUDIT_LOG_SQL = (
    'INSERT INTO "core_auditlogentry"'  # an operation's last statement before it commits
)
JOB_DONE_SQL = "UPDATE \"core_job\".*('done'|DONE)"
ITEM_COUNT = 2500  # enough for a job
BANK = "item,text,answer,difficulty_logits\n" + "".join(
    f"Q{n},What is {n} + 1? Work it out in your head and write it down.,{n + 1},{n % 60 / 10 - 3}\n"
    for n in range(ITEM_COUNT)
)


class CrashHarness:
    def __init__(self, site):
        self.site, self._pattern_path = site, site.directory / "freeze"
        self._start_server()
        self.owner = self._server.create_owner_client()

    def _start_server(self):
        path = f"{ROOT}:{ROOT / 'tests/support/freezing'}"
        self._server = self.site.start_server(PYTHONPATH=path, FREEZE=str(self._pattern_path))

    def crash_at_statement(self, statement, *actions):
        """Run `actions` concurrently, kill the server at `statement`, restart, return futures."""
        self.set_breakpoint(statement)
        with ThreadPoolExecutor() as executor:
            futures = [executor.submit(action) for action in actions]
            self.kill_at_breakpoint()
        self.restart_server()
        return futures

    def set_breakpoint(self, statement):
        temporary_path = self._pattern_path.with_suffix(".new")
        temporary_path.write_text(statement)
        temporary_path.rename(self._pattern_path)

    def kill_at_breakpoint(self):
        wait_until(lambda: not self._pattern_path.exists())
        self._server.kill_group()

    def restart_server(self):
        self._start_server()
        self.owner.url = self._server.url

    def resume_jobs(self):
        """Expire all heartbeats, to skip the 30 s timeout before a job is reclaimed."""
        self.site.run_python("Job.objects.update(heartbeat='2000-01-01 00:00Z')")

    def list_resources(self, collection, query=""):
        return self.owner.get(f"/api/{collection}/?page_size=1000&{query}").json

    def create_resource(self, collection, **body):
        return self.owner.post_json(f"/api/{collection}/", body).json

    def create_small_bank(self):
        bank = self.create_resource("banks", name="Sums")["id"]
        rows = "\n".join(BANK.splitlines()[:61])
        assert self.owner.upload_file(
            f"/api/banks/{bank}/import/", "file", "a.csv", rows.encode()
        ).json
        return bank

    def count_log_entries(self, text):
        return html.unescape(self.owner.get("/log/").text).count(text)


@pytest.fixture
def harness(site):
    return CrashHarness(site)


def test_acknowledged_returns_survive_crash_and_retry_is_idempotent(harness):
    owner = harness.owner
    design = harness.create_resource(
        "designs", bank=harness.create_small_bank(), mean=0, sd=5, length=20
    )
    (booklet,) = harness.create_resource("booklets", design=design["id"])
    class_id = harness.create_resource("classes", name="7B")["id"]
    people = [{"name": f"Pupil {n}"} for n in range(400)]
    pupils = [
        row["id"] for row in harness.create_resource("pupils", school_class=class_id, pupils=people)
    ]
    sitting = harness.create_resource("sittings", school_class=class_id, booklet=booklet["id"])[
        "id"
    ]
    scores, acknowledged = {pupil: pupil % 19 + 1 for pupil in pupils}, set()

    def enter_scores(pupil_ids):
        for pupil in pupil_ids:
            url = f"/sittings/{sitting}/returns/{pupil}/save/"
            assert owner.post(url, {"revision": 0, "score": scores[pupil]}).status == 200
            acknowledged.add(pupil)
            if pupil == pupils[30]:
                harness.set_breakpoint(AUDIT_LOG_SQL)

    def get_saved_scores():
        rows = harness.list_resources("returns")["results"]
        assert {row["revision"] for row in rows} == {1}
        return {row["pupil"]: row["score"] for row in rows}

    harness.set_breakpoint("no statement yet")
    with ThreadPoolExecutor() as executor:
        teachers = [executor.submit(enter_scores, pupils[first::3]) for first in range(3)]
        harness.kill_at_breakpoint()
    assert all(isinstance(teacher.exception(), OSError) for teacher in teachers)
    harness.restart_server()
    entered = get_saved_scores()
    assert {pupil: scores[pupil] for pupil in acknowledged}.items() <= entered.items()
    assert (
        10 < len(entered) <= len(acknowledged) + 2
    )  # the other two may have lost only the response

    rows = [{"pupil": pupil, "score": score} for pupil, score in scores.items()]
    harness.crash_at_statement(
        AUDIT_LOG_SQL, lambda: harness.create_resource("returns", sitting=sitting, returns=rows)
    )
    assert get_saved_scores() == entered
    harness.create_resource("returns", sitting=sitting, returns=rows)
    assert get_saved_scores() == scores


def test_import_is_atomic_and_resumes_once(harness):
    owner = harness.owner
    job = owner.upload_file("/banks/import/", "file", "Sums.csv", BANK.encode()).url
    preview = wait_until(lambda: (page := owner.get(job)).url != job and page)
    roles = re.findall(r'<option value="(\w+)" selected', preview.text)
    choices = {"confirm": "", "name": "Sums"} | {f"column{n}": role for n, role in enumerate(roles)}
    (confirmed,) = harness.crash_at_statement(
        AUDIT_LOG_SQL, lambda: owner.post(preview.url, choices)
    )
    assert harness.list_resources("banks")["count"] == harness.list_resources("items")["count"] == 0
    harness.crash_at_statement(JOB_DONE_SQL, harness.resume_jobs)
    assert harness.list_resources("items")["count"] == ITEM_COUNT
    harness.resume_jobs()
    job = confirmed.result().path
    wait_until(lambda: owner.get(job).path == preview.path)
    assert (harness.list_resources("banks")["count"], harness.list_resources("items")["count"]) == (
        1,
        ITEM_COUNT,
    )
    assert harness.count_log_entries("Imported Sums.csv") == 1


def test_calibration_resumes_and_adoption_is_atomic(harness):
    owner, bank, rng = harness.owner, harness.create_small_bank(), np.random.default_rng(1)
    scores = simulated.draw_scores(rng, rng.normal(0, 1, 300), np.arange(20, 40) / 10 - 3)
    rows = [["person", *(f"Q{n}" for n in range(20, 40))], *([n, *s] for n, s in enumerate(scores))]
    data = "\n".join(",".join(map(str, row)) for row in rows).encode()

    def start_calibration():
        return owner.upload_file("/api/calibrations/", "responses", "a.csv", data, bank=bank).json

    (started,) = harness.crash_at_statement(
        "INSERT INTO \"itembank_runfile\".*'xlsx'", start_calibration
    )
    run = f"/api/calibrations/{started.result()['id']}/"
    assert owner.get(run).json["state"] == "working"
    harness.resume_jobs()
    wait_until(lambda: owner.get(run).json["state"] == "ready")
    assert owner.get(f"{run}workbook/").status == 200

    before = harness.list_resources("items")
    harness.crash_at_statement(AUDIT_LOG_SQL, lambda: owner.post_json(f"{run}adopt/", {}))
    assert (harness.list_resources("items"), owner.get(run).json["state"]) == (before, "ready")
    assert owner.post_json(f"{run}adopt/", {}).json["state"] == "adopted"
    assert [row["provenance"] for row in harness.list_resources("items")["results"]].count(
        "calibrated"
    ) == 20
