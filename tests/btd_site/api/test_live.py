"""The documented script and schema-generated requests, against a real server."""

import os
import re
import subprocess
import sys

import pytest
import requests

from tests.support.live_server import ROOT


@pytest.fixture
def api_server(site):
    server = site.start_server(BTD_API_RATE="100000/minute")
    owner = server.create_owner_client()
    owner.get("/account/tokens/")
    page = owner.post("/account/tokens/", {"name": "Script"}).text
    token = re.search(r'value="(btd_[^"]+)"', page)[1]

    def run_python(*command, **variables):
        environment = site.environment | {"BTD_URL": server.url, "BTD_TOKEN": token, **variables}
        process = subprocess.run(
            [sys.executable, *command],
            env=environment,
            cwd=site.directory,
            capture_output=True,
            text=True,
        )
        assert process.returncode == 0, process.stdout + process.stderr + server.output[-3000:]
        return process.stdout

    return server, token, run_python


def test_documented_script_prints_measures(site, api_server):
    _server, _token, run_python = api_server
    matches = re.findall(
        r"[ABC]: (\S+) ± (\S+) brytes", run_python(ROOT / "docs/bank_to_measures.py")
    )
    measures = [float(measure) for measure, _sem in matches]
    assert len(measures) == 3
    assert measures == sorted(measures)
    assert all(2 < float(sem) < 3 for _measure, sem in matches)
    assert (site.directory / "booklet.pdf").read_bytes().startswith(b"%PDF")


def test_schemathesis_finds_no_server_error(api_server):
    server, token, run_python = api_server
    headers = {"Authorization": f"Bearer {token}"}
    run_python(ROOT / "docs/bank_to_measures.py")  # now there is a row 1 of each kind
    responses = {"responses": ("r.csv", "person,Q1,Q2,Q3\na,1,0,0\nb,0,1,1\nc,1,1,0")}
    requests.post(
        f"{server.url}/api/calibrations/", {"bank": 1}, files=responses, headers=headers
    ).raise_for_status()
    report = run_python(
        *("-c", "from schemathesis.cli import schemathesis; schemathesis()", "run"),
        *(f"{server.url}/api/schema/", "--header", f"Authorization: Bearer {token}"),
        *("--checks", "not_a_server_error,response_schema_conformance", "--seed", "1"),
        *(
            "--max-examples",
            os.environ.get("BTD_FUZZ_EXAMPLES", "15"),
            "--phases",
            "coverage,fuzzing",
            "--exclude-method",
            "DELETE",
        ),
        *("--suppress-health-check", "all", "--warnings", "off"),
        SCHEMATHESIS_HOOKS="tests.btd_site.api.real_ids",
    )
    assert re.search(r"Tested: [4-9]\d", report), report
    assert not re.search("ERROR|overtaken", server.output)
