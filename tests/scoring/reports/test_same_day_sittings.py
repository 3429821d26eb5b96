from django.urls import reverse


def test_parent_page_and_growth_compare_the_same_sittings(
    authenticated_client, make_sitting, booklet, page_text
):
    january = make_sitting(booklet, [(1, 24, 12)])
    first, second = (make_sitting(booklet, [(25, 48, score)], month=5) for score in (12, 13))
    pupil_id = january.returns.get().pupil_id
    for sitting, expected_before, is_gain in ((first, january, True), (second, first, False)):
        parent_url = reverse("pupil", args=[pupil_id], query={"sitting": sitting.pk})
        assert ("real progress" in page_text(authenticated_client.get(parent_url))) == is_gain
        growth_url = reverse("class-growth", args=[sitting.school_class_id])
        growth = authenticated_client.get(growth_url, {"after": sitting.pk})
        assert (growth.context["before"], growth.context["after"]) == (expected_before, sitting)
        assert f"Real gain {is_gain:d}" in page_text(growth)
