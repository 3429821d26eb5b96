"""File commands, timed from start to exit against a script that uses pandas and a peer."""

from tests.benchmarks import files, peers
from tests.benchmarks.measuring import time_command
from tests.benchmarks.rows import BenchmarkRow, check_memory

TARGET = ("--unit=logit", "--mean=0", "--sd=2", "--length=50")


def _compare_with_peer(label, arguments, peer, function, paths, repeats=3):
    cost = time_command(*files.BTD, *arguments)
    peer_cost = peers.time_script(function, *paths, repeats=repeats)
    return BenchmarkRow(
        f"btd {label}", cost, f"pandas and {peer}", peer_cost, 2, check=check_memory(cost)
    )


def time_calibrate():
    for design, (name, *_) in files.DESIGNS.items():
        path = files.write_responses(design)
        command = ("calibrate", path, "--design=fixed")
        yield _compare_with_peer(
            f"calibrate {name}", command, "raschpy", peers.time_raschpy_calibration, [path], 2
        )
    path = files.write_graded_responses()
    command = ("calibrate", path, "--model=graded")
    yield _compare_with_peer(
        "calibrate 10,000 × 24, graded", command, "mirt", peers.time_mirt_graded, [path]
    )


def time_score():
    for by_item, input_label in ((False, "triples"), (True, "rows of 120 marks")):
        paths = files.write_booklet_and_returns(by_item)
        command = ("score", *paths, "--estimator=wle")
        yield _compare_with_peer(
            f"score 100,000 {input_label}", command, "raschpy", peers.time_raschpy_scoring, paths, 1
        )


def time_assemble():
    path = files.write_bank_file()
    command = ("assemble", path, *TARGET)
    yield _compare_with_peer(
        "assemble 50 of 5,000, match", command, "scipy", peers.time_scipy_matching, [path]
    )
    command += ("--method=optimal", *(f"--quota={topic}=10" for topic in files.TOPICS))
    yield _compare_with_peer(
        "assemble 50 of 5,000, optimal", command, "milp", peers.time_milp_assembly, [path], 1
    )


def time_convert():
    path = files.write_bank_file()
    command = ("convert", path, files.get_directory() / "converted.xlsx")
    yield _compare_with_peer(
        "convert 5,000 items to XLSX", command, "openpyxl", peers.time_pandas_workbook, [path]
    )


def time_other_commands():
    yield BenchmarkRow("btd design", time_command(*files.BTD, "design", *TARGET))
    rows = ((f"I{n}", 1 + n % 5 / 4, n / 8 - 2.5, n / 8 - 1.5, n / 8 - 0.5) for n in range(24))
    path = files.write_table("graded-items.csv", "item,a,b1,b2,b3", rows)
    command = (*files.BTD, "tailor", path, "--link=normal", "--persons=1000")
    yield BenchmarkRow("btd tailor 1,000 persons on 24 items", time_command(*command))
