"""Every route of the site and the actors allowed to use it. A new route must be added here."""

from dataclasses import dataclass, field

from django.urls import URLResolver, get_resolver

OWNERS = frozenset({"owner"})
DESIGNERS = OWNERS | {"designer"}
CLASS_STAFF = OWNERS | {"teacher"}  # "teacher" has the class; "designer" and "colleague" have none
STAFF = DESIGNERS | {"teacher", "colleague"}
THE_TEACHER, THE_DESIGNER = frozenset({"teacher"}), frozenset({"designer"})
ANYONE = STAFF | {"outsider", "anonymous", "pupil", "removed"}


@dataclass(frozen=True)
class RowId:
    """A placeholder for the primary key of attribute `row` of a tests.support.school object."""

    row: str


@dataclass(frozen=True)
class RouteCase:
    route: str
    allowed_actors: frozenset
    method: str = "GET"
    data: dict = field(default_factory=dict)
    path: dict = field(
        default_factory=dict
    )  # overrides PATH; a name that starts with ? is a query key

    def __str__(self):
        return f"{self.method} {self.route} {self.data or ''}"


def iter_url_patterns(resolver=None):
    for entry in (resolver or get_resolver()).url_patterns:
        yield from iter_url_patterns(entry) if isinstance(entry, URLResolver) else [entry]


def build_cases(actors, methods, routes, **options):
    return [
        RouteCase(route, actors, method, **options)
        for route in routes.split()
        for method in methods.split()
    ]


ROWS = "bank item design booklet sitting pupil run upload job file token invitation"
PATH = {f"{row}_id": RowId(row) for row in ROWS.split()} | {
    "class_id": RowId("school_class"),
    "user_id": RowId("colleague"),
    "return_id": RowId("stored_return"),
    "notes_id": RowId("export"),
    "number": 1,
    "name": lambda school: school.image_name,
    "document": "key",
}
BANK, BOOKLET, SITTING, SCHOOL_CLASS = map(RowId, ("bank", "booklet", "sitting", "school_class"))
LINK = {"token": lambda school: school.attempt.token}
SHARED, NEW_KEY = {"pupil_id": RowId("shared_pupil")}, {"?position": 4, "?key": "B"}
MARK = {"mode": "totals", "revision": 1, "score": 7}

PAGES = [
    *build_cases(ANYONE, "GET", "health"),
    *build_cases(ANYONE, "GET POST", "sign-in forgotten-password"),
    *build_cases(ANYONE, "GET POST", "set-up", path={"token": "spent"}),
    *build_cases(ANYONE, "GET POST", "join",
        path={"token": lambda school: school.invitation_token}),
    *build_cases(ANYONE, "GET", "new-password", path={
        "uidb64": lambda school: school.password_link[0],
        "token": lambda school: school.password_link[1],
    }),
    *build_cases(ANYONE, "GET POST", "take-code"),
    *build_cases(ANYONE, "GET POST", "take", path=LINK, data={"q": "all"}),
    RouteCase("take-picture", ANYONE, path=LINK),
    *build_cases(CLASS_STAFF, "GET POST", "sitting-screen screen-settings screen-seat"),
    *build_cases(CLASS_STAFF, "GET POST", "screen-marking", path={"?item": 3}),
    RouteCase("screen-slips", CLASS_STAFF),
    RouteCase("screen-close", CLASS_STAFF, "POST"),
    *build_cases(STAFF, "GET POST", """
        account change-password tokens classes sitting-new design-target
        design-precision design-items design-delete booklet-score booklet-editions"""),
    *build_cases(STAFF, "GET", """
        help booklet-newer booklet-sittings
        home log banks bank bank-map bank-calibration bank-example bank-tailoring image item
        item-uses designs design-swap design-behaviour earlier-measures booklets booklet
        booklet-behaviour booklet-pdf print-kit paper-tables sittings tailoring-figural
        tailoring-numerical tailoring-hypothetical"""),
    *build_cases(STAFF, "POST", "design-new design-issue class-list-preview sign-out"),
    *build_cases(DESIGNERS | THE_TEACHER, "GET POST", "booklet-delete",
        path={"booklet_id": RowId("spare_booklet")}),  # the teacher issued it
    *build_cases(CLASS_STAFF, "GET POST", """
        class class-rename class-delete class-pupil class-growth return sitting-upload
        sitting-upload-preview sitting-sheets sitting-settings sitting-delete sitting-report
        sitting-predict pupil pupil-growth pupil-erase"""),
    *build_cases(CLASS_STAFF, "GET",
        "sitting sitting-blank sitting-export pupil-record pupil-export"),
    *build_cases(CLASS_STAFF, "POST", "sitting-find sitting-next-test"),
    *build_cases(CLASS_STAFF, "GET POST", "sitting-compare", path={"?with": RowId("parallel")}),
    # A pupil, and a booklet, that the teacher's class shares with one that they cannot see.
    *build_cases(CLASS_STAFF, "GET", "pupil pupil-growth pupil-record api-pupils-detail",
        path=SHARED),
    RouteCase("pupil-export", OWNERS, path=SHARED),
    RouteCase("pupil-erase", OWNERS, "POST", path=SHARED),
    RouteCase("booklet-editions", STAFF, path=NEW_KEY),
    RouteCase("booklet-editions", DESIGNERS, "POST", {"number": 2}, NEW_KEY),
    RouteCase("return-save", CLASS_STAFF, "POST", MARK),
    *build_cases(DESIGNERS, "GET POST", """
        bank-new bank-worksheet-new bank-worksheet bank-import-new bank-import bank-settings
        bank-export bank-delete bank-guesses bank-levels bank-link item-new item-edit item-delete
        calibration-new calibration-questions calibration-delete booklet-improve"""),
    *build_cases(DESIGNERS, "GET", """
        bank-passages calibration calibration-item calibration-xlsx calibration-winsteps"""),
    *build_cases(DESIGNERS, "POST", """
        load-demonstration example-figural example-numerical example-hypothetical bank-bulk
        picture-new calibration-example calibration-adopt calibration-undo calibration-again"""),
    *build_cases(OWNERS, "GET POST", """
        school colleagues colleague colleague-remove colleague-classes class-teachers"""),
    *build_cases(OWNERS, "POST", "password-link invitation-withdraw"),
    *build_cases(THE_TEACHER, "GET", "job stored-file"),
    *build_cases(THE_DESIGNER, "GET", "bank-exported", path={"file_id": RowId("export")}),
    *build_cases(THE_TEACHER, "GET POST", "token-revoke"),
    *build_cases(THE_DESIGNER, "GET POST", "bank-upload"),
]  # fmt: skip

