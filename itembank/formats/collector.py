"""Collect the items, images and warnings of a quiz file, for every quiz reader."""

import base64
import posixpath
import re
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from typing import Self
from urllib.parse import unquote
from xml.etree.ElementTree import Element

from btd_site.core.exceptions import InputError, raise_if_errors
from btd_site.core.files import UserFile
from btd_site.core.i18n import format_truncated_list
from btd_site.core.i18n import gettext as _
from btd_site.core.images import sanitize_image
from itembank import records
from itembank.formats import exact_copy
from itembank.formats.codes import assign_codes
from itembank.records import BankContents, ItemRecord

ImageLoader = Callable[[str], bytes | None]  # takes the image's URL in the file
_QUIZ_FIELDS = frozenset({"code", "kind", "text", "passage", "choices", "answers", "tolerance"})


class UnsupportedQuestionError(Exception):
    """The question cannot be converted to an item. The message is a clause giving the reason."""

    @classmethod
    def from_kind(cls, kind: str) -> Self:
        if kind == "description":
            return cls(_("it is an instruction, with nothing to answer."))
        if kind.startswith(("calculated", "random")):
            return cls(_("it differs for each pupil, so it has no single difficulty."))
        return cls(_("questions of the kind “{kind}” are not supported.").format(kind=kind[:40]))


@dataclass
class QuestionContext:
    """Parser state for one question. The reader sets `item` or raises UnsupportedQuestionError."""

    load_image: ImageLoader
    item: ItemRecord | None = None
    has_feedback: bool = False
    warnings: list[str] = field(default_factory=list)
    images: dict[str, bytes] = field(default_factory=dict)
    exact_copy: tuple[str, str | Element] | None = None  # (JSON copy, exported question)

    def add_warning(self, message: str) -> None:
        self.warnings.append(message)

    def import_image(self, url: str) -> str:
        """Store the image at `url` and return its name. A missing image still gets a name."""
        is_embedded = url.startswith("data:")
        path = "picture" if is_embedded else unquote(url.partition("?")[0]).replace("\0", "")
        name = re.sub(r"[^\w.-]+", "-", posixpath.basename(path))[-60:] or "picture"
        try:
            data = decode_base64(url.partition(",")[2]) if is_embedded else self.load_image(path)
            if data is not None:
                image = sanitize_image(UserFile(name, data))
                self.images[image.name] = image.data
                return image.name
            self.add_warning(_("the picture {url} is not in the file.").format(url=path[:200]))
        except InputError as error:
            self.add_warning(str(error))
        return name


class QuestionCollector:
    def __init__(self, file: UserFile) -> None:
        self.file_name = file.name
        self.items: list[ItemRecord] = []
        self.images: dict[str, bytes] = {}
        self.warnings: list[str] = []
        self.feedback_locations: list[str] = []
        self.question_count = 0
        self.has_copies = False
        self.load_image: ImageLoader = lambda url: None  # a package sets it for each document

    @contextmanager
    def collect_question(self, location: str) -> Iterator[QuestionContext]:
        """Yield a context for one question. `location` identifies it in messages."""
        self.question_count += 1
        records.validate_item_count(self.question_count, self.file_name)
        question = QuestionContext(self.load_image)
        try:
            yield question
            item = self._finalize_item(question)
        except UnsupportedQuestionError as error:
            message = _("{location} is left out: {reason}")
            self.warnings.append(message.format(location=location, reason=error))
            return
        self.items.append(item)
        self.images.update(question.images)
        self.warnings += [f"{location}: {warning}" for warning in dict.fromkeys(question.warnings)]
        if question.has_feedback:
            self.feedback_locations.append(location)

    def _finalize_item(self, question: QuestionContext) -> ItemRecord:
        item = question.item
        if item is None or not item.text:
            raise UnsupportedQuestionError(_("it has no wording."))
        if len(item.code) > records.MAX_CODE_LENGTH:  # the name repeats the question's text
            item = replace(item, code="")
        if question.exact_copy:
            try:
                restored = exact_copy.restore_item(item, *question.exact_copy)
            except ValueError:
                question.add_warning(_("the embedded copy that stores its difficulty is damaged."))
            else:
                self.has_copies = True
                if question.images.keys() - records.find_image_names(restored):  # renamed images
                    restored = replace(restored, text=item.text, passage="", choices=item.choices)
                item = restored
        if error_message := records.find_item_error(item):
            raise UnsupportedQuestionError(error_message)
        return item

    def build_contents(self) -> BankContents:
        if not self.items:
            message = _("{name} has no question that can be read.").format(name=self.file_name)
            raise_if_errors([message, *self.warnings], code="no_questions")
        if locations := format_truncated_list(self.feedback_locations, limit=50):
            message = _("Feedback, which printed items do not support: {locations}.")
            self.warnings.append(message.format(locations=locations))
        labels = {name for name in ("topic", "tags") for item in self.items if getattr(item, name)}
        fields = records.ALL_FIELDS if self.has_copies else _QUIZ_FIELDS | labels
        # A name that several questions share, such as "Question", is not a code.
        counts = Counter(item.code for item in self.items)
        items = (item if counts[item.code] == 1 else replace(item, code="") for item in self.items)
        return BankContents(assign_codes(items), self.images, tuple(self.warnings), fields)

    def format_location(self, name: str) -> str:
        """Return a label for the next question, such as 'Question 3 (Fractions)'."""
        name = " ".join(name.split())
        label = _("Question {number}").format(number=self.question_count + 1)
        return f"{label} ({name[:40]}{'…' * (len(name) > 40)})" if name and name != label else label


def decode_base64(text: str) -> bytes:
    """Return b"" if `text` is invalid, so that image validation reports the error."""
    try:
        return base64.b64decode(text)
    except ValueError:
        return b""
