"""A queue in the database for work that may take over two seconds.

Each app's tasks.py registers its tasks. `Job.kind` stores a task's registered name, and
`Job.arguments` the keys that it reads, so changing either takes a data migration.

A job is retried if its worker dies, so a task must be idempotent: parse first, then write in
one short transaction. An InputError fails the job with that message.
"""

import logging
import sys
import threading
import time
import traceback
from collections.abc import Callable
from dataclasses import dataclass
from datetime import timedelta
from functools import cache
from typing import Any

from django.contrib.sessions.models import Session
from django.core.exceptions import PermissionDenied
from django.db import Error, close_old_connections, connection
from django.db.models import Q, QuerySet
from django.utils import timezone
from django.utils.module_loading import autodiscover_modules
from django.utils.translation import gettext as _

from btd_site.core.concurrency import CONFLICT_MESSAGE, is_concurrent_modification
from btd_site.core.exceptions import InputError
from btd_site.core.files import UserFile
from btd_site.core.models import Invitation, Job, StoredFile, User

logger = logging.getLogger(__name__)

POLL_SECONDS = 0.2
HEARTBEAT_SECONDS = 5
HEARTBEAT_TIMEOUT = timedelta(seconds=30)
BLOCKED_TIMEOUT_SECONDS = 60  # longer than the wait for SQLite's write lock
MIN_CPU_SECONDS = 0.05  # a job that uses less within that timeout is blocked
MAX_ATTEMPTS = 3
PERIODIC_TASK_INTERVAL = timedelta(seconds=10)
RETENTION_PERIOD = timedelta(days=2)


@dataclass(frozen=True)
class TaskResult:
    """A URL to redirect to, or a file to download. `message` is shown only if the task ran now."""

    url: str = ""
    message: str = ""
    file: UserFile | None = None


type Task = Callable[[Job], TaskResult]
type ProgressCallback = Callable[[float, str], None]

_tasks: dict[str, Task] = {}
_periodic_tasks: list[Callable[[], None]] = []


def register_task(kind: str) -> Callable[[Task], Task]:
    def add_task(task: Task) -> Task:
        if _tasks.setdefault(kind, task) is not task:
            raise ValueError(f"A task is already registered with kind={kind!r}")
        return task

    return add_task


def register_periodic_task(task: Callable[[], None]) -> None:
    """Each worker calls `task` between jobs, once per PERIODIC_TASK_INTERVAL."""
    _periodic_tasks.append(task)


@cache
def load_tasks() -> dict[str, Task]:
    """Import each app's tasks.py on first use, and return the tasks by kind."""
    autodiscover_modules("tasks")
    return _tasks


def start_job(user: User, title: str, kind: str, arguments: dict[str, Any] | None = None) -> Job:
    """Queue the task registered as `kind`. `arguments` must be JSON-serializable."""
    return Job.objects.create(
        workspace_id=user.workspace_id, user=user, title=title, kind=kind, arguments=arguments or {}
    )


def run_or_queue(
    user: User, title: str, kind: str, arguments: dict[str, Any], *, run_now: bool
) -> TaskResult:
    """Run the task with an unsaved Job if `run_now`; else queue it and return the job's URL."""
    if run_now:
        return load_tasks()[kind](Job(user=user, kind=kind, arguments=arguments))
    return TaskResult(start_job(user, title, kind, arguments).get_absolute_url())


def run_worker(stop: threading.Event) -> None:
    """Run queued jobs until `stop` is set. Any number of workers may share a database."""
    next_cleanup = next_periodic_run = timezone.now()
    while not stop.is_set():
        close_old_connections()
        try:
            if timezone.now() >= next_cleanup:
                delete_expired_rows()
                next_cleanup = timezone.now() + timedelta(hours=1)
            if timezone.now() >= next_periodic_run:
                run_periodic_tasks()
                next_periodic_run = timezone.now() + PERIODIC_TASK_INTERVAL
            if not run_next_job():
                stop.wait(POLL_SECONDS)
        except Error:
            logger.exception("The worker cannot reach the database")
            connection.close()
            stop.wait(HEARTBEAT_SECONDS)
    connection.close()


def run_periodic_tasks() -> None:
    """Log exceptions, so that a failing periodic task does not stop the worker."""
    load_tasks()
    for task in _periodic_tasks:
        try:
            task()
        except Exception:
            logger.exception("%s failed", task.__name__)


