import pytest


@pytest.mark.parametrize(
    "triple",
    [[0, 2, 1], [3, 2, 0], [1, 5, 1], [1, 4, -1], [1, 2**63, 1], [1, 2, 10**30], [-(2**63), 2, 1]],
)
def test_score_reports_the_index_of_the_first_invalid_triple(api, triple):
    body = {"unit": "logit", "difficulties": [0] * 4, "returns": [[1, 4, 4], triple, triple]}
    assert api.request_error("post", "score/", body)["returns"].keys() == {"1"}
