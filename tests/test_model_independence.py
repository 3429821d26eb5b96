"""Code asks a response model for a capability, never for its identity.

A new model then needs a registry entry, and no edit to the code that uses models.
"""

import re
from pathlib import Path

import pytest

from itembank.irt.registry import MODEL_TYPES

ROOT = Path(__file__).parent.parent
SOURCE_DIRECTORIES = ("btd_site", "itembank", "design", "scoring", "templates", "static/js")
# Samejima's estimation, calibrator, curves, dichotomization page and tailoring simulator.
SAMEJIMA_PATHS = (
    "btd_site/commands/tailor.py",
    "design/views/simulation.py",
    "itembank/calibration/graded.py",
    "itembank/charts.py",
    "itembank/irt/graded/",
    "itembank/views/graded.py",
)
NAMES = "|".join(MODEL_TYPES)
CLASSES = "|".join(model_type.__name__ for model_type in MODEL_TYPES.values())
IDENTITY = rf"""(?:["'](?:{NAMES})["']|[\w.]*Model\.(?:{NAMES.upper()})|(?:{CLASSES})\b(?!\())"""
IDENTITY_CHECK = re.compile(
    "|".join(
        [
            rf"\b(?:is|as)_(?:{NAMES})\b",
            rf"\w(?<!\birt)(?<!calibration)(?<!views)(?<!forms)\.(?:{NAMES})\b(?![.\w])",
            rf"\b(?:isinstance|issubclass)\(.*\b(?:{CLASSES})\b",
            rf"\bcase {IDENTITY}|\bcase (?:{CLASSES})\(",
            rf"(?:[=!]= |\bis (?:not )?|\bin [(\[{{]){IDENTITY}",
            rf"{IDENTITY}(?:\.name)? [=!]=",
        ]
    )
)


def test_no_source_file_checks_the_model_identity():
    paths = [
        path.relative_to(ROOT)
        for directory in SOURCE_DIRECTORIES
        for path in (ROOT / directory).rglob("*")
        if path.suffix in {".py", ".html", ".typ", ".js"} and "migrations" not in path.parts
    ]
    assert Path("itembank/models/banks.py") in paths
    violations = [
        f"{path}:{line_number}: {line.strip()}"
        for path in paths
        if not path.as_posix().startswith(SAMEJIMA_PATHS)
        for line_number, line in enumerate((ROOT / path).read_text("utf-8").splitlines(), 1)
        if IDENTITY_CHECK.search(line)
    ]
    assert violations == []


@pytest.mark.parametrize(
    "line",
    [
        "{% if bank.is_graded %}",
        "if plan.graded:",
        "model = as_graded(model)",
        "if isinstance(model, Graded):",
        "if type(model) is Rasch:",
        "case Rasch():",
        '{% if bank.model == "rasch" %}',
        "if bank.model != Bank.Model.GRADED:",
        "if edition.model_name == Graded.name:",
        'if name in ("graded", "other"):',
        'if "graded" == name:',
    ],
)
def test_pattern_detects_an_identity_check(line):
    assert IDENTITY_CHECK.search(line)
