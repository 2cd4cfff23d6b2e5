"""Runs `cgra-tv check` with these arguments, and prints its exit status and a line for each check."""

import json
import subprocess
import sys
import tempfile
from pathlib import Path

with tempfile.TemporaryDirectory() as folder:
    report = Path(folder) / "report.json"
    command = ["cgra-tv", "check", *sys.argv[1:], "--json", str(report), "--reproducer", folder]
    print("status", subprocess.run(command, stdout=sys.stderr, check=False).returncode)
    for check in json.loads(report.read_text())["checks"]:
        print(": ".join(check[key] for key in ("name", "verdict", "reason") if key in check))
