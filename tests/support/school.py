"""A workspace with a row of every model. Each text has an injection payload and an owner marker."""

import io
from datetime import date
from types import SimpleNamespace

import numpy as np
from PIL import Image

from btd_site.api.models import Token
from btd_site.core.files import UserFile
from btd_site.core.jobs import run_next_job, start_job
from btd_site.core.models import StoredFile, User, Workspace
from btd_site.core.services import colleagues
from btd_site.core.tables.writing import encode_csv
from design.planning.plans import build_plan
from design.planning.target import Target
from design.services import drafts
from design.services.booklets import issue_booklet
from itembank.calibration.priors import PriorMode
from itembank.formats.responses.inspection import ParseOptions
from itembank.models import Upload
from itembank.records import ItemRecord, Kind, Provenance
from itembank.services.banks import create_bank
from itembank.services.calibration_adoption import adopt_run
from itembank.services.calibration_runs import calibrate_files
from itembank.services.item_store import store_records
from itembank.services.items import add_image
from itembank.services.uploads import start_upload
from scoring.analysis.observations import Observation
from scoring.formats.people import Person
from scoring.onscreen import actions, administration
from scoring.onscreen.form_cache import get_test_form
from scoring.services.classes import create_class
from scoring.services.levels import set_levels
from scoring.services.returns import save_returns
from scoring.services.sittings import create_sitting
from tests.support import simulated_responses
from tests.support.sample_app import tasks  # noqa: F401 (registers the sample tasks)

# Harmless code in spreadsheets, HTML, XML, Typst and Django templates.
INJECTION_PAYLOAD = "=1+1\"'><x-mark>#x{{7}}"
LENGTH = 12


def make_text_factory(marker):
    return lambda label="": f"{INJECTION_PAYLOAD}{marker}{label}"


def create_school(name):
    """Return the rows. Texts contain `name`, plus "Taught" or "Hidden" for the two classes."""
    text, school = make_text_factory(name), SimpleNamespace()
    workspace = Workspace.objects.create(name=text())
    for actor in ("owner", "designer", "teacher", "colleague", "removed"):
        role = actor if actor in User.Role else User.Role.TEACHER
        details = {"first_name": text(actor), "workspace": workspace, "role": role}
        setattr(school, actor, User.objects.create_user(f"{name}-{actor}", **details))
    link = colleagues.create_invitation(school.owner, text("invited"), "teacher")
    school.invitation_token = link.split("/")[-2]
    link = colleagues.issue_password_link(school.owner, school.colleague)
    school.password_link = link.split("/")[2:4]
    school.invitation = school.owner.invitations.get()
    _add_banks(school, text)
    _add_booklets(school, text)
    _add_files(school, text)
    vars(school).update(
        _create_teacher_rows(school.teacher, school, make_text_factory(f"{name}Taught"))
    )
    school.hidden = SimpleNamespace(
        **_create_teacher_rows(school.owner, school, make_text_factory(f"{name}Hidden"))
    )
    school.shared_pupil = school.school_class.pupils.order_by("pk")[2]
    school.hidden.school_class.pupils.add(school.shared_pupil)
    save_returns(school.hidden.sitting, {school.shared_pupil.pk: Observation(1, LENGTH, 5)}, None)
    return school


def _add_banks(school, text):
    user, image = school.designer, io.BytesIO()
    bank = school.bank = create_bank(user, text("\r\nbank"), description=text("about"))
    Image.new("RGB", (40, 30), "teal").save(image, "PNG")
    school.image_name = add_image(bank, UserFile(text(".png"), image.getvalue()))
    kinds = [
        {"kind": Kind.TEXT, "answers": (text("key"),), "passage": text("passage")},
        {"kind": Kind.SINGLE, "answers": ("A",), "choices": (text("yes"), text("no"))},
        {"kind": Kind.MARKED, "answers": (text("notes"),)},
    ]
    records = [
        ItemRecord(
            text(n),
            text=f"{text(n)} ![{text('picture')}]({school.image_name})",
            topic=text(n % 2),
            tags=(text("tag"),),
            difficulty=(n - 20) / 5,
            standard_error=0.1,
            **kinds[n % 3 if n < 3 else 1],
        )
        for n in range(40)
    ]
    guessed = {"difficulty": 0, "provenance": Provenance.GUESSED}
    records.append(ItemRecord(text("guess"), text=text(), **guessed))
    store_records(bank, records, user, text("note"))
    store_records(bank, [ItemRecord(text(0), text=text("reworded"))], user, "", ["text"])
    set_levels(bank, [(text(1), -1), (text(2), 1)])
    school.item, school.guess = bank.items.get(code=text(0)), bank.items.get(code=text("guess"))
    school.spare_item = bank.items.get(code=text(39))
    school.spare_bank = create_bank(user, text("spare"))
    store_records(school.spare_bank, records[10:25], user, "")


