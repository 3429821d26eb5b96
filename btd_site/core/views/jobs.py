from django.contrib import messages
from django.http import FileResponse, HttpResponse, HttpResponseBase
from django.shortcuts import redirect
from django_htmx.http import HttpResponseClientRedirect

from btd_site.core.jobs import TaskResult
from btd_site.core.models import Job, StoredFile
from btd_site.core.permissions import Request, get_visible_or_404
from btd_site.core.responses import build_download, render_page_or_partial


def build_task_response(request: Request, result: TaskResult) -> HttpResponseBase:
    if result.message:
        messages.success(request, result.message)
    file = result.file
    return build_download(file.name, file.data) if file else redirect(result.url)


def render_job_progress(request: Request, job_id: int) -> HttpResponse:
    """When the job is done, redirect to its result page or link to its file."""
    job = get_visible_or_404(request, Job, job_id)
    if job.state == Job.State.DONE and not job.result_url.startswith("/files/"):
        url = job.result_url
        return HttpResponseClientRedirect(url) if request.htmx else redirect(url)
    return render_page_or_partial(request, "core/job.html", "progress", {"job": job})


def download_stored_file(request: Request, file_id: int) -> FileResponse:
    stored = get_visible_or_404(request, StoredFile, file_id)
    return build_download(stored.name, bytes(stored.data))
