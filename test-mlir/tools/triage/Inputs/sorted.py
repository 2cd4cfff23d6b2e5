"""Each case is in the class of the bug that a model in Python blames."""

import json
from pathlib import Path

from bench import planted, triage

report = json.loads(Path("report.json").read_text())
triage.require_bugs(planted.ALU, report)
found = {row: triage.culprit(each) for each in report["classes"] for row in each["cases"]}
assert found == {row: bug for row, (_, bug) in enumerate(planted.failing_cases(300, 1))}