def _add_booklets(school, text):
    bank, user, target = school.bank, school.teacher, Target(-2.5, 0.6)
    school.design = drafts.create_design(bank, user, target, text("design"))
    drafts.save_answers(school.design, {"by": "length", "length": "6", "use": "fixed"})
    ids = list(bank.items.order_by("pk").values_list("pk", flat=True)[:LENGTH])
    plan, trials = build_plan(target, length=LENGTH), [(school.guess.pk, 5)]
    school.booklet = issue_booklet(bank, ids, plan, text("\r\nbooklet"), user, trials=trials)
    school.spare_booklet = issue_booklet(bank, ids, plan, text("spare"), user, school.design)


def _add_files(school, text):
    user, rng = school.designer, np.random.default_rng(1)
    scores = simulated_responses.draw_scores(rng, rng.normal(0, 1, 60), np.arange(-3, 3) / 5)
    rows = [["person", *map(text, range(17, 22)), text("new"), "class"]]
    rows += [[text(n), *row, text(n % 2)] for n, row in enumerate(scores.tolist())]
    files = {"responses": UserFile(text(".csv"), encode_csv(rows))}
    school.run, school.adopted_run = (
        calibrate_files(
            user, bank, files, PriorMode.REFINE, ParseOptions(non_item_columns=["class"])
        )
        for bank in (school.bank, school.spare_bank)
    )
    while run_next_job():
        pass
    adopt_run(user, school.adopted_run)
    items = encode_csv([["item", "text", "answer", text("column")], [text(), text(), text(), "1"]])
    start_upload(user, UserFile(text(".csv"), items), school.bank)
    school.upload = Upload.objects.latest("pk")
    school.export = StoredFile.store_file(
        user, UserFile(text("\r\n.csv"), items), designers_only=True
    )


def _create_teacher_rows(teacher, school, text):
    """Return, by attribute name, a class and the other rows that are private to `teacher`."""
    people = [Person(text(f"pupil{n}"), text(n), text(f"{n}@example.org")) for n in range(6)]
    school_class = create_class(teacher, text("\r\nclass"), people)
    pupils = list(school_class.pupils.all())
    observations = {
        pupil.pk: Observation.from_item_scores(1, [1] * (n + 3) + [0] * (LENGTH - n - 3))
        for n, pupil in enumerate(pupils[:-1])
    }
    earlier, sitting = (
        create_sitting(school_class, school.booklet, date(2026, n, 1)) for n in (1, 6)
    )
    parallel = create_sitting(
        create_class(teacher, text("set"), people), school.booklet, sitting.date
    )
    for target_sitting in (earlier, sitting, parallel):
        save_returns(target_sitting, observations, teacher)
    test = administration.open_test(teacher, sitting, administration.ScreenTestSettings())
    for pupil in (pupils[0], pupils[-1]):
        attempt = actions.begin_attempt(test.attempts.get(pupil=pupil))
        for label, answer in {"1": text("typed"), "2": "A", "3": text("essay")}.items():
            attempt = actions.save_answers(attempt, get_test_form(test), {label: answer})
    actions.finish_attempt(test.attempts.get(pupil=pupils[0]))
    rows = encode_csv([["name", "score"], [text("stranger"), 4], [pupils[0].name, text()]])
    Token.issue_secret(teacher, text("token"))
    return {
        "school_class": school_class,
        "spare_class": create_class(teacher, text("spare")),
        "pupil": pupils[0],
        "absentee": pupils[-1],
        "sitting": sitting,
        "earlier": earlier,
        "parallel": parallel,
        "attempt": attempt,
        "stored_return": sitting.returns.get(pupil=pupils[0]),
        "file": StoredFile.store_file(teacher, UserFile(text("\r\n.csv"), rows)),
        "job": start_job(teacher, text("job"), "sample.succeed"),
        "token": teacher.tokens.get(),
    }
