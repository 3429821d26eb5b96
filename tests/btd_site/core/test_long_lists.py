from django import forms
from pytest_django.asserts import assertHTMLEqual, assertInHTML

from btd_site.core.forms.base import FastCheckboxes, FastSelect

CHOICES = [("", "None"), (7, "<b>7B</b> & {name}"), ('"8', "8C")]


def test_fast_select_matches_django_select():
    actual, expected = (
        widget(choices=CHOICES).render("class", 7, {"id": "id_class", "required": True})
        for widget in (FastSelect, forms.Select)
    )
    assertHTMLEqual(actual, expected)


def test_fast_checkboxes_mark_selection_and_escape_labels():
    page = FastCheckboxes(choices=CHOICES).render("class", [7])
    assertInHTML('<input type="checkbox" name="class" value="7" checked>', page)
    assertInHTML('<input type="checkbox" name="class" value="&quot;8">', page)
    assert "&lt;b&gt;7B&lt;/b&gt; &amp; {name}" in page
