"""Read and write Winsteps control and data files."""

import re
from collections.abc import Iterator, Mapping, Sequence

import numpy as np

from btd_site.core.exceptions import InputError
from btd_site.core.files import UserFile
from btd_site.core.i18n import format_truncated_list
from btd_site.core.i18n import gettext as _
from btd_site.core.tables.reading import MAX_CELLS
from itembank.formats.responses.answers import RawResponses, encode_cells
from itembank.irt.base import NOT_TAKEN
from itembank.irt.rasch.calibration import MAX_ITEMS, ItemPriors
from itembank.irt.responses import CategoricalColumn, Responses
from itembank.records import ItemRecord

_END = re.compile(r"\s*&END\b", re.IGNORECASE)
_END_OF_LABELS = re.compile(r"\s*END\s?(NAMES|LABELS)", re.IGNORECASE)
_SETTING = re.compile(r"""\s*([@\w][@\w-]*)\s*=\s*(?:"([^"]*)"|'([^']*)'|([^;]*))""")
_FIELD = re.compile(r"\$?S?(\d+)([WE])(\d+)", re.IGNORECASE)

# These change how the data are laid out or scored, so ignoring one would misread the file.
_REJECTED_SETTINGS = (
    *("FORMAT", "MFORMS", "DELIMITER", "SEPARATOR", "IREFER", "RESCORE", "EDFILE", "KEYSCR"),
    *("KEYFROM", "ALPHANUM", "SPFILE"),
)
_IGNORED_SETTINGS = (
    *("IAFILE", "PAFILE", "IDFILE", "PDFILE", "IDELETE", "PDELETE", "ISELECT", "PSELECT"),
    *("IWEIGHT", "PWEIGHT", "CUTLO", "CUTHI"),
)
_KNOWN_SETTINGS = (
    *("NI", "ITEM1", "NAME1", "NAMELENGTH", "NAMLEN", "XWIDE", "CODES", "MISSCORE", "DATA"),
    *("NEWSCORE", "ILFILE", *_REJECTED_SETTINGS, *_IGNORED_SETTINGS),
)
_MISSING_SCORES = {"0": 0, "1": 1, "-1": NOT_TAKEN, "255": NOT_TAKEN}
LABEL_WIDTH = 100


def is_control_file(file: UserFile) -> bool:
    prefix = file.data[:1_000_000].replace(b"\0", b"").upper()
    return not file.is_zip and b"&END" in prefix and bool(re.search(rb"\bNI\s*=", prefix))


