"""Requests sent while the user types, in the large school.

All requests differ, and the median time is reported: the minimum would be a cache hit.
"""

from itertools import count

from django.test import Client
from django.urls import reverse

from scoring.models import Sitting
from tests.benchmarks.measuring import time_call
from tests.benchmarks.rows import BenchmarkRow
from tests.benchmarks.school.database import LARGE, call_in_school

GROUPS = {"who": "several", "mean1": "-12", "mean2": "0", "mean3": "11", "sd2": "5", "sd3": "6"}
REPEATS = 15


def time_interactive_requests():
    for name, (request_cost, baseline_cost) in call_in_school(LARGE, _time_requests).items():
        yield BenchmarkRow(name, request_cost, "the sign-in page", baseline_cost, max_time_ratio=5)


def _time_requests(school):
    _, client = school.sign_in()
    anonymous_client = Client(HTTP_HOST="localhost")
    sitting = Sitting.objects.get(pk=school.ids["sitting_id"])
    saved_pupil, *others = sitting.returns.values_list("pupil", flat=True)
    sitting.returns.filter(pupil__in=others).delete()

    def post_form(name, ids, **values):
        return client.post(reverse(name, args=ids), values, headers={"HX-Request": "true"})

    def post_preview(step, **answers):
        return post_form(f"design-{step}", [school.ids["design_id"]], **answers)

    def save_row(pupil, score, revision):
        triple = {"easiest": 3, "hardest": 27, "score": score}
        return post_form("return-save", [sitting.pk, pupil], revision=revision, **triple)

    def preview_fixed(iteration):
        return post_preview("precision", use="fixed", sem=2.3 + iteration / 50)

    def preview_tailored(iteration):
        return post_preview("precision", use="tailored", sem=2 + iteration / 20)

    def time_request(request):
        """Alternate `request` with the sign-in page, so that both run under equal load."""
        iterations = count()
        pairs = [
            (time_call(lambda: request(next(iterations)).status_code), time_call(get_sign_in_page))
            for _ in range(REPEATS)
        ]
        assert {request_cost.result for request_cost, _ in pairs} == {200}
        return [
            sorted(costs, key=lambda cost: cost.seconds)[REPEATS // 2]
            for costs in zip(*pairs, strict=True)
        ]

    def get_sign_in_page():
        return anonymous_client.get(reverse("sign-in")).status_code

    requests = {
        "preview: who": lambda iteration: post_preview("target", sd=9 + iteration / 100),
        "preview: a fixed test": preview_fixed,
        "preview: a self-tailored test": preview_tailored,
        "preview: three groups": lambda iteration: post_preview(
            "target", **GROUPS, sd1=4 + iteration / 100
        ),
        "preview: three groups, fixed": preview_fixed,
        "preview: three groups, self-tailored": preview_tailored,
        "saving a row of returns": lambda iteration: save_row(others[iteration], 9, 0),
        "correcting a row of returns": lambda iteration: save_row(
            saved_pupil, iteration, iteration + 1
        ),
    }
    return {name: time_request(request) for name, request in requests.items()}
