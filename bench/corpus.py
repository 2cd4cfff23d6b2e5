"""AHA's kernels and MetaMapper's output, read in place: their licences do not let us copy them."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any

PROJECT = Path(__file__).resolve().parent.parent
DATA = PROJECT.parent / "shared/aha"
REGENERATED = "regenerated_pe84"

Json = dict[str, Any]


@dataclass(frozen=True)
class Pair:
    name: str
    source: Path
    mapped: Path
    latencies: Path | None

    def arguments(self) -> list[str | Path]:
        """For `cgra-tv check`."""
        files: list[str | Path] = [self.source, self.mapped]
        return [*files, "--latencies", self.latencies] if self.latencies else files


def latency_file(source: Path) -> Path:
    return source.with_stem(f"{source.stem}_kernel_latencies")


def pairs(group: str = "*", only: str = "") -> list[Pair]:
    """The pairs of the folders of `mapped` that match `group`."""
    found = []
    for source in sorted(DATA.glob(f"mapped/{group}/*/*_compute.json")):
        name = f"{source.parent.parent.name}/{source.parent.name}"
        # The latency files of the other folders can be empty or stale, so there latency is inferred.
        latencies = latency_file(source) if name.startswith(REGENERATED) else None
        if only in name:
            found.append(Pair(name, source, source.with_stem(f"{source.stem}_mapped"), latencies))
    return found


def sources(only: str = "") -> dict[str, Path]:
    named = {path.name.removesuffix("_compute.json"): path for path in sorted(DATA.glob("compute/*_compute.json"))}
    return {name: path for name, path in named.items() if only in name}


def load(path: Path) -> Json:
    document: Json = json.loads(path.read_text())
    return document


def modules(document: Json) -> dict[str, Json]:
    found: dict[str, Json] = document["namespaces"]["global"]["modules"]
    return found


def kernels(document: Json) -> dict[str, Json]:
    """By the source's name for them. Where a file holds both, `<name>_mapped` wins over `<name>`."""
    named = sorted((name, module) for name, module in modules(document).items() if name.startswith("hcompute_"))
    return {name.removesuffix("_mapped"): module for name, module in named}


def instances(kernel: Json) -> dict[str, Json]:
    """Empty for a bare wire."""
    found: dict[str, Json] = kernel.get("instances", {})
    return found


def operation(instance: Json) -> str:
    return str(instance.get("genref") or instance["modref"])


def is_pe(instance: Json) -> bool:
    return operation(instance).startswith("global.") and "PE" in operation(instance)


def is_integer(document: Json) -> bool:
    used = (operation(instance) for module in modules(document).values() for instance in instances(module).values())
    return not any(name.startswith("float") for name in used)
