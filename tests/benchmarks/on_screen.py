"""200 pupils answer on screen while 10 teachers enter returns, against a real `btd serve`.

    python -m pytest -s tests/benchmarks/on_screen.py
    .ci/postgres python -m pytest -s tests/benchmarks/on_screen.py

There is no think time, and one answer in ten is sent twice concurrently. The teachers enter returns
in the sittings that the pupils are taking, and poll the progress page.
"""

import json
import random
import re
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from urllib.parse import urlencode

import numpy as np

from tests.support.live_server import PASSWORD, HttpClient

TEACHERS, ON_SCREEN, ON_PAPER = 10, 20, 10  # the last two in each teacher's class
HTMX = {"HX-Request": "true"}
CREATE_SCHOOL = f"""
import json
from datetime import date
from design.services.booklets import issue_booklet
from design.planning.matching import assign_items
from design.planning.plans import build_plan
from design.planning.target import Target
from itembank.services.item_pool import get_pool
from itembank.records import ItemRecord, Kind
from itembank.services.item_store import store_records
from scoring.services.classes import create_class
from scoring.formats.people import Person
from scoring.onscreen.administration import ScreenTestSettings, open_test
from scoring.services.sittings import create_sitting

school = Workspace.objects.create(name="School")
users = [
    User.objects.create_user(f"t{{n}}", password="{PASSWORD}", workspace=school)
    for n in range({TEACHERS})
]
bank = school.banks.create(name="Sums")
records = [
    ItemRecord(f"Q{{n}}", Kind.NUMBER, f"Add one to {{n}}.", answers=(str(n + 1),),
               topic=f"T{{n % 5}}", difficulty=(n - 1000) / 150)
    for n in range(2000)
]
store_records(bank, records, users[0], "Sums")
plan, pool = build_plan(Target(0, 2), length=60, segment=24), get_pool(bank)
item_ids = pool.ids[assign_items(plan.difficulties, pool.difficulties)].tolist()
booklet, classes = issue_booklet(bank, item_ids, plan, "Sums", users[0]), []
for n, user in enumerate(users):
    people = [Person(f"Pupil {{index}}") for index in range({ON_SCREEN + ON_PAPER})]
    sitting = create_sitting(create_class(user, f"Class {{n}}", people), booklet, date.today())
    test = open_test(user, sitting, ScreenTestSettings(adaptive=n % 2 == 0))
    classes.append([sitting.pk, list(test.attempts.order_by("pk").values_list("pupil", "code"))])
print(json.dumps(classes))
"""
PRINT_RETURNS = """
import json
print(json.dumps({
    row.pupil_id: [row.revision, row.score, len(row.observation.attempted_positions),
                   dict(zip(row.observation.attempted_positions, row.answers or []))]
    for row in Return.objects.all()
}))
"""


def send_request(client, path, fields=None, headers=None):
    response = client.get(path, fields and urlencode(fields, doseq=True).encode(), headers)
    assert response.status == 200, f"{response.status} at {path}"
    return response


def simulate_pupil(url, code, seed, latencies):
    """Take the test. Return the expected revision, score, length and answers by position."""
    rng, client, sent, score = random.Random(seed), HttpClient(url), {}, 0
    ability = rng.gauss(0, 1.5)
    send_request(client, "/go/")
    attempt_url = send_request(client, "/go/", {"code": code}).url
    page = send_request(client, attempt_url, {"action": "begin"}, HTMX).text
    if "looks easy" in page:
        page = send_request(client, f"{attempt_url}?q={rng.randint(10, 35)}").text
    while questions := re.findall(r'name="q" value="(\d+)".*?Add one to (\d+)', page, re.S):
        fields = {"action": "answer", "q": [label for label, _n in questions]}
        for label, n in questions:
            assert label not in sent, "an answer was lost"
            is_correct = rng.random() < 1 / (1 + np.exp((int(n) - 1000) / 150 - ability))
            sent[label] = fields[f"answer-{label}"] = str(int(n) + 1) if is_correct else ""
            score += is_correct
        if not any(sent[label] for label in fields["q"]):
            fields["action"] = "cross"
        with ThreadPoolExecutor(1) as executor:
            duplicate = rng.random() < 0.1 and executor.submit(
                send_request, client, attempt_url, fields, HTMX
            )
            start_time = time.monotonic()
            page = send_request(client, attempt_url, fields, HTMX).text
            latencies.append(time.monotonic() - start_time)
            assert not duplicate or "notice" not in duplicate.result().text
        assert "notice" not in page
    assert "All done" in send_request(client, attempt_url, {"action": "finish"}, HTMX).text
    return [1, score, len(sent), sent]


