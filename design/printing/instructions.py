"""Instruction text for the booklet, the answer sheet and the key."""

from btd_site.core.i18n import gettext as _
from design.printing.printable import Layout, PrintableBooklet
from itembank.irt.registry import find_model_type
from itembank.records import Kind

InstructionStep = tuple[str, str]  # bold heading, body text


def build_cover_steps(printable: PrintableBooklet) -> list[InstructionStep]:
    cross_step = (
        _("Can’t do one? Cross it."),
        _("Put a cross in its “Can’t do” box and go on. Do not guess. Everyone gets crosses."),
    )
    if not (rule := printable.rule):
        return [
            (_("Start at question 1."), _("The questions get harder as you go.")),
            (_("Try every question."), _("Do them in order.")),
            cross_step,
            (_("Check your work."), _("When you reach the end, look over your answers.")),
        ]
    return [
        (
            _("Choose where to start."),
            _(
                "The questions get harder as you go. Look through them and pick one that looks "
                "easy for you. Write its number in the “Start” box."
            ),
        ),
        (_("Work forwards."), _("Try each question in turn. Do not jump over any.")),
        cross_step,
        (
            _("At {count} crosses, turn back.").format(count=rule.cross_count)
            if rule.cross_count > 1
            else _("At your first cross, turn back."),
            _(
                "Turn back too if you reach the last question. Go to the question just before "
                "your start, and work backwards from there."
            ),
        ),
        (
            _("Stop when you have tried {count} in all.").format(count=rule.item_count),
            _(
                "Crosses count as tries. If you have that many when you turn back, stop then. "
                "If you reach question 1 too soon, go forwards again from where you turned."
            ),
        ),
        (
            _("Write down your two ends."),
            _("“Easiest” is the lowest number you tried. “Hardest” is the highest."),
        ),
    ]


def build_cover_notes(printable: PrintableBooklet, layout: Layout) -> list[str]:
    notes = [
        _("Write your answers in this booklet.")
        if layout.write_in
        else _("Write on your answer sheet, not in this booklet.")
    ]
    if any(item.choices or item.kind is Kind.TRUE_FALSE for item in printable.items):
        notes.append(_("If there are choices, circle your answer."))
    if printable.rule:
        notes.append(_("You will not do every question."))
    if printable.trial_items:
        notes.append(_("A question with a letter is an extra: try it if you come to it."))
        if printable.rule:
            notes.append(_("It never counts as a try or a cross."))
    return notes


def get_sheet_reminder(printable: PrintableBooklet) -> str:
    if not printable.rule:
        return _("Try every question. If you can’t do one, cross its box. Do not guess.")
    return _(
        "Start where it looks easy and work forwards. If you can’t do one, cross its box: do not "
        "guess. When the crosses below are used up, work backwards from your start until the dots "
        "are used up too."
    )


def build_marking_steps(printable: PrintableBooklet) -> list[str]:
    steps = []
    if printable.rule:
        steps.append(
            _(
                "Check “Easiest” and “Hardest”: the lowest and highest numbers with an answer or "
                "a cross. A crossed question was tried, so it can be an end."
            )
        )
    if printable.rubrics:
        steps.append(
            _("Write each question’s score in its box. A cross, or a question skipped, scores 0.")
        )
        has_discrimination = any(item.discrimination for item in printable.items)
        model_type = find_model_type(is_polytomous=True, has_discrimination=has_discrimination)
        if not model_type.has_sufficient_total:
            steps.append(
                _("Enter the scores one by one: their total is not enough to give a measure.")
            )
    else:
        steps += [
            _("Lay this key beside the answers. Tick each right one. A cross or a blank is wrong."),
            _("Count the ticks and write the total in “Number right”."),
        ]
    if printable.rule:
        steps.append(_("Questions outside the two ends were not taken: leave them unmarked."))
    if printable.trial_items:
        steps.append(_("Lettered questions are on trial. Never count them in the score."))
    return steps


def get_labels() -> dict[str, str]:
    return {
        "booklet": _("Booklet"),
        "name": _("Name"),
        "group": _("Class"),
        "date": _("Date"),
        "start": _("Start"),
        "easiest": _("Easiest"),
        "hardest": _("Hardest"),
        "number-right": _("Number right"),
        "after-marking": _("after marking"),
        "first-tried": _("first one tried"),
        "lowest-tried": _("lowest tried"),
        "highest-tried": _("highest tried"),
        "answer": _("Answer"),
        "cannot": _("Can’t do"),
        "right": _("Right"),
        "score": _("Score"),
        "extra": _("Extra"),
        "crosses": _("Crosses: mark each"),
        "tries": _("Tries: colour one for every question, crossed or not"),
    }
