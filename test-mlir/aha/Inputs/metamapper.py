"""Checks every pair of MetaMapper's files in a folder, and compares each verdict with its row of `RESULTS.tsv`."""

import csv
import json
import subprocess
import sys
from collections import defaultdict
from pathlib import Path


def checks(stem, report, options):
    report.unlink(missing_ok=True)
    command = ["cgra-tv", "check", f"{stem}.json", f"{stem}_mapped.json", "--json", report, *options]
    subprocess.run(command, capture_output=True, check=False)
    return {check["name"]: check for check in json.loads(report.read_text())["checks"]}


def compare(found, rows, has_stated_latencies):
    assert len(found) == len(rows), rows[0][0]
    for pair, kernel, values, timing, needs_reset_value in rows:
        check, where = found[kernel], f"{pair} {kernel}"
        has_wrong_timing = "only if" in timing or (has_stated_latencies and timing.startswith("differs"))
        is_wrong = values.startswith("differ") or has_wrong_timing
        assert check["verdict"] == ("refuted" if is_wrong else "proved"), where
        assert ("inputs" in check.get("counterexample", {})) == is_wrong, where
        notes_reset_value = any("reset value" in note for note in check.get("notes", []))
        assert notes_reset_value == (not is_wrong and needs_reset_value == "yes"), where


folder, report = map(Path, sys.argv[1:])
pairs = defaultdict(list)
for row in csv.reader((folder / "RESULTS.tsv").read_text().splitlines()[1:], delimiter="\t", quoting=csv.QUOTE_NONE):
    pairs[row[0]].append(row)
for pair, rows in pairs.items():
    stem = folder / pair / f"{Path(pair).name}_compute"
    compare(checks(stem, report, []), rows, has_stated_latencies=False)
    latencies = Path(f"{stem}_kernel_latencies.json")
    if latencies.exists():
        compare(checks(stem, report, ["--latencies", latencies]), rows, has_stated_latencies=True)
print(f"{len(pairs)} pairs agree")
