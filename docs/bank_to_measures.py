"""From a bank to measures through the API. It needs `pip install requests`.

BTD_URL=http://127.0.0.1:8000 BTD_TOKEN=btd_… python bank_to_measures.py
"""

import os
from pathlib import Path

import requests

API = os.environ["BTD_URL"] + "/api/"
session = requests.Session()
session.headers["Authorization"] = "Bearer " + os.environ["BTD_TOKEN"]


def call(method, route, **options):
    reply = session.request(method, API + route, timeout=120, **options)
    if not reply.ok:
        raise SystemExit(f"{route}: {reply.status_code} {reply.text}")
    return reply


def post(route, **body):
    return call("POST", route, json=body).json()


# A bank of 121 sums with made-up difficulties. Any file that the import page reads will do.
rows = [f"Q{n},What is {n} + {n * n}?,{n + n * n},{n / 2 - 30}" for n in range(121)]
table = "\n".join(["item,text,answer,difficulty_brytes", *rows])
bank = post("banks/", name="Sums, by script")
call("POST", f"banks/{bank['id']}/import/", files={"file": ("sums.csv", table)})

# A self-tailored booklet for a class at 0 ± 9 brytes: 24 items a pupil give an SEM of 2.3.
design = post("designs/", bank=bank["id"], title="Autumn sums", mean=0, sd=9, sem=2.3, segment=24)
(booklet,) = post("booklets/", design=design["id"])
Path("booklet.pdf").write_bytes(call("GET", f"booklets/{booklet['id']}/booklet/").content)

# Three pupils sit it.
school_class = post("classes/", name="7B")
pupils = post("pupils/", school_class=school_class["id"], pupils=[{"code": c} for c in "ABC"])
sitting = post("sittings/", school_class=school_class["id"], booklet=booklet["id"])
triples = [(1, 24, 9), (15, 38, 12), (30, 53, 17)]
returns = [
    {"pupil": pupil["id"], "easiest": easiest, "hardest": hardest, "score": score}
    for pupil, (easiest, hardest, score) in zip(pupils, triples, strict=True)
]
post("returns/", sitting=sitting["id"], returns=returns)

codes = {pupil["id"]: pupil["code"] for pupil in pupils}
for one in call("GET", "measures/", params={"sitting": sitting["id"]}).json()["results"]:
    print(f"{codes[one['pupil']]}: {one['measure']:.1f} ± {one['sem']:.1f} {one['unit']}s")
