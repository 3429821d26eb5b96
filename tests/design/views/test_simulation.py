import re

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from django.urls import reverse
from pytest import approx

from tests.support.graded_banks import build_responses_csv

FORM_DATA = {"length": 24, "mean": "-0,3", "sd": 0, "persons": 600, "seed": 1}
URL_NAME = "tailoring-hypothetical"


def get_rmse_by_name(response):
    return {row["name"]: row["rmse"] for row in response.context["rows"]}


def test_adaptive_rmse_is_between_graded_and_worst_split(authenticated_client):
    rmse = get_rmse_by_name(authenticated_client.post(reverse(URL_NAME), FORM_DATA))
    # The paper's 0.2128, 0.2407 and 0.3685 are limits that 24 items do not quite reach.
    assert rmse["Fixed, in all grades"] == approx(0.2128, rel=0.1)
    assert rmse["Fixed, with the best split"] == approx(0.2407, rel=0.15)
    assert rmse["Fixed, with the worst split"] == approx(0.3685, rel=0.2)
    assert rmse["Tailored, from H24 in all grades"] == approx(0.248, rel=0.1)


def test_responses_are_replayed_against_their_full_estimates(authenticated_client):
    file = SimpleUploadedFile("r.csv", build_responses_csv(40).encode())
    response = authenticated_client.post(
        reverse(URL_NAME), FORM_DATA | {"first": "H14:3", "responses": file}
    )
    assert response.context["persons"] == 40
    assert get_rmse_by_name(response)["Fixed, in all grades"] == approx(0, abs=1e-6)
    assert 0.05 < get_rmse_by_name(response)["Tailored, from H14:3"] < 0.25


@pytest.mark.parametrize("name", ["numerical", "figural"])
def test_example_sets_simulate_and_load_idempotently(authenticated_client, owner, name):
    assert len(get_rmse_by_name(authenticated_client.get(reverse(f"tailoring-{name}")))) == 6
    pages = [
        authenticated_client.post(reverse(f"example-{name}"), follow=True) for _click in range(2)
    ]
    assert pages[1].context["bank"] == owner.workspace.banks.get()


def test_adaptive_rmse_is_below_fixed_for_wide_rasch_population(
    authenticated_client, outsider_client, bank
):
    url = reverse("bank-tailoring", args=[bank.pk])
    rmse = get_rmse_by_name(
        authenticated_client.post(
            url, FORM_DATA | {"mean": 0, "sd": 12, "first": "Q70", "persons": 200}
        )
    )
    assert rmse["Tailored, from Q70"] < 2.3 < rmse["Fixed test"]  # brytes; ideal items give 1.9
    assert outsider_client.get(url).status_code == 404


@pytest.mark.parametrize(
    ("overrides", "field", "code"),
    [
        ({"first": "H99"}, "first", "unknown_item"),
        ({"first": "H1,H2,H3,H4,H5,H6"}, "first", "too_many_items"),
        ({"persons": 20_000}, "persons", "simulation_too_large"),
        ({"mean": "1e300"}, "mean", "out_of_range"),
        ({"length": 0}, "length", "min_value"),
        (
            {"responses": SimpleUploadedFile("r.csv", b"person,H1\nAl,1")},
            "responses",
            "missing_column",
        ),
    ],
)
def test_invalid_option_reports_field_error(authenticated_client, overrides, field, code):
    form = authenticated_client.post(reverse(URL_NAME), FORM_DATA | overrides).context["form"]
    assert list(form.errors) == [field]
    assert form.has_error(field, code), form.errors.as_json()


@pytest.mark.parametrize(
    "overrides", [{"mean": 39}, {"length": 1}, {"persons": 2}, {"length": 999}]
)
def test_boundary_options_render_without_nan(authenticated_client, overrides):
    response = authenticated_client.post(reverse(URL_NAME), FORM_DATA | {"persons": 20} | overrides)
    assert response.context["rows"]
    assert not re.search(r"\bnan\b", response.text)


def test_page_explains_dichotomization_loss(authenticated_client, bank):
    full_length_page = authenticated_client.post(
        reverse(URL_NAME), FORM_DATA | {"persons": 200}
    ).text
    assert "smaller error than every tailored test" in full_length_page
    assert "all 24 items, so tailoring changes only their order" in full_length_page
    short_page = authenticated_client.post(
        reverse(URL_NAME), FORM_DATA | {"persons": 200, "length": 12}
    ).text
    assert "only right or wrong, which loses" in short_page
    assert "changes only their order" not in short_page
    assert (
        "which loses"
        not in authenticated_client.get(reverse("bank-tailoring", args=[bank.pk])).text
    )


def test_invalid_form_still_lists_item_ids(authenticated_client):
    page = authenticated_client.post(reverse(URL_NAME), FORM_DATA | {"first": "H99"}).text
    assert all(f"H{number} (0–3)" in page for number in range(1, 25))
