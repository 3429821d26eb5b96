"""An answer sheet for each pupil of a sitting, with a starting item and their return's URL."""

import numpy as np
from django.urls import reverse

from btd_site.core.files import UserFile
from btd_site.core.models import User
from btd_site.core.permissions import is_loopback_url
from design.planning.stopping import ExamineeBehaviour
from design.printing.documents import render_named_answer_sheets
from design.printing.printable import Layout, NamedPupil
from design.services.documents import build_printable
from scoring.models import Sitting
from scoring.services.classes import get_namesake_labels
from scoring.services.grid import get_previous_measures


def build_named_pupils(user: User, sitting: Sitting, site_url: str) -> list[NamedPupil]:
    """`site_url` is this server's scheme and host. If it is local, the pupils get no URL."""
    pupils = list(sitting.school_class.list_pupils())
    labels = get_namesake_labels(sitting.get_roster())
    difficulties = sitting.booklet.edition.model.locations
    previous = get_previous_measures(user, sitting, [pupil.pk for pupil in pupils])
    # The stopping rule assumes that pupils start slightly below their ability.
    offset, named = ExamineeBehaviour().start_offset, []
    for pupil in pupils:
        name, start = labels.get(pupil.pk, pupil.name), None
        if pupil.code not in ("", pupil.name):
            name = f"{pupil.name} ({pupil.code})"
        if measure := previous.get(pupil.pk):
            start = int(np.abs(difficulties - (measure.ability - offset)).argmin()) + 1
        url = site_url + reverse("return", args=[sitting.pk, pupil.pk])
        named.append(NamedPupil(name, start, "" if is_loopback_url(site_url) else url))
    return named


def render_named_sheets(user: User, sitting: Sitting, site_url: str, layout: Layout) -> UserFile:
    pupils = build_named_pupils(user, sitting, site_url)
    pdf = render_named_answer_sheets(build_printable(sitting.booklet), layout, pupils)
    return UserFile(f"{sitting.file_stem} answer sheets.pdf", pdf)
