"""Benchmark the product against peer libraries, and print one table.

Times are single-threaded CPU seconds, the minimum of several runs. Each module says what is timed.
"""

import argparse
import os
import tempfile
import time
import traceback
from functools import partial
from pathlib import Path

THREAD_POOLS = ("OPENBLAS", "OMP", "MKL", "RAYON")


def load_benchmarks(all_rows):
    """Return the benchmarks by name. Django and numpy read the environment on import."""
    from tests.benchmarks import assembly, commands, estimation, files, printing
    from tests.benchmarks.school import bulk, live, pages, rejections

    return {
        **{f"fit-{name}": partial(estimation.time_calibration, name) for name in files.DESIGNS},
        "fit-graded": estimation.time_graded_calibration,
        "score": estimation.time_scoring,
        "assemble-maximin": assembly.time_maximin,
        "assemble-others": assembly.time_other_specifications,
        "command-calibrate": commands.time_calibrate,
        "command-score": commands.time_score,
        "command-assemble": commands.time_assemble,
        "command-convert": commands.time_convert,
        "command-others": commands.time_other_commands,
        "print-booklet": printing.time_booklet,
        "print-kit": printing.time_kit,
        "pages": partial(pages.time_pages, all_rows),
        "live": live.time_interactive_requests,
        **{f"bulk-{name}": partial(bulk.time_scaling, name) for name in bulk.BENCHMARKS},
        "bulk-backup": bulk.time_backups,
        "refusals": rejections.time_rejections,
    }


def main():
    parser = argparse.ArgumentParser(prog="make bench", description=__doc__)
    parser.add_argument("names", nargs="*", help="run only the jobs with these name prefixes")
    parser.add_argument("--list", action="store_true", help="print the jobs' names")
    parser.add_argument("--every", action="store_true", help="a row for each page and route")
    arguments, start_time = parser.parse_args(), time.monotonic()
    if "BTD_PEER_PYTHON" not in os.environ:
        parser.error("run make bench, or let BTD_PEER_PYTHON name a Python that has peers.txt")
    with tempfile.TemporaryDirectory(prefix="btd-bench-") as directory:
        _isolate_environment(directory)
        benchmarks = load_benchmarks(arguments.every)
        for prefix in arguments.names:
            if not any(name.startswith(prefix) for name in benchmarks):
                parser.error(f"no job begins with {prefix}. There are: {' '.join(benchmarks)}")
        prefixes = tuple(arguments.names or [""])
        selected = {
            name: benchmark for name, benchmark in benchmarks.items() if name.startswith(prefixes)
        }
        if arguments.list:
            print(*selected, sep="\n")
            return
        goal_results, failed_names = _print_table(selected)
    minutes = (time.monotonic() - start_time) / 60
    met_count, unmet_count = goal_results.count(True), goal_results.count(False)
    print(f"\n{met_count} met, {unmet_count} not met, in {minutes:.1f} minutes.")
    if failed_names:
        raise SystemExit(f"These jobs raised an exception: {' '.join(failed_names)}")


def _isolate_environment(directory):
    """Use a temporary database, and a bytecode cache for both the product and its peers."""
    os.environ.setdefault("PYTHONPYCACHEPREFIX", str(Path(directory, "compiled")))
    for name in ("DATABASE_URL", "PYTHONDONTWRITEBYTECODE"):
        os.environ.pop(name, None)
    os.environ.update(
        {f"{pool}_NUM_THREADS": "1" for pool in THREAD_POOLS},
        BTD_BENCH_FOLDER=directory,
        BTD_DATA_DIR=str(Path(directory, "data")),
        BTD_API_RATE="1000000/minute",
        DJANGO_SETTINGS_MODULE="btd_site.settings",
    )


def _print_table(selected):
    """Run the benchmarks. Return each row's `is_goal_met`, and the names of those that raised."""
    from tests.benchmarks.rows import HEADINGS, format_line

    print(format_line(*HEADINGS), flush=True)
    goal_results, failed_names = [], []
    for name, benchmark in selected.items():
        try:
            for row in benchmark():
                print(row, flush=True)
                goal_results.append(row.is_goal_met)
        except Exception:
            traceback.print_exc()
            failed_names.append(name)
    return goal_results, failed_names


if __name__ == "__main__":
    main()