def read_winsteps(control: UserFile, data_file: UserFile | None = None) -> RawResponses:
    lines = control.decode_lines()
    end = next((index for index, line in enumerate(lines) if _END.match(line)), len(lines))
    settings = dict(_parse_settings(lines[:end]))
    if rejected := [name for name in _REJECTED_SETTINGS if settings.get(name, "").strip()]:
        message = _(
            "{file} uses {names}=, which cannot be read here. In Winsteps, write the scored "
            "responses with RFILE=, and upload that file as a table."
        ).format(file=control.name, names=format_truncated_list(rejected))
        raise InputError(message, code="unsupported_setting")

    def build_setting_error(message: str, **values: object) -> InputError:
        return InputError(message.format(file=control.name, **values), code="invalid_setting")

    def get_integer(name: str, default: int | None = None, maximum: int = 100_000) -> int:
        text = settings.get(name, str(default))
        if not re.fullmatch(r"\d{1,6}", text, re.ASCII) or not 1 <= int(text) <= maximum:
            message = _("{file} needs {name}= with a whole number from 1 to {maximum}.")
            raise build_setting_error(message, name=name, maximum=maximum)
        return int(text)

    item_count = get_integer("NI", maximum=MAX_ITEMS)
    offset, width = get_integer("ITEM1") - 1, get_integer("XWIDE", 1, 9)
    labels, rows = _split_labels_and_rows(control.name, lines[end + 1 :], settings, data_file)
    if len(rows) * item_count * width > MAX_CELLS:
        message = _("{name} holds too many responses. Split it.")
        raise InputError(message.format(name=control.name), code="too_many_cells")
    items = _deduplicate_labels([*labels, *[""] * item_count][:item_count])
    name_offset = get_integer("NAME1", 1) - 1
    default_name_width = offset - name_offset if name_offset < offset else 30
    name_width = get_integer("NAMELENGTH", get_integer("NAMLEN", default_name_width))
    names = [row[name_offset : name_offset + name_width] for row in rows]
    fields = {
        key[1:]: _extract_field(names, spec) for key, spec in settings.items() if key[0] == "@"
    }
    starts, persons = fields.pop("START", None), fields.pop("PERSON", None) or names

    def split_codes(text: str) -> list[str]:
        return [text[index : index + width].strip() for index in range(0, len(text), width)]

    columns = dict(zip(items, _iter_columns(rows, offset, item_count, width), strict=True))
    codes = split_codes(settings.get("CODES", "01" if width == 1 else " 0 10001"))
    raw_keys = (value for name, value in settings.items() if re.fullmatch(r"KEY\d*", name))
    keys = [split_codes(value) for value in raw_keys if value]
    if any(len(key) != item_count for key in keys):
        message = _("{file}: KEY1= must have an answer for each of the {count} items.")
        raise build_setting_error(message, count=item_count)
    missing_score = settings.get("MISSCORE", "").strip() or "-1"
    if missing_score not in _MISSING_SCORES:
        message = _("{file}: MISSCORE= must be 0, 1 or -1 (not taken), and is {value}.")
        raise build_setting_error(message, value=missing_score[:20])
    invalid_code_score = _MISSING_SCORES[missing_score]
    observed_labels = {label for column in columns.values() for label in column.labels}
    code_scores = dict.fromkeys(observed_labels - {"", *codes}, invalid_code_score)
    if "" in codes and keys:
        code_scores[""] = 0
    elif "" not in codes and invalid_code_score != NOT_TAKEN:
        code_scores[""] = invalid_code_score
    if not keys and {"0", "1"} <= set(codes):  # a non-numeric valid code is not administered
        code_scores |= {code: NOT_TAKEN for code in codes if code and not code.isdecimal()}
    for code, score in zip(codes, split_codes(settings.get("NEWSCORE", "")), strict=False):
        if score.isdecimal() and int(score) > 1:
            raise build_setting_error(_("{file}: NEWSCORE= gives scores above 1."))
        code_scores[code] = int(score) if score.isdecimal() else NOT_TAKEN
    messages = []
    if ignored := [name for name in _IGNORED_SETTINGS if settings.get(name)]:
        message = _("These Winsteps settings were not applied: {}.")
        messages.append(message.format(format_truncated_list(ignored)))
    row_labels = [_("entry {number}").format(number=row + 1) for row in range(len(rows))]
    positions = [int(start) if start.isdecimal() else 0 for start in starts or ()]
    return RawResponses(
        file_name=control.name,
        persons=[name.strip() or label for name, label in zip(persons, row_labels, strict=True)],
        row_labels=row_labels,
        declares_items=True,
        columns=columns,
        groupings={name.lower(): encode_cells(cells) for name, cells in fields.items() if cells},
        starts=np.array(positions) if positions else None,
        key={
            item: ItemRecord(item, answers=answers)
            for item, answers in zip(items, zip(*keys, strict=True), strict=bool(keys))
        },
        code_scores=code_scores,
        messages=messages,
    )


def write_winsteps(responses: Responses, priors: ItemPriors, title: str) -> bytes:
    """Return one control file, with the scored data after the labels. Anchors are in logits."""
    fields = {"PERSON": [_normalize_label(person) for person in responses.persons]}
    if responses.starts is not None:
        fields["START"] = [str(start) for start in responses.starts]
    for name, grouping in responses.groupings.items():
        cells = [_normalize_label(label) for label in grouping.labels]
        name = re.sub(r"\W", "", name.upper(), flags=re.ASCII) or "GROUP"
        fields.setdefault(name, [cells[code] for code in grouping.codes])
    widths = [max(1, *map(len, cells)) for cells in fields.values()]
    offsets = np.cumsum([1, *(width + 1 for width in widths)])
    anchors = np.flatnonzero(priors.is_anchored)
    anchor_lines = [f"{index + 1} {priors.difficulties[index]:.4f}" for index in anchors]
    # The responses come first, so that a name with accents cannot shift their columns.
    symbols = np.frombuffer(b".01", dtype=np.uint8)[responses.item_scores + 1]
    lines = [
        "&INST",
        'TITLE = "{}"'.format(_normalize_label(title).replace('"', "'").rstrip("+")),
        "ITEM1 = 1",
        f"NI = {len(responses.items)}",
        "CODES = 01 ; a full stop is an item not taken",
        f"NAME1 = {len(responses.items) + 2}",
        f"NAMELENGTH = {offsets[-1] - 2}",
        *map("@{} = $S{}W{}".format, fields, offsets, widths, strict=False),
        *(["IAFILE = *", *anchor_lines, "*"] if anchor_lines else []),
        "&END",
        *(_escape_item_label(item) for item in responses.items),
        "END LABELS",
        *(
            " ".join(
                [row.tobytes().decode(), *map(str.ljust, cells, widths, strict=False)]
            ).rstrip()
            for row, *cells in zip(symbols, *fields.values(), strict=True)
        ),
    ]
    return "\r\n".join([*lines, ""]).encode()


