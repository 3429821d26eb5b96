"""A ZIP archive of all of a booklet's PDFs."""

import io
import zipfile

from btd_site.core.exceptions import InputError
from btd_site.core.i18n import gettext as _
from design.printing import documents
from design.printing.printable import Layout, PrintableBooklet, ScoringTableInput


def build_kit_zip(
    printable: PrintableBooklet, layout: Layout, scoring: ScoringTableInput | None
) -> bytes:
    """The PDFs are separate, because their copy counts differ and pupils must not get the key.

    `scoring` is None if the total score does not determine the measure.
    """
    pdfs = {"booklet.pdf": documents.render_booklet(printable, layout)}
    notes = [
        _("booklet.pdf: one for each pupil.")
        if layout.write_in
        else _("booklet.pdf: one for each desk. It can be used again.")
    ]
    if layout.saddle_stitch:
        notes.append(_("Print the booklet on both sides, flipped on the short edge, and fold it."))
    if not layout.write_in:
        pdfs["answer-sheet.pdf"] = documents.render_answer_sheet(printable, layout)
        notes.append(_("answer-sheet.pdf: one for each pupil."))
    pdfs["key.pdf"] = documents.render_answer_key(printable, layout)
    notes.append(_("key.pdf: one for each marker. Keep it from pupils until they have finished."))
    if scoring:
        try:
            pdfs["scoring-tables.pdf"] = documents.render_scoring_tables(printable, layout, scoring)
            notes.append(_("scoring-tables.pdf: one, to read measures without a computer."))
        except InputError as error:
            notes.append(str(error))
    heading = f"{printable.title} ({printable.code})"
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in pdfs.items():
            archive.writestr(name, content)
        archive.writestr("what-to-print.txt", "\n".join([heading, "", *notes, ""]))
    return buffer.getvalue()