TARGET = {"mean": 0, "sd": 3, "length": 6}
RETURNS = [{"pupil": RowId("absentee"), "score": 4}]
API = [
    *build_cases(ANYONE - {"removed", "pupil"}, "GET", "api-schema api-browse"),  # invalid tokens
    *build_cases(STAFF, "GET", """
        api-root api-banks-list api-banks-detail api-items-list api-items-detail api-designs-list
        api-designs-detail api-booklets-list api-booklets-detail api-booklets-download-file
        api-classes-list api-pupils-list api-sittings-list api-returns-list api-measures-list"""),
    *build_cases(DESIGNERS, "GET", "api-banks-export-file api-banks-list-omissions",
        data={"format": "csv"}),
    RouteCase("api-design", STAFF, "POST", TARGET),
    RouteCase("api-score", STAFF, "POST",
        {"unit": "logit", "difficulties": [0, 1], "returns": [[1, 2, 1]]}),
    RouteCase("api-designs-list", STAFF, "POST", {"bank": BANK, **TARGET}),
    RouteCase("api-designs-detail", STAFF, "DELETE"),
    RouteCase("api-booklets-list", STAFF, "POST", {"design": RowId("design")}),
    RouteCase("api-booklets-detail", DESIGNERS | THE_TEACHER, "DELETE",
        path={"booklet_id": RowId("spare_booklet")}),
    RouteCase("api-classes-list", STAFF, "POST", {"name": "7C"}),
    *build_cases(CLASS_STAFF, "GET DELETE", "api-classes-detail",
        path={"class_id": RowId("spare_class")}),
    *build_cases(CLASS_STAFF, "GET PATCH DELETE", "api-pupils-detail api-sittings-detail"),
    *build_cases(CLASS_STAFF, "GET DELETE", "api-returns-detail"),
    RouteCase("api-measures-detail", CLASS_STAFF),
    RouteCase("api-sittings-export-file", CLASS_STAFF, "GET", {"format": "csv"}),
    RouteCase("api-pupils-list", CLASS_STAFF, "POST",
        {"school_class": SCHOOL_CLASS, "pupils": [{"name": "Ann"}]}),
    RouteCase("api-sittings-list", CLASS_STAFF, "POST",
        {"school_class": SCHOOL_CLASS, "booklet": BOOKLET}),
    RouteCase("api-returns-list", CLASS_STAFF, "POST", {"sitting": SITTING, "returns": RETURNS}),
    RouteCase("api-banks-list", DESIGNERS, "POST", {"name": "New"}),
    *build_cases(DESIGNERS, "PATCH DELETE", "api-banks-detail",
        path={"bank_id": RowId("spare_bank")}),
    RouteCase("api-banks-import-file", DESIGNERS, "POST", {"file": b"item,text\nN1,Why?"}),
    RouteCase("api-items-list", DESIGNERS, "POST",
        {"bank": BANK, "text": "Why?", "answers": ["So"]}),
    *build_cases(DESIGNERS, "PATCH DELETE", "api-items-detail",
        path={"item_id": RowId("spare_item")}),
    RouteCase("api-calibrations-list", DESIGNERS),
    RouteCase("api-calibrations-list", DESIGNERS, "POST",
        {"bank": BANK, "responses": b"person,Q1"}),
    *build_cases(DESIGNERS, "GET DELETE", "api-calibrations-detail"),
    RouteCase("api-calibrations-adopt-run", DESIGNERS, "POST"),
    RouteCase("api-calibrations-undo-adoption", DESIGNERS, "POST",
        path={"run_id": RowId("adopted_run")}),
    RouteCase("api-calibrations-download-workbook", DESIGNERS),
]  # fmt: skip