def _parse_settings(lines: Sequence[str]) -> Iterator[tuple[str, str]]:
    """Yield (name, value). Names may be abbreviated, + continues a line, and * delimits a list."""
    uncommented = "\n".join(line.strip() for line in lines if not line.lstrip().startswith(";"))
    remaining = iter(re.sub(r"\+\n+\+", "", uncommented).split("\n"))
    for line in remaining:
        if not (setting := _SETTING.match(line)):
            continue
        name = setting[1].upper()
        if name.startswith("MISSI"):  # MISSING= and MISSING-SCORED= are aliases
            name = "MISSCORE"
        value = setting[2] or setting[3] or (setting[4] or "").strip().rstrip(",")
        if value == "*":
            list_entries = []
            while not (entry := next(remaining, "*")).startswith("*"):
                list_entries.append(entry)
            value = "\n".join(list_entries)
        candidates = [known for known in _KNOWN_SETTINGS if known.startswith(name)]
        # ITEM= and KEY= are full setting names, not abbreviations.
        yield candidates[0] if len(candidates) == 1 and name not in ("ITEM", "KEY") else name, value


def _split_labels_and_rows(
    file_name: str, lines: Sequence[str], settings: Mapping[str, str], data_file: UserFile | None
) -> tuple[list[str], list[str]]:
    end = next((index for index, line in enumerate(lines) if _END_OF_LABELS.match(line)), None)
    if end is not None:
        labels, rows = lines[:end], lines[end + 1 :]
    else:
        labels, rows = (lines, []) if data_file or settings.get("DATA") else ([], lines)
    if "\n" in settings.get("ILFILE", ""):
        labels = settings["ILFILE"].split("\n")
    if data_file:
        rows = data_file.decode_lines()
    rows = [row for row in rows if row.strip() and not row.startswith(";")]
    if not rows:
        message = _("{file} holds no responses. Give its data file {data} too.").format(
            file=file_name, data=settings.get("DATA", "")
        )
        raise InputError(message, field="data_file", code="missing_data_file")
    labels = [label for label in labels if label.strip() and label[0] != ";"]
    return [label.split(" ;")[0].strip() for label in labels], rows


def _iter_columns(
    rows: Sequence[str], offset: int, item_count: int, width: int
) -> Iterator[CategoricalColumn]:
    size = item_count * width
    text = "".join(row[offset : offset + size].ljust(size) for row in rows)
    for start in range(0, size, width):
        slices = [text[start + index :: size] for index in range(width)]
        yield encode_cells(
            list(slices[0] if width == 1 else map("".join, zip(*slices, strict=True)))
        )


def _extract_field(names: Sequence[str], field_spec: str) -> list[str] | None:
    if not (match := _FIELD.fullmatch(field_spec)):
        return None
    start = int(match[1]) - 1
    end = int(match[3]) + (start if match[2].upper() == "W" else 0)
    return [name[start:end].strip() for name in names]


def _deduplicate_labels(labels: Sequence[str]) -> list[str]:
    return [
        label if label and labels.count(label) == 1 else f"{label} {entry}".strip()
        for entry, label in enumerate(labels, 1)
    ]


def _normalize_label(text: str) -> str:
    return " ".join(text.split())[:LABEL_WIDTH]


def _escape_item_label(item: str) -> str:
    """Return `item` escaped so that it does not parse as a comment or as END LABELS."""
    label = _normalize_label(item).replace(" ;", ";")
    return f"_{label}" if label.startswith(";") or _END_OF_LABELS.match(label) else label
