"""The arrival time of a request, and the detection of steps in the system clock."""

import os
import time
import uuid
from datetime import datetime, timedelta

from django.http import HttpRequest
from django.utils import timezone

ARRIVAL_TIME_KEY = "btd.arrival_time"  # in the WSGI environment
# Monotonic times are comparable only on one machine between reboots. That holds for a process and
# its children, which inherit this id.
CLOCK_ID = os.environ.setdefault("BTD_CLOCK_ID", uuid.uuid4().hex)


def get_arrival_time(request: HttpRequest) -> datetime:
    return request.META.get(ARRIVAL_TIME_KEY) or timezone.now()


def get_clock_offset() -> float:
    """System time minus monotonic time, in seconds. It changes when the system clock is stepped."""
    return time.time() - time.monotonic()


def get_clock_step(clock_id: str, clock_offset: float) -> timedelta:
    """The net step since `clock_offset` was read, or zero if another `clock_id` read it."""
    step_seconds = round(get_clock_offset() - clock_offset) if clock_id == CLOCK_ID else 0
    return timedelta(seconds=step_seconds)
