"""CPU time and peak memory. The peers' interpreter runs this too: import no product code."""

import os
import pickle
import resource
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

_RSS_UNITS_PER_MEGABYTE = 2**20 if sys.platform == "darwin" else 2**10


@dataclass(frozen=True)
class Cost:
    seconds: float
    megabytes: float  # peak RSS of the process, including the interpreter and the input
    result: object = None


def select_fastest(costs):
    return min(costs, key=lambda cost: cost.seconds)


def time_call(function, repeats=1, setup=lambda: None):
    """Return the lowest Cost of `repeats` calls. `setup` runs before each, untimed."""

    def time_once():
        setup()
        start_time = time.process_time()
        result = function()
        seconds = time.process_time() - start_time
        return Cost(seconds, _get_peak_megabytes(resource.RUSAGE_SELF), result)

    return select_fastest(time_once() for _ in range(repeats))


def call_in_subprocess(function, *arguments, python=sys.executable, **environment):
    """Return `function(*arguments)` from a new process, with no inherited caches or peak RSS."""
    with tempfile.TemporaryDirectory() as directory:
        pickle_path = Path(directory, "call")
        pickle_path.write_bytes(pickle.dumps((function, arguments)))
        code = f"from {__name__} import _execute_call; _execute_call()"
        # A child inherits its parent's peak RSS, so start it from an intermediate shell.
        command = ["sh", "-c", '"$@"; exit', "sh", python, "-c", code, pickle_path]
        _run_command(command, os.environ | environment)
        return pickle.loads(pickle_path.read_bytes())


def time_command(*command, repeats=3, **environment):
    """Return the lowest Cost of `repeats` runs of `command`. `result` is its stdout."""
    return select_fastest(
        call_in_subprocess(_time_child, [*map(str, command)], **environment) for _ in range(repeats)
    )


def _execute_call():
    pickle_path = Path(sys.argv[1])
    function, arguments = pickle.loads(pickle_path.read_bytes())
    pickle_path.write_bytes(pickle.dumps(function(*arguments)))


def _time_child(command):
    stdout = _run_command(command, os.environ)
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return Cost(
        usage.ru_utime + usage.ru_stime, _get_peak_megabytes(resource.RUSAGE_CHILDREN), stdout
    )


def _run_command(command, environment):
    process = subprocess.run(command, env=environment, capture_output=True, text=True)
    if process.returncode:
        raise RuntimeError(process.stderr[-3000:])
    return process.stdout


def _get_peak_megabytes(who):
    return resource.getrusage(who).ru_maxrss / _RSS_UNITS_PER_MEGABYTE
