"""An issued booklet's printed documents."""

import hashlib
import json
from collections.abc import Iterable, Sequence
from enum import StrEnum

from django.utils.translation import get_language, gettext

from btd_site.core.exceptions import InputError
from btd_site.core.pdf.typefaces import replace_missing_characters
from design.models import Booklet
from design.printing import documents
from design.printing.kit import build_kit_zip
from design.printing.printable import Layout, PaperSize, PrintableBooklet, ScoringTableInput
from design.services.booklets import load_booklet_records, load_booklet_trials
from itembank.models import Bank
from itembank.records import ItemRecord, find_image_names

# Part of the cache key of large-print files. Increment it to discard those already stored.
LARGE_PRINT_REVISION = 2


class DocumentType(StrEnum):
    BOOKLET = "booklet"
    ANSWER_SHEET = "answer-sheet"
    KEY = "key"
    SCORING_TABLES = "scoring-tables"
    KIT = "kit"


def build_printable(booklet: Booklet) -> PrintableBooklet:
    """Return the printable content of `booklet`, with the keys of its latest edition."""
    items, trials = load_booklet_records(booklet), load_booklet_trials(booklet)
    images = _load_images(booklet.bank, [*items, *(trial.item for trial in trials)])
    return PrintableBooklet(
        replace_missing_characters(booklet.title), booklet.code, items, booklet.rule, images, trials
    )


def validate_printable(bank: Bank, items: Sequence[ItemRecord]) -> None:
    """Raise InputError unless all `items` can be typeset on Letter, the shorter paper size."""
    printable = PrintableBooklet("", "", tuple(items), None, _load_images(bank, items))
    documents.render_booklet(printable, Layout(PaperSize.LETTER))


def build_scoring(booklet: Booklet) -> ScoringTableInput | None:
    edition = booklet.edition
    if not edition.model_type.has_sufficient_total:
        return None
    return ScoringTableInput(edition.model, booklet.bank.scale, is_provisional=edition.provisional)


def format_document_name(booklet: Booklet, document: DocumentType) -> str:
    extension = "zip" if document is DocumentType.KIT else "pdf"
    return f"{booklet.title} {booklet.code} {document}.{extension}"


def get_or_render_document(booklet: Booklet, document: DocumentType, layout: Layout) -> bytes:
    """Render once and store, so that a reprint is identical even after an upgrade."""
    variant = _compute_cache_key(booklet, document, layout)
    stored_file = booklet.files.filter(variant=variant).first()
    if stored_file is None:
        defaults = {"data": _render_document(booklet, document, layout)}
        stored_file, _ = booklet.files.get_or_create(variant=variant, defaults=defaults)
    return bytes(stored_file.data)


def _render_document(booklet: Booklet, document: DocumentType, layout: Layout) -> bytes:
    printable = build_printable(booklet)
    match document:
        case DocumentType.BOOKLET:
            return documents.render_booklet(printable, layout)
        case DocumentType.ANSWER_SHEET:
            return documents.render_answer_sheet(printable, layout)
        case DocumentType.KEY:
            return documents.render_answer_key(printable, layout)
        case DocumentType.SCORING_TABLES:
            if (scoring := build_scoring(booklet)) is None:
                message = gettext("Graded items have no scoring tables: a total gives no measure.")
                raise InputError(message, code="scoring_tables_unsupported")
            return documents.render_scoring_tables(printable, layout, scoring)
        case DocumentType.KIT:
            return build_kit_zip(printable, layout, build_scoring(booklet))


def _compute_cache_key(booklet: Booklet, document: DocumentType, layout: Layout) -> str:
    """Hash every input of the document, including the bank's scale, which can change."""
    inputs: list[object] = [layout.to_dict(), get_language(), booklet.title]
    if layout.large_print:
        inputs.append(LARGE_PRINT_REVISION)
    if document is not DocumentType.BOOKLET:
        scale = booklet.bank.scale
        inputs += [booklet.edition.number, {"unit": scale.unit, "origin": scale.origin}]
    return f"{document}/{hashlib.sha256(json.dumps(inputs).encode()).hexdigest()}"


def _load_images(bank: Bank, items: Iterable[ItemRecord]) -> dict[str, bytes]:
    names = {name for item in items for name in find_image_names(item)}
    return {image.name: bytes(image.data) for image in bank.images.filter(name__in=names)}
