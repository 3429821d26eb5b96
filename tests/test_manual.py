"""The manual's examples run, its links resolve, and its options match the parsers."""

import argparse
import hashlib
import json
import re
import shlex
from importlib import import_module
from pathlib import Path

import numpy as np
import pytest
from rest_framework.test import APIClient

from btd_site.cli import COMMANDS
from btd_site.core.tables.writing import encode_xlsx, format_csv
from tests.support import simulated_responses as simulated

ROOT = Path(__file__).parents[1]
PAGES = sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")])
FILE_COMMANDS = ("design", "assemble", "score", "calibrate", "tailor", "convert")
IFILE = ";ENTRY MEASURE ST COUNT SCORE MODLSE NAME\n1 41.5 1 30 20 4.1 Q1\n2 58.5 1 30 10 4.1 Q2\n"


def parse_command_lines(page):
    blocks = re.findall(r"^```\w*\n(.*?)^```", page.read_text(), re.S | re.M)
    lines = (line for block in blocks for line in block.splitlines() if line.startswith("btd "))
    return [shlex.split(line, comments=True)[1:] for line in lines]


def build_parser(command):
    parser = argparse.ArgumentParser(add_help=False, allow_abbrev=False)
    import_module(f"btd_site.commands.{command}").add_arguments(parser)
    return parser


def find_options(text):
    return set(re.findall(r"(?<![\w-])--[a-z][a-z-]*", text))


@pytest.fixture
def example_files(tmp_path, monkeypatch):
    """Create the input files that the manual's examples refer to."""
    rng = np.random.default_rng(1)
    difficulties = np.linspace(-7, 7, 281)
    bank = [
        (f"Q{n}", difficulty, ("Number", "Shape", "Data")[n % 3], f"What is {n} + 1?", n + 1)
        for n, difficulty in enumerate(difficulties.tolist())
    ]
    abilities, item_numbers = rng.normal(0, 1.2, 300), range(100, 180, 2)
    scores = simulated.draw_scores(rng, abilities, difficulties[item_numbers])
    codes = [f"Q{n}" for n in item_numbers]
    answers = np.where(rng.random(scores.shape) < 0.02, "9", np.where(scores, "A", "B"))
    ratings = np.digitize(abilities[:, None] + rng.normal(size=(300, 6)), [-1, 0, 1])

    def add_person_column(headers, rows):
        return [["person", *headers], *([f"P{n}", *row] for n, row in enumerate(rows))]

    tables = {
        "bank.csv": [("item", "difficulty_logits", "topic", "text", "answer"), *bank],
        "responses.csv": add_person_column(codes, scores.tolist()),
        "key.csv": [("item", "key"), *((code, "A") for code in codes)],
        "ratings.csv": add_person_column([f"Q{n}" for n in range(1, 7)], ratings.tolist()),
        "returns.csv": add_person_column(
            ["easiest", "hardest", "score"], [(1, 24, 9), (15, 38, 12)]
        ),
        "totals.csv": add_person_column(["score"], [[7], [15]]),
        "sheet.csv": [("Frage", "answer", "Notiz"), ("Was ist 2 + 2?", 4, "leicht")],
    }
    for name, rows in tables.items():
        (tmp_path / name).write_text(format_csv(rows))
    streamed = [["AB"[n % 2], *row] for n, row in enumerate(answers.tolist())]
    workbook = encode_xlsx({"Answers": add_person_column(["stream", *codes], streamed)})
    (tmp_path / "answers.xlsx").write_bytes(workbook)
    (tmp_path / "ifile.txt").write_text(IFILE)
    monkeypatch.chdir(tmp_path)


@pytest.mark.parametrize("page", [*filter(parse_command_lines, PAGES)], ids=lambda page: page.name)
def test_documented_commands_run_in_order(page, btd, example_files):
    """Site administration commands have their own tests, and are only parsed here."""
    for arguments in parse_command_lines(page):
        (command, *rest), output = (
            (arguments[:-2], arguments[-1]) if ">" in arguments else (arguments, None)
        )
        build_parser(command).parse_args(rest)
        if command in FILE_COMMANDS:
            result = btd(command, *rest)
            assert result.exit_code == 0, (arguments, result.err)
            assert result.out or Path(rest[1]).stat().st_size
            if output:
                Path(output).write_text(result.out)


def test_commands_documented_in_0_1_0_are_still_documented():
    """The test above therefore runs them unedited."""
    released_lines = (ROOT / "tests/released/commands-0.1.0.txt").read_text().splitlines()
    documented = [arguments for page in PAGES for arguments in parse_command_lines(page)]
    assert len(released_lines) == 23
    assert [line for line in released_lines if shlex.split(line)[1:] not in documented] == []


def test_api_script_is_unchanged_since_0_1_0():
    """tests/btd_site/api/test_live.py runs it against a server."""
    digest = hashlib.sha256((ROOT / "docs/bank_to_measures.py").read_text("utf-8").encode())
    assert digest.hexdigest() == "2112c52b6adb2a46e12cac1af6adfe7acc655f3c5d89d20f0c0e67cc06484cd9"


def test_commands_page_matches_argument_parsers():
    text = (ROOT / "docs/commands.md").read_text()
    options = find_options(
        " ".join(build_parser(command).format_usage() for command in FILE_COMMANDS)
    )
    assert find_options(text) - {"--help"} == options
    assert [command for command in COMMANDS if f"`{command}`" not in text] == []
    documented = {arguments[0] for arguments in parse_command_lines(ROOT / "docs/commands.md")}
    assert documented == set(FILE_COMMANDS)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_resolve_to_files_and_headings(page):
    prose = re.sub(r"`[^`\n]*`", "", page.read_text())
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose):
        target = page.parent / path if path else page
        assert target.exists(), path
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(), re.M)
            assert anchor in [re.sub(r"[^\w -]", "", h).lower().replace(" ", "-") for h in headings]


def test_documented_api_requests_succeed(owner):
    client = APIClient()
    client.force_authenticate(owner)
    requests = re.findall(r"^POST (\S+) +(\{.*)", (ROOT / "docs/api.md").read_text(), re.M)
    responses = [client.post(route, json.loads(body), format="json") for route, body in requests]
    assert {response.status_code for response in responses} == {200}
