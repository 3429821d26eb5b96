"""Generate item codes for files that have none."""

import hashlib
from collections import Counter
from collections.abc import Iterable
from dataclasses import replace

from itembank.records import ItemRecord


def assign_codes(items: Iterable[ItemRecord]) -> tuple[ItemRecord, ...]:
    """Return `items` with unique codes. Generated codes do not depend on row order or key."""
    code_counts: Counter[str] = Counter()
    coded_items = []
    for item in items:
        code = item.code or _generate_code(item)
        code_counts[code] += 1
        while code_counts[code] > 1:
            code = f"{code}-{code_counts[code]}"
            code_counts[code] += 1
        coded_items.append(item if code == item.code else replace(item, code=code))
    return tuple(coded_items)


def _generate_code(item: ItemRecord) -> str:
    content = " ".join("\0".join(item.question).split())
    return "q-" + hashlib.sha256(content.encode()).hexdigest()[:10]
