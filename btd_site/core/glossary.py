"""The product's terms in plain words. The help page and every `{% render_term %}` show these."""

from typing import NamedTuple

from django.utils.functional import Promise
from django.utils.translation import gettext_lazy as _


class Term(NamedTuple):
    name: Promise
    definition: Promise


TERMS = {
    "bank": Term(
        _("Bank"),
        _(
            "Your questions on one subject, each with a difficulty. Tests made from the same bank "
            "share one ruler, so their results can be compared."
        ),
    ),
    "item": Term(_("Item"), _("One question, with its right answer and its difficulty.")),
    "difficulty": Term(
        _("Difficulty"),
        _(
            "A question's place on the ruler. A pupil who stands at the same place gets it right "
            "half the time."
        ),
    ),
    "measure": Term(
        _("Measure"),
        _(
            "A pupil's place on the ruler. Unlike a percentage, it allows for how hard the "
            "questions were, so pupils who worked different ones can be compared."
        ),
    ),
    "bryte": Term(
        _("Bryte"),
        _(
            "The ruler's unit. A pupil has an even chance on a question at their own level, 3 "
            "chances in 4 on one that is 5 brytes easier, and 9 in 10 at 10 brytes. Zero is only "
            "a place on the ruler: a minus sign does not mean failure."
        ),
    ),
    "logit": Term(
        _("Logit"),
        _("The unit that most other programs use for the same ruler. One logit is 4.55 brytes."),
    ),
    "theta": Term(
        _("Theta"),
        _(
            "The unit of a bank whose questions earn part marks. Usually 0 is the average of the "
            "pupils that the bank was calibrated on, and two in three of them lie within 1 of it."
        ),
    ),
    "error": Term(
        _("Error (SEM)"),
        _(
            "The ± after a measure: its standard error of measurement. Two times in three, the "
            "pupil's true level is within one error of the measure, and 19 times in 20 within "
            "two. More questions at the pupil's level make it smaller."
        ),
    ),
    "bound": Term(
        _("Bound"),
        _(
            "What a pupil gets for all right or all wrong. The test did not find their limit, so "
            "the figure says only “at least” or “at most”."
        ),
    ),
    "provisional": Term(
        _("Provisional"),
        _(
            "Some of the difficulties behind this figure are guesses. It is fine for planning "
            "lessons, but may move once pupils' answers have replaced the guesses: enter results "
            "item by item, then choose “Improve the bank” on the class's report."
        ),
    ),
    "self-tailored": Term(
        _("Self-tailored booklet"),
        _(
            "Its questions run from easy to hard. Each pupil starts where they feel comfortable, "
            "and works up and down until the questions are too hard or too easy. In a fixed test, "
            "everyone works every question."
        ),
    ),
    "segment": Term(
        _("Segment"),
        _(
            "The stretch of a self-tailored booklet that one pupil worked, from the easiest "
            "question tried to the hardest, crossed ones included. Nothing outside it counts."
        ),
    ),
    "sitting": Term(_("Sitting"), _("One class taking one booklet on one day.")),
    "return": Term(
        _("Return"),
        _(
            "What one pupil handed in at a sitting: the totals from their answer sheet, or each "
            "mark, or each answer."
        ),
    ),
    "key": Term(
        _("Key"),
        _("The right answers. A wrong one can be mended after the test, on the booklet's page."),
    ),
    "edition": Term(
        _("Edition"),
        _(
            "The keys and difficulties by which a booklet is scored. Changing them makes a new "
            "edition and measures its returns again. The printed booklet stays as it is."
        ),
    ),
    "spread": Term(
        _("Spread"),
        _(
            "How much the pupils differ: their standard deviation. About two in three stand "
            "within one spread of the class mean."
        ),
    ),
    "reliability": Term(
        _("Reliability"),
        _(
            "How well the test tells these pupils apart, from 0 to 1. Above 0.8, another test "
            "would put them in much the same order. It is low when pupils are alike, however "
            "good the test."
        ),
    ),
    "real-change": Term(
        _("Real change"),
        _(
            "A gain or a fall too large to be the luck of the day: more than twice its own error. "
            "A smaller one may be true as well, but the tests cannot show it."
        ),
    ),
    "calibration": Term(
        _("Calibration"),
        _(
            "Working out how hard each question really is from pupils' answers. You read a report "
            "first, and the bank changes only if you adopt it."
        ),
    ),
    "fit": Term(
        _("Fit"),
        _(
            "Whether answers follow the ruler, with abler pupils getting more right. Infit and "
            "outfit are near 1 when they do, and well above 1 when there are many surprises."
        ),
    ),
    "trial-item": Term(
        _("Trial item"),
        _(
            "A new question that is printed with a letter in place of a number. It counts towards "
            "nobody's measure, and the answers to it give it a difficulty."
        ),
    ),
}
