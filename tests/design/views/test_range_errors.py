"""Range errors give the limits and the value in the user's unit and origin."""

import pytest
from django.urls import reverse

from btd_site.api.models import Token
from design.services import drafts
from itembank.irt.scale import Scale, Unit

SEM_ERROR = "The SEM must be from 0.05 to 45.51 brytes; got 50."
SD_ERROR = "The spread (sd) must be from 0 to 36.4 brytes; got 40."
POSITION_RANGE = "must be from -82.04 to 282.04 brytes; got 500."
GROUPS = {"who": "several", "mean1": "20", "sd1": "0", "mean2": "180", "sd2": "0"}


@pytest.mark.parametrize(
    ("step", "answers", "expected"),
    [
        ("target", {"way": "moments", "mean": "500"}, f"The mean {POSITION_RANGE}"),
        ("target", {"way": "moments", "sd": "40"}, SD_ERROR),
        ("target", {"way": "bounds", "lowest": "20", "highest": "180"}, SD_ERROR),
        ("target", GROUPS, SD_ERROR),
        ("precision", GROUPS, SD_ERROR),
        ("precision", {"by": "sem", "sem": "50"}, SEM_ERROR),
        ("items", {"use": "fixed", "aim": "pass", "pass_mark": "500"}, f"mark {POSITION_RANGE}"),
    ],
)
def test_wizard_reports_range_in_draft_scale(
    authenticated_client, bank, owner, step, answers, expected
):
    design = drafts.build_design(bank, owner, Scale(Unit.BRYTE, 100))
    design.answers |= answers
    design.save()

    assert expected in authenticated_client.get(reverse(f"design-{step}", args=[design.pk])).text


@pytest.mark.parametrize(
    ("field", "value", "expected"),
    [
        ("sem", 50, SEM_ERROR),
        ("sd", 40, SD_ERROR),
        ("mean", 500, "The mean must be from -182.04 to 182.04 brytes; got 500."),
        ("pass_mark", 500, "The pass mark must be from -182.04 to 182.04 brytes; got 500."),
    ],
)
def test_api_reports_range_in_request_unit(client, bank, owner, field, value, expected):
    body = {"bank": bank.pk, "unit": "bryte", "mean": 0, "sd": 5, "sem": 3, field: value}
    headers = {"Authorization": f"Bearer {Token.issue_secret(owner, 'tests')}"}
    response = client.post("/api/designs/", body, "application/json", headers=headers)

    assert (response.status_code, response.json()) == (400, {field: [expected]})
