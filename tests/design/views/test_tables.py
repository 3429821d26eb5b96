from django.urls import reverse


def test_paper_tables_accept_custom_width_and_reject_excessive_sd(authenticated_client):
    page = authenticated_client.get(
        reverse("paper-tables"), {"unit": "logit", "width": "8,4", "spread": "80"}
    )
    assert 'class="own">8.4</th>' in page.text
    assert "Your pupils’ spread: Type at most 8," in page.text
    widest = authenticated_client.get(reverse("paper-tables"), {"width": "182", "spread": "36"})
    assert widest.text.count('<tr class="own">') == 2
