"""Checks the layering of the crates, and counts the lines that a proof trusts.

A trusted crate must not use an untrusted one, a validator must not use a lowering, and only a trusted crate may start a
proof. Exits with 1, and says why, if one of these does not hold.
"""

import argparse
import re
import sys
import tomllib
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

# In the order of the layers: a crate may depend only on those before it.
LAYERS = [
    "src/ir",
    "src/solve",
    "src/check",
    "src/fabric",
    "src/infer",
    "src/explain",
    "dialects",
    "passes/import",
    "passes/lower",
    "passes/validate",
    "tools",
    "tools/plugin",
]
TRUSTED = {"src/ir", "src/solve", "src/check", "src/fabric", "dialects", "passes/import"}
LOWERINGS, VALIDATORS = "passes/lower", "passes/validate"
DEPENDENCY_TABLES = ["dependencies", "dev-dependencies", "build-dependencies"]

UNIT_TESTS = re.compile(r"^#\[cfg\(test\)\]\nmod \w+ \{$.*?^\}$", re.MULTILINE | re.DOTALL)
TEST_MODULE = re.compile(r"^#\[cfg\(test\)\]\n(?:pub\S* )?mod (\w+);", re.MULTILINE)
# `Proof` is the only way to `Proved`. A glob import could bring it in unseen.
NAMES_PROOF = re.compile(r"\bProof::|\bcgra_tv_check::(\{[^;]*)?(\bProof\b|\*)")
BORROWS_SOURCE = re.compile(r"#\[path\b|\binclude!")


@dataclass
class Source:
    path: Path
    lines: list[str]
    """Without blank lines, comments and unit tests."""


def sources(folder: Path) -> list[Source]:
    texts = {path: path.read_text() for path in sorted(folder.rglob("*")) if path.suffix in {".rs", ".cpp"}}
    tests = {
        (path.parent if path.stem in {"mod", "lib"} else path.with_suffix("")) / name
        for path, text in texts.items()
        for name in TEST_MODULE.findall(text)
    }
    found = []
    for path, text in texts.items():
        if tests.isdisjoint([path.with_suffix(""), *path.parents]):
            lines = (line.strip() for line in UNIT_TESTS.sub("", text).splitlines())
            found.append(Source(path, [line for line in lines if line and not line.startswith("//")]))
    return found


def count(folder: Path) -> int:
    return sum(len(source.lines) for source in sources(folder))


def manifest(folder: Path) -> dict[str, Any]:
    return tomllib.loads((folder / "Cargo.toml").read_text())


def dependencies(root: Path, crate: str) -> Iterator[str]:
    """The folders of the workspace's crates that `crate` names, under whatever name."""
    own, shared = manifest(root / crate), manifest(root)["workspace"]["dependencies"]
    for scope in [own, *own.get("target", {}).values()]:
        for name, entry in (item for table in DEPENDENCY_TABLES for item in scope.get(table, {}).items()):
            is_shared = isinstance(entry, dict) and entry.get("workspace")
            base, definition = (root, shared[name]) if is_shared else (root / crate, entry)
            if isinstance(definition, dict) and "path" in definition:
                yield (base / definition["path"]).resolve().relative_to(root).as_posix()


def violations(root: Path) -> Iterator[str]:
    for member in sorted(set(manifest(root)["workspace"]["members"]) - set(LAYERS)):
        yield f"{member} has no place among the layers"
    for position, crate in enumerate(LAYERS):
        for used in dependencies(root, crate):
            if crate in TRUSTED and used not in TRUSTED:
                yield f"{crate} is trusted, and uses {used}, which is not"
            elif (crate, used) == (VALIDATORS, LOWERINGS):
                yield f"{crate} uses {used}, whose results it checks"
            elif used not in LAYERS[:position]:
                yield f"{crate} uses {used}, which is not below it"
        for source in sources(root / crate / "src"):
            name, code = source.path.relative_to(root), "\n".join(source.lines)
            if crate not in TRUSTED and NAMES_PROOF.search(code):
                yield f"{name} is not trusted, and names Proof"
            if BORROWS_SOURCE.search(code):
                yield f"{name} includes a source file by its path, which hides a dependency"


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("root", nargs="?", type=Path, default=Path(__file__).parent.parent, help="the workspace")
    root = parser.parse_args().root.resolve()
    counts = {crate: count(root / crate / "src") for crate in LAYERS}
    print("Lines of code, without blank lines, comments and tests:")
    for crate, lines in counts.items():
        print(f"{lines:8,}  {crate}{' (trusted)' if crate in TRUSTED else ''}")
    print(f"{sum(counts[crate] for crate in TRUSTED):8,}  trusted in all")
    problems = list(violations(root))
    for problem in problems:
        print(f"error: {problem}", file=sys.stderr)
    return 1 if problems else 0


if __name__ == "__main__":
    sys.exit(main())
