import os
from dataclasses import dataclass
from pathlib import Path
from unittest.mock import patch

import pytest
from django.test import Client
from hypothesis import settings

from btd_site.cli import main, print_input_error
from design.planning.matching import assign_items
from design.planning.plans import build_plan
from design.planning.target import Target
from itembank.records import ItemRecord, Kind
from tests.support.live_server import make_site, site  # noqa: F401

settings.register_profile("seeded", derandomize=True, max_examples=50, deadline=None, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def shared_directory():
    """The directory that contains reference/ and samples/, which cannot be redistributed."""
    directory = os.environ.get("BTD_REFERENCE_DATA")
    if not directory:
        pytest.skip("BTD_REFERENCE_DATA is not set")
    return Path(directory)


@dataclass
class CommandResult:
    exit_code: int
    out: str
    err: str
    error_code: str | None  # of the InputError that ended the command


@pytest.fixture
def btd(capsys):
    """A function that runs `btd` in this process and returns a CommandResult."""

    def run_command(*arguments):
        with patch("btd_site.cli.print_input_error", wraps=print_input_error) as spy:
            try:
                exit_code = main([str(argument) for argument in arguments])
            except SystemExit as system_exit:
                exit_code = system_exit.code
        error_code = spy.call_args.args[1].code if spy.called else None
        return CommandResult(exit_code, *capsys.readouterr(), error_code)

    return run_command


@pytest.fixture
def make_user(db):
    from btd_site.core.models import User, Workspace

    def create_user(username, workspace=None, role="owner"):
        workspace = workspace or Workspace.objects.create(name=f"{username}'s school")
        return User.objects.create_user(
            username, password="a long password", workspace=workspace, role=role
        )

    return create_user


@pytest.fixture
def owner(make_user):
    return make_user("owner")


@pytest.fixture
def authenticated_client(client, owner):
    client.force_login(owner)
    return client


@pytest.fixture
def outsider_client(make_user):
    """A client signed in to another workspace."""
    client = Client()
    client.force_login(make_user("outsider"))
    return client


@pytest.fixture
def bank(owner):
    """141 sums, Q0 to Q140, a tenth of a logit apart from −7 to 7. The key of Qn is n + 1."""
    from itembank.services.item_store import store_records

    bank = owner.workspace.banks.create(name="Sums")
    records = [
        ItemRecord(
            f"Q{n}",
            Kind.NUMBER,
            f"What is ${n} + 1$?",
            answers=(str(n + 1),),
            topic=("Number", "Shape", "Data")[n % 3],
            difficulty=(n - 70) / 10,
            standard_error=0.1,
        )
        for n in range(141)
    ]
    store_records(bank, records, owner, "For tests")
    return bank


@pytest.fixture
def run_jobs(db):
    """A function that runs all the queued jobs."""
    from btd_site.core.jobs import run_next_job

    def drain_queue():
        while run_next_job():
            pass

    return drain_queue


@pytest.fixture
def make_booklet(bank, owner):
    """A function that issues the best-matching booklet for a target in logits."""
    from design.services.booklets import issue_booklet
    from itembank.services.item_pool import get_pool

    def create_booklet(title, mean=0.0, sd=2.0, **precision):
        plan, pool = build_plan(Target(mean, sd), **precision), get_pool(bank)
        indices = assign_items(plan.difficulties, pool.difficulties)
        return issue_booklet(bank, pool.ids[indices].tolist(), plan, title, owner)

    return create_booklet


@pytest.fixture
def booklet(make_booklet):
    """Self-tailored: 60 items, of which a pupil works 24."""
    return make_booklet("Autumn sums", length=60, segment=24)


@pytest.fixture
def fixed_booklet(make_booklet):
    return make_booklet("Short sums", sd=1.0, length=20)


@pytest.fixture
def graded_bank(owner):
    """H1 to H24, scored 0 to 3 by a rubric, under the normal ogive model."""
    from btd_site.core.files import UserFile
    from itembank.formats.registry import read_bank
    from itembank.services.item_store import store_records
    from tests.support.graded_banks import build_bank_csv

    bank = owner.workspace.banks.create(name="Reasoning", model="graded", link="normal")
    store_records(bank, read_bank(UserFile("bank.csv", build_bank_csv().encode())).items, owner, "")
    return bank
