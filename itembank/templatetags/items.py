"""Filters that every template has, for item text and for values on a bank's scale."""

from django import template
from django.urls import reverse
from django.utils.safestring import SafeString, mark_safe

from btd_site.core.markup.html import to_html, to_plain_text
from itembank.irt.scale import Scale
from itembank.records import CHOICE_LETTERS

register = template.Library()
register.filter("plain_text", to_plain_text)


@register.filter
def render_item_html(text: str, bank_id: int) -> SafeString:
    return mark_safe(to_html(text, lambda name: reverse("image", args=[bank_id, name])))


@register.filter
def label_choices(choices: list[str]) -> list[tuple[str, str]]:
    return list(zip(CHOICE_LETTERS, choices, strict=False))


@register.filter
def format_position(logits: float | None, scale: Scale) -> str:
    return "–" if logits is None else scale.format_position(logits)


@register.filter
def format_distance(logits: float | None, scale: Scale) -> str:
    return "–" if logits is None else scale.format_distance(logits)
