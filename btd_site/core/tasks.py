from django.conf import settings
from django.core.mail import send_mail
from django.urls import reverse
from django.utils.translation import gettext as _

from btd_site.core.jobs import TaskResult, register_task
from btd_site.core.models import Job
from btd_site.core.services.accounts import build_password_path


@register_task("core.send_password_link")
def send_password_link(job: Job) -> TaskResult:
    text = _(
        "Open this link to choose a new password for {username}:\n\n{link}\n\n"
        "It works once, for a day. If you did not ask for it, do nothing."
    ).format(username=job.user.username, link=settings.SITE_URL + build_password_path(job.user))
    send_mail(_("A new password for Best Test Design"), text, None, [job.user.email])
    return TaskResult(reverse("sign-in"))
