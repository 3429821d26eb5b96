"""Snapshot this version's stored data for upgrade tests: python -m tests.released.snapshot

It creates a directory named after the version. Never regenerate that of a released version.
"""

import json
import lzma
import os
import sqlite3
import subprocess
import sys
import tempfile
import tomllib
from contextlib import closing
from datetime import date
from pathlib import Path

import numpy as np

from btd_site.commands.site import set_up_django

RELEASES_DIRECTORY = Path(__file__).parent


def populate_database():
    """Create a row of every model, the demonstration, and graded and adaptive returns."""
    from btd_site.core.files import UserFile
    from btd_site.demo.sittings import load_demonstration
    from design.assembly.specification import DesignSpecification
    from design.planning.groups import Group
    from design.planning.plans import Precision
    from design.planning.target import Target
    from design.services.assembly import build_proposals, issue_proposals
    from itembank.formats.registry import read_bank
    from itembank.irt.base import Estimator
    from itembank.services.imports import import_items
    from scoring.analysis.observations import Observation
    from scoring.onscreen import actions, administration
    from scoring.onscreen.form_cache import get_test_form
    from scoring.services.returns import save_returns
    from scoring.services.sittings import create_sitting
    from tests.support import graded_banks
    from tests.support.school import create_school

    school, rng = create_school("Kept"), np.random.default_rng(1)
    user, day = school.owner, date(2026, 9, 1)
    _bank, sitting = load_demonstration(user)
    school_class = sitting.school_class

    on_screen = create_sitting(school_class, sitting.booklet, day, Estimator.WARM)
    test = administration.open_test(
        user, on_screen, administration.ScreenTestSettings(adaptive=True, length=12)
    )
    form = get_test_form(test)
    for attempt in map(actions.begin_attempt, test.attempts.all()[:3]):
        while attempt.is_open:
            keys = {
                label: form.scheme.items_by_label[label].answers[0]
                for label in actions.get_pending_labels(attempt)
            }
            answers = {label: key if rng.random() < 0.6 else "" for label, key in keys.items()}
            attempt = actions.save_answers(attempt, form, answers)

    header, *rows = graded_banks.build_bank_csv().splitlines()
    table = "\n".join([f"{header},link", *(f"{row},normal" for row in rows)])
    essays = user.workspace.banks.create(name="Essays")
    import_items(user, essays, read_bank(UserFile("essays.csv", table.encode())), "essays.csv")
    specification = DesignSpecification([Group(Target(0, 1))], Precision(length=6), essays.scale)
    proposals = build_proposals(essays, specification)
    (booklet,) = issue_proposals(user, essays, "Essays", proposals)
    scores = booklet.edition.model.simulate_scores(np.linspace(-3, 3, 8), rng).tolist()
    pupils = school_class.pupils.values_list("pk", flat=True)
    observations = {
        pupil: Observation.from_item_scores(1, row)
        for pupil, row in zip(pupils, scores, strict=False)
    }
    save_returns(create_sitting(school_class, booklet, day), observations, user)
    return school.bank


def main():
    pyproject = tomllib.loads((RELEASES_DIRECTORY.parents[1] / "pyproject.toml").read_text())
    directory = RELEASES_DIRECTORY / pyproject["project"]["version"]
    directory.mkdir()
    with tempfile.TemporaryDirectory() as data:
        os.environ.pop("DATABASE_URL", None)
        os.environ["BTD_DATA_DIR"] = data
        set_up_django()

        from django.core.management import call_command

        from itembank.services.exports import export_bank
        from tests.released.contents import dump_contents

        call_command("migrate", verbosity=0)
        bank = populate_database()
        (directory / "bank.btdbank").write_bytes(export_bank(bank, "bank", bank.scale.unit)[0].data)
        (directory / "contents.json").write_text(
            json.dumps({"bank": bank.pk, **dump_contents()}) + "\n"
        )
        backup = [sys.executable, "-m", "btd_site", "backup", directory / "backup.zip"]
        subprocess.run(backup, check=True)
        with closing(sqlite3.connect(Path(data, "btd.sqlite3"))) as database:
            database.execute("VACUUM INTO ?", [f"{data}/whole"])
        (directory / "btd.sqlite3.xz").write_bytes(lzma.compress(Path(data, "whole").read_bytes()))


if __name__ == "__main__":
    main()
