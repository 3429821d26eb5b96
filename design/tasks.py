from django.urls import reverse
from django.utils.translation import gettext as _

from btd_site.core.exceptions import InputError
from btd_site.core.jobs import TaskResult, register_task
from btd_site.core.models import Job
from design.models import Design
from design.services import drafts


@register_task("design.issue_booklets")
def issue_booklets(job: Job) -> TaskResult:
    design = Design.filter_visible(job.user).filter(pk=job.arguments["design_id"]).first()
    if design is None:
        raise InputError(_("The draft has been deleted."), code="draft_deleted")
    booklets = drafts.issue_design(design, job.arguments["seen"], job.user)
    return TaskResult(booklets[0].get_absolute_url() if len(booklets) == 1 else reverse("booklets"))
