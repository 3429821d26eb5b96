"""Filters and tags that every template has."""

from django import template
from django.urls import reverse
from django.utils.html import format_html
from django.utils.translation import gettext as _

from btd_site.core.glossary import TERMS
from btd_site.core.numerals import format_number

register = template.Library()


@register.filter
def format_decimals(number: float | None, decimals: int) -> str:
    return "–" if number is None else format_number(number, decimals)


@register.filter
def format_percent(proportion: float) -> str:
    return f"{proportion:.0%}"


@register.simple_tag
def render_term(key: str, text: str = "", css_class: str = "") -> str:
    """Return a link to the glossary entry `key`, which may be a plural."""
    key = key if key in TERMS else key.removesuffix("s")
    name, classes = TERMS[key].name, f"term {css_class}".strip()
    link = '<a class="{}" href="{}#{}">{}</a>'
    return format_html(link, classes, reverse("help"), key, text or name)


@register.simple_tag
def render_provisional_tag() -> str:
    return render_term("provisional", _("provisional"), "tag warning")
