import numpy as np
import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from django.urls import reverse

from itembank.services.item_store import store_records
from tests.support import simulated_responses as simulated


@pytest.fixture
def store_items(bank, owner):
    """Store records in `bank`, and return the last one's item."""

    def store_in_bank(*records):
        store_records(bank, records, owner, "For tests")
        return bank.items.get(code=records[-1].code)

    return store_in_bank


@pytest.fixture
def open_editor(authenticated_client):
    """Load an editor, and return a function that posts its initial values plus changes."""

    def open_form(item=None, url=None):
        url = url or reverse("item-edit", args=[item.pk])
        form = authenticated_client.get(url).context["form"]
        initial = {field.name: field.value() for field in form if field.value() is not None}
        initial |= {f"initial-{name}": value for name, value in initial.items()}
        return lambda **changes: authenticated_client.post(url, initial | changes)

    return open_form


@pytest.fixture
def simulate_scores():
    """Scores on Q50, Q52, … Q88, drawn from the `bank` fixture's difficulties."""

    def draw_scores(respondent_count, seed=1, drifted_numbers=()):
        rng, numbers = np.random.default_rng(seed), np.arange(50, 90, 2)
        difficulties = (numbers - 70) / 10 + 2 * np.isin(numbers, drifted_numbers)
        scores = simulated.draw_scores(rng, rng.normal(0.5, 1.3, respondent_count), difficulties)
        return {f"Q{number}": column for number, column in zip(numbers, scores.T, strict=True)}

    return draw_scores


@pytest.fixture
def upload_responses(authenticated_client, bank, run_jobs):
    """Upload score columns or a file's text, and return the run after its inspection."""

    def post_files(columns, target_bank=bank, **extra_files):
        text = columns
        if isinstance(columns, dict):
            rows = [(f"P{n}", *row) for n, row in enumerate(zip(*columns.values(), strict=True))]
            text = "\n".join(",".join(map(str, row)) for row in [("person", *columns), *rows])
        files = {
            role: SimpleUploadedFile(f"{role}.csv", content.encode())
            for role, content in {"responses": text, **extra_files}.items()
        }
        authenticated_client.post(reverse("calibration-new", args=[target_bank.pk]), files)
        run_jobs()
        return target_bank.runs.first()

    return post_files


@pytest.fixture
def post_run_action(authenticated_client, run_jobs):
    """Post to one of a run's URLs, and return the HTML of the resulting page."""

    def post_action(run, name, **data):
        if name == "questions":
            data = {"stance": "refine", "design": run.inspection.get("design", ""), **data}
        response = authenticated_client.post(reverse(f"calibration-{name}", args=[run.pk]), data)
        run_jobs()
        run.refresh_from_db()
        if response.status_code == 302:
            response = authenticated_client.get(run.get_absolute_url(), follow=True)
        assert response.status_code == 200
        return response.text

    return post_action
