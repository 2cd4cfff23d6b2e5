"""Checks random Verilog modules against Icarus. Only a true claim may be proved, and only a false one refuted."""

import argparse
import random
import re
import shutil
import subprocess
import sys
import time
from collections import Counter
from itertools import takewhile
from pathlib import Path

from .claims import claims, write_bridge
from .modules import Sample, generate
from .simulate import simulate

OUTCOMES = ("proved", "unknown", "refused", "not simulated", "wrong")
BAD_INPUT = 2


def judge(sample: Sample, seed: int, source: Path, options: argparse.Namespace) -> tuple[str, str]:
    """One of the outcomes, and what there is to say about it."""
    source.write_text(sample.module.text())
    results = simulate(source, sample.module.latency)
    if results is None:
        return "not simulated", ""
    made = claims(results, random.Random(seed))
    bridge = write_bridge(source, sample.module.latency, made)
    command = ["cgra-tv", "bridge", str(bridge), "-o", str(source.parent / "report")]
    command += [f"--timeout={options.timeout}", *(f"--assume={what}" for what in options.assume)]
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    printed = done.stdout + done.stderr
    remarks = re.findall(r"^ +reason +(.*)", printed, re.MULTILINE) or re.findall(r"error: (.*)", printed)
    reason = remarks[0] if remarks else ""
    if done.returncode == BAD_INPUT:
        return "refused", reason
    lines = re.findall(r"^(proved|refuted|unknown) +(\w+)", printed, re.MULTILINE)
    verdicts = {name: verdict for verdict, name in lines}
    for claim in made:
        if claim.name not in verdicts:
            return "wrong", f"no verdict on {claim.name}, and the exit status is {done.returncode}"
        if verdicts[claim.name] == ("refuted" if claim.is_true else "proved"):
            return "wrong", f"{claim.name} is {verdicts[claim.name]}"
    is_decided = verdicts.get("table") == "proved" and verdicts.get("mutant") == "refuted"
    return ("proved", "") if is_decided else ("unknown", reason)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, epilog="CGRA_TV_YOSYS chooses the Yosys.")
    parser.add_argument("folder", type=Path, help="where wrong verdicts, and tame modules without a proof, are kept")
    parser.add_argument("--seed", type=int, default=0, help="the first seed")
    parser.add_argument("--count", type=int, default=600, help="how many modules")
    parser.add_argument("--minutes", type=float, default=float("inf"), help="start no module after this time")
    parser.add_argument("--slang", action="store_true", help="name the files .sv, so that read_slang reads them")
    parser.add_argument("--assume", action="append", default=[], help="`synthesis` shows what the check prevents")
    parser.add_argument("--timeout", type=float, default=60, help="seconds for each claim")
    options = parser.parse_args()
    counts = {"tame": Counter[str](), "wild": Counter[str]()}
    end = time.monotonic() + options.minutes * 60
    for seed in takewhile(lambda _: time.monotonic() < end, range(options.seed, options.seed + options.count)):
        sample, folder = generate(seed, options.slang), options.folder / str(seed)
        folder.mkdir(parents=True, exist_ok=True)
        outcome, remark = judge(sample, seed, folder / ("unit.sv" if options.slang else "unit.v"), options)
        counts["wild" if sample.is_wild else "tame"][outcome] += 1
        if outcome == "wrong" or (outcome != "proved" and not sample.is_wild):
            print(f"{folder}: {sample.theme}: {outcome}: {remark}", flush=True)
        else:
            shutil.rmtree(folder)
    for grammar, counted in counts.items():
        print(f"{grammar}: {', '.join(f'{counted[outcome]} {outcome}' for outcome in OUTCOMES)}")
    return int(any(counted["wrong"] for counted in counts.values()))


if __name__ == "__main__":
    sys.exit(main())
