import logging
import shutil

from django.conf import settings
from django.contrib.auth.decorators import login_not_required
from django.db import Error, connection
from django.http import HttpRequest, JsonResponse
from django.views.decorators.http import require_safe

from btd_site.core.files import MEGABYTE
from btd_site.core.jobs import is_stalled

logger = logging.getLogger(__name__)

MIN_FREE_BYTES = 10 * MEGABYTE  # a failed write is rolled back, so a full disk seldom reports 0


@login_not_required
@require_safe
def check_health(request: HttpRequest) -> JsonResponse:
    """Stalled jobs leave the status at 200, or a load balancer would drop a healthy process."""
    directory, is_sqlite = settings.DATA_DIR, connection.vendor == "sqlite"
    if is_sqlite and (free_bytes := shutil.disk_usage(directory).free) < MIN_FREE_BYTES:
        logger.error("The disk is full: %s bytes are free in %s", f"{free_bytes:,}", directory)
        return JsonResponse({"database": "disk full", "jobs": "unknown"}, status=503)
    try:
        return JsonResponse({"database": "ok", "jobs": "stalled" if is_stalled() else "ok"})
    except Error:
        logger.exception("The database cannot be reached")
        return JsonResponse({"database": "unreachable", "jobs": "unknown"}, status=503)