def delete_expired_rows() -> None:
    """Finished jobs expire too, since a title or message may name a pupil."""
    now = timezone.now()
    cutoff = now - RETENTION_PERIOD
    busy_users = Job.objects.filter(state__in=Job.UNFINISHED).values("user")
    # A job that resumes after a long shutdown still needs its upload.
    StoredFile.objects.filter(created__lt=cutoff).exclude(user__in=busy_users).only("pk").delete()
    Job.objects.filter(heartbeat__lt=cutoff).exclude(state__in=Job.UNFINISHED).delete()
    Invitation.objects.filter(expires__lt=now).delete()
    Session.objects.filter(expire_date__lt=now).delete()


def is_stalled() -> bool:
    """Return True if a job is overdue and no worker has sent a recent heartbeat."""
    cutoff = timezone.now() - 2 * HEARTBEAT_TIMEOUT
    is_overdue = Job.objects.filter(state__in=Job.UNFINISHED, created__lt=cutoff).exists()
    return is_overdue and not Job.objects.filter(heartbeat__gte=cutoff).exists()


def run_next_job() -> bool:
    abandoned = Q(state=Job.State.RUNNING, heartbeat__lt=timezone.now() - HEARTBEAT_TIMEOUT)
    runnable = Job.objects.filter(Q(state=Job.State.WAITING) | abandoned)
    if not (job := runnable.order_by("pk").first()):
        return False
    attempt = job.attempts + 1
    # Of two workers that picked the same job, only one changes a row here.
    if runnable.filter(pk=job.pk, attempts=job.attempts).update(
        state=Job.State.RUNNING, attempts=attempt, heartbeat=timezone.now()
    ):
        _run_job(job, Job.objects.filter(pk=job.pk, attempts=attempt))
    return True


def _run_job(job: Job, claim: QuerySet[Job]) -> None:
    finished, start_time = threading.Event(), time.monotonic()
    arguments = (claim, finished, threading.get_ident())
    threading.Thread(target=_send_heartbeats, args=arguments, daemon=True).start()
    try:
        if job.attempts >= MAX_ATTEMPTS:
            message = _("The server stopped each time it tried this. Try a smaller file.")
            raise InputError(message, code="too_many_attempts")
        if not job.user.is_active:
            raise PermissionDenied
        result = load_tasks()[job.kind](job)
        stored = result.file and StoredFile.store_file(job.user, result.file)
        url = stored.get_absolute_url() if stored else result.url
    except InputError as error:
        claim.update(state=Job.State.FAILED, message=str(error).replace("\0", ""))
    except PermissionDenied:
        claim.update(state=Job.State.FAILED, message=_("Your role no longer allows this."))
    except Exception as error:
        logger.exception("Job %s failed", job.pk)
        is_conflict = is_concurrent_modification(error)
        text = CONFLICT_MESSAGE if is_conflict else _("Something went wrong on the server.")
        claim.update(state=Job.State.FAILED, message=text)
    else:
        claim.update(state=Job.State.DONE, progress=1, result_url=url)
    finally:
        finished.set()
    logger.info("Job %s (%s) ended after %.1f s", job.pk, job.kind, time.monotonic() - start_time)


def _send_heartbeats(claim: QuerySet[Job], finished: threading.Event, job_thread_id: int) -> None:
    """A blocked job gets no heartbeat, so /health/ reports it and another worker may retry it."""
    cpu_seconds, active_at, is_logged = _get_job_cpu_seconds(), time.monotonic(), False
    while not finished.wait(HEARTBEAT_SECONDS):
        if _get_job_cpu_seconds() > cpu_seconds + MIN_CPU_SECONDS:
            cpu_seconds, active_at, is_logged = _get_job_cpu_seconds(), time.monotonic(), False
        if time.monotonic() > active_at + BLOCKED_TIMEOUT_SECONDS:
            if not is_logged:
                stack = traceback.format_stack(sys._current_frames().get(job_thread_id))
                logger.error("A job is blocked at:\n%s", "".join(stack))
            is_logged = True
            continue
        try:
            claim.update(heartbeat=timezone.now())
        except Error:  # the job may hold SQLite's write lock, or the connection was lost
            connection.close()
    connection.close()


def _get_job_cpu_seconds() -> float:
    """The CPU time of the process, without that of the calling heartbeat thread."""
    return time.process_time() - time.thread_time()