# Ids in query strings, forms and bodies that the requests above do not send.
ITEM, GUESS = RowId("item"), RowId("guess")
FIELDS = [
    RouteCase("log", STAFF, "GET", {"user": RowId("designer")}),
    RouteCase("bank-bulk", DESIGNERS, "POST", {"ids": ITEM, "action": "retired"}),
    RouteCase("bank-guesses", DESIGNERS, "GET", {"items": GUESS}),
    RouteCase("bank-guesses", DESIGNERS, "POST", {"order": GUESS}),
    RouteCase("bank-guesses", DESIGNERS, "POST",
        {"anchor": ITEM, "first": 50, "anchor_percentage": 90}),
    *build_cases(DESIGNERS, "GET POST", "bank-link", data={"other": RowId("spare_bank")}),
    # A deleted item.
    RouteCase("item-edit", DESIGNERS, "POST", {"bank": BANK}, {"item_id": 987_654}),
    RouteCase("bank-levels", DESIGNERS, "GET", {"sitting": SITTING}),
    *(RouteCase("item-new", DESIGNERS, "GET", {name: ITEM}) for name in ("after", "copy")),
    *(RouteCase("design-items", STAFF, "POST", {name: ITEM})
        for name in ("pin", "exclude", "free")),
    RouteCase("design-items", STAFF, "POST", {"do": "add", "kind": "booklet", "booklet": BOOKLET}),
    RouteCase("earlier-measures", STAFF, "GET", {"sitting": SITTING}),
    RouteCase("booklet-improve", DESIGNERS, "POST", {"sittings": SITTING}),
    RouteCase("booklet-score", STAFF, "GET", {"sitting": RowId("earlier")}),
    RouteCase("booklet-score", STAFF, "POST", {"sitting": SITTING, "name": "Ann", "score": 5}),
    RouteCase("sitting-new", STAFF, "GET", {"booklet": BOOKLET, "class": SCHOOL_CLASS}),
    RouteCase("sitting-new", STAFF, "POST",
        {"booklet": BOOKLET, "school_class": SCHOOL_CLASS, "date": "2026-09-01"}),
    RouteCase("sitting-upload-preview", THE_TEACHER, "POST", {"row-2": RowId("absentee")}),
    RouteCase("sitting-predict", CLASS_STAFF, "GET", {"booklet": RowId("spare_booklet")}),
    RouteCase("class-growth", CLASS_STAFF, "GET", {"before": RowId("earlier"), "after": SITTING}),
    RouteCase("pupil", CLASS_STAFF, "GET", {"sitting": RowId("earlier")}),
    RouteCase("class-teachers", OWNERS, "POST", {"ticked": RowId("colleague")}),
    RouteCase("colleague-classes", OWNERS, "POST", {"ticked": SCHOOL_CLASS}),
    RouteCase("api-items-detail", DESIGNERS, "PATCH", {"bank": BANK}),
    RouteCase("api-sittings-detail", CLASS_STAFF, "PATCH",
        {"school_class": SCHOOL_CLASS, "booklet": BOOKLET}),
    *build_cases(DESIGNERS, "GET", """
        api-items-list api-designs-list api-booklets-list api-calibrations-list api-sittings-list
        api-returns-list api-measures-list""", data={"bank": BANK}),
    RouteCase("api-booklets-list", STAFF, "GET", {"design": RowId("design")}),
    RouteCase("api-sittings-list", STAFF, "GET", {"booklet": BOOKLET}),
    *build_cases(STAFF, "GET",
        "api-pupils-list api-sittings-list api-returns-list api-measures-list",
        data={"school_class": SCHOOL_CLASS}),
    *build_cases(STAFF, "GET", "api-returns-list api-measures-list",
        data={"sitting": SITTING, "pupil": RowId("pupil")}),
]  # fmt: skip