def enter_returns(teacher, sitting, pupils, is_running):
    """Correct the return of each of `pupils` repeatedly, while `is_running()` is true."""
    round_count = 0
    while not round_count or is_running():
        for pupil in pupils:
            cells = {
                "easiest": 5,
                "hardest": 28,
                "score": round_count % 25,
                "revision": round_count,
            }
            assert teacher.post(f"/sittings/{sitting}/returns/{pupil}/save/", cells).status == 200
        send_request(teacher, f"/sittings/{sitting}/screen/", headers=HTMX)
        round_count += 1
    return {str(pupil): [round_count, (round_count - 1) % 25, 24, {}] for pupil in pupils}


def get_cpu_seconds(server):
    ticks = Path(f"/proc/{server.process.pid}/stat").read_text().rpartition(")")[2].split()
    return (int(ticks[11]) + int(ticks[12])) / 100


def test_sequential_answer_latency(site):
    server = site.start_server()
    classes = json.loads(site.run_python(CREATE_SCHOOL))
    for kind, (_sitting, attempts) in zip(("adaptive", "self-tailored"), classes, strict=False):
        simulate_pupil(server.url, attempts[0][1], 0, [])
        latencies, start_cpu_seconds = [], get_cpu_seconds(server)
        expected = [
            simulate_pupil(server.url, code, pupil, latencies) for pupil, code in attempts[1:11]
        ]
        cpu_per_answer = (get_cpu_seconds(server) - start_cpu_seconds) / len(latencies)
        assert json.loads(site.run_python(PRINT_RETURNS))[str(attempts[1][0])] == expected[0]
        print(
            f"\n{kind}: median latency {np.median(latencies) * 1000:.0f} ms. Server CPU per "
            f"answer, with joining, duplicates and submission: {cpu_per_answer * 1000:.1f} ms."
        )


def test_concurrent_load_loses_no_answer(site):
    server = site.start_server()
    classes = json.loads(site.run_python(CREATE_SCHOOL))
    teachers = [HttpClient(server.url) for _class in classes]
    for n, teacher in enumerate(teachers):
        teacher.sign_in(f"t{n}")
    latencies, start_time, cpu_seconds = [], time.monotonic(), get_cpu_seconds(server)
    with ThreadPoolExecutor(TEACHERS * (ON_SCREEN + 1)) as executor:
        pupils = {
            str(pupil): executor.submit(simulate_pupil, server.url, code, pupil, latencies)
            for _sitting, attempts in classes
            for pupil, code in attempts[:ON_SCREEN]
        }

        def is_running():
            return not all(future.done() for future in pupils.values())

        entry_futures = [
            executor.submit(enter_returns, teacher, sitting, dict(attempts[ON_SCREEN:]), is_running)
            for teacher, (sitting, attempts) in zip(teachers, classes, strict=True)
        ]
    seconds, cpu_seconds = time.monotonic() - start_time, get_cpu_seconds(server) - cpu_seconds
    entered = {pupil: row for future in entry_futures for pupil, row in future.result().items()}
    assert json.loads(site.run_python(PRINT_RETURNS)) == entered | {
        pupil: future.result() for pupil, future in pupils.items()
    }
    assert "ERROR" not in server.output
    print(
        f"\n{len(latencies)} answers and {sum(row[0] for row in entered.values())} typed returns "
        f"in {seconds:.0f} s; server CPU {cpu_seconds:.0f} s. Answer latency: "
        f"{np.median(latencies):.2f} s (median), {max(latencies):.1f} s at most."
    )
