"""Two schools. The large one has 20,000 items and 200,000 returns, the small one a tenth."""

import shutil
import tempfile
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from datetime import date
from functools import cache

import numpy as np
from django.core.management import call_command
from django.db import connection, transaction
from django.test import Client

from btd_site.api.models import Token
from btd_site.core.files import UserFile
from btd_site.core.jobs import run_next_job
from btd_site.core.models import Job, StoredFile, User, Workspace
from btd_site.demo.bank import BANK_PATH
from design.planning.matching import assign_items
from design.planning.plans import build_plan
from design.planning.stopping import simulate_pupils
from design.planning.target import Target
from design.services.booklets import issue_booklet
from design.services.drafts import create_design
from itembank.formats.registry import read_bank
from itembank.services.calibration_runs import start_example
from itembank.services.item_pool import get_pool
from itembank.services.item_store import store_records
from scoring.analysis.observations import Observation
from scoring.models import Pupil, Return, Sitting
from scoring.onscreen.actions import begin_attempt
from scoring.onscreen.administration import ScreenTestSettings, open_test
from scoring.services.returns import save_returns
from tests.benchmarks.files import get_directory
from tests.benchmarks.measuring import call_in_subprocess

SMALL, LARGE = 1, 10
ITEMS, CLASSES, YEAR_GROUP = 2000, 64, 500  # for each step of scale
BOOKLETS = 20


@dataclass(frozen=True)
class BenchmarkSchool:
    scale: int
    ids: dict  # by URL parameter name
    large_sitting_id: int  # has 500 or 5,000 returns

    def sign_in(self):
        user = User.objects.get(username="owner")
        client = Client(HTTP_HOST="localhost")
        client.force_login(user)
        client.defaults["HTTP_AUTHORIZATION"] = f"Bearer {Token.issue_secret(user, 'Benchmark')}"
        return user, client


def call_in_school(scale, function, *arguments):
    """Call `function(school, *arguments)` in a new process, on a copy of the school."""
    with tempfile.TemporaryDirectory(dir=get_directory()) as directory:
        return call_in_subprocess(
            function, copy_school(scale, directory), *arguments, BTD_DATA_DIR=directory
        )


def call_in_both_schools(function, *arguments):
    """Return the small and the large school's results, run concurrently for equal load."""
    with ThreadPoolExecutor(2) as executor:
        return list(
            executor.map(lambda scale: call_in_school(scale, function, *arguments), (SMALL, LARGE))
        )


def copy_school(scale, target):
    source, school = _build_school(scale)
    shutil.copytree(source, target, dirs_exist_ok=True)
    return school


def run_jobs(may_fail=False):
    while run_next_job():
        pass
    failed = Job.objects.filter(state=Job.State.FAILED).first()
    assert may_fail or not failed, failed.message


def build_records(item_count):
    """Return `item_count` copies of the demonstration's items, each with a unique text."""
    models, rng = read_bank(UserFile.from_path(str(BANK_PATH))).items, np.random.default_rng(1)
    return [
        replace(
            model := models[n % len(models)],
            code=f"Q{n + 1}",
            text=f"Take ${n} + 1$ seconds. {model.text}",
            tags=(f"set {n % 20}",),
            difficulty=difficulty,
        )
        for n, difficulty in enumerate(rng.uniform(-6, 6, item_count).tolist())
    ]


@cache
def _build_school(scale):
    source = str(get_directory() / f"school-{scale}")
    return source, call_in_subprocess(_populate_database, scale, BTD_DATA_DIR=source)


def _populate_database(scale):
    call_command("migrate", verbosity=0)
    with transaction.atomic():
        workspace = Workspace.objects.create(name="School")
        owner = User.objects.create_user("owner", workspace=workspace, role="owner")
        teacher = User.objects.create_user("teacher", workspace=workspace, role="teacher")
        bank = workspace.banks.create(name="Mathematics")
        store_records(bank, build_records(ITEMS * scale), owner, "Simulated")
        booklets = [_create_booklet(owner, bank, number) for number in range(BOOKLETS)]
        large_sitting = _create_class_sittings(owner, booklets[0], YEAR_GROUP * scale, 2)
        for number in range(CLASSES * scale):
            sitting = _create_class_sittings(owner, booklets[number % len(booklets)], 30, 10)
        run = start_example(owner)
        on_screen = open_test(owner, sitting, ScreenTestSettings())
    run_jobs()
    assert Return.objects.count() >= 20_000 * scale
    ids = {
        "bank": bank,
        "item": bank.items.get(code="Q7"),
        "booklet": sitting.booklet,
        "design": create_design(bank, owner, Target(0, 2)),
        "class": sitting.school_class,
        "sitting": sitting,
        "pupil": sitting.returns.first().pupil,
        "return": sitting.returns.first(),
        "run": run,
        "job": Job.objects.first(),
        "file": StoredFile.store_file(
            owner, UserFile("a.csv", b"name,easiest,hardest,score\nA,2,26,9")
        ),
        "user": teacher,
    }
    token = begin_attempt(on_screen.attempts.last()).token
    connection.close()
    url_ids = {f"{name}_id": row.pk for name, row in ids.items()}
    return BenchmarkSchool(scale, url_ids | {"token": token}, large_sitting.pk)


def _create_booklet(owner, bank, number):
    plan, pool = build_plan(Target(number / 100, 2), length=60, segment=24), get_pool(bank)
    item_ids = pool.ids[assign_items(plan.difficulties, pool.difficulties)].tolist()
    return issue_booklet(bank, item_ids, plan, f"Booklet {number}", owner)


def _create_class_sittings(owner, booklet, pupil_count, sitting_count):
    """Create a class, score one sitting and copy it to the others. Return the last sitting."""
    workspace, number = owner.workspace, Sitting.objects.count()
    school_class = workspace.classes.create(name=f"Class {number}")
    rng = np.random.default_rng(1)
    new_pupils = (
        Pupil(workspace=workspace, name=f"Pupil {number}-{n}") for n in range(pupil_count)
    )
    pupils = [pupil.pk for pupil in Pupil.objects.bulk_create(new_pupils)]
    school_class.pupils.set(pupils)
    first, *others = Sitting.objects.bulk_create(
        Sitting(school_class=school_class, booklet=booklet, date=date(2000 + year, 1, 1))
        for year in range(sitting_count)
    )
    abilities = rng.normal(0, 1.5, pupil_count)
    simulation = simulate_pupils(booklet.edition.model.locations, booklet.rule, abilities, rng)
    triples = np.column_stack([simulation.easiest, simulation.hardest, simulation.scores]).tolist()
    save_returns(first, {p: Observation(*t) for p, t in zip(pupils, triples, strict=True)}, owner)
    fields = [field.column for field in Return._meta.fields if field.name not in ("id", "sitting")]
    columns = ", ".join(map(connection.ops.quote_name, fields))
    with connection.cursor() as cursor:
        cursor.executemany(
            f"INSERT INTO scoring_return (sitting_id, {columns})"
            f" SELECT %s, {columns} FROM scoring_return WHERE sitting_id = %s",
            [(sitting.pk, first.pk) for sitting in others],
        )
    return others[-1]
