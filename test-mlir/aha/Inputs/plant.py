"""Copies a design of Clockwork's, with numbers changed: FROM TO MEMORY:CONTROLLER:KEY:STEP..."""

import json
import sys
from pathlib import Path

design = json.loads(Path(sys.argv[1]).read_text())
modules = design["namespaces"]["global"]["modules"].values()
configs = [
    own.get("metadata", {}).get("config", {}) for module in modules for own in module.get("instances", {}).values()
]
memories = [config for config in configs if "tb2out_0" in config]
for change in sys.argv[3:]:
    memory, controller, key, step = change.split(":")
    memories[int(memory)][controller][key][0] += int(step)
Path(sys.argv[2]).write_text(json.dumps(design, indent=1))
