"""Copies a bitstream with one field changed: set_field.py ARRAY FROM TO X Y FIELD VALUE."""

import csv
import sys
from pathlib import Path

array, source, target, x, y, name, value = sys.argv[1:]


def rows(table: str) -> list[dict[str, str]]:
    return list(csv.DictReader((Path(array) / table).read_text().splitlines(), delimiter="\t"))


kind = next(row["kind"] for row in rows("tiles.tsv") if (row["x"], row["y"]) == (x, y))
field = next(row for row in rows("address_map.tsv") if (row["kind"], row["field"]) == (kind, name))
address = int(field["register"]) << 24 | int(field["feature"]) << 16 | int(x) << 8 | int(y)
words = {int(line.split()[0], 16): int(line.split()[1], 16) for line in Path(source).read_text().splitlines()}
low, high = int(field["lo"]), int(field["hi"])
words[address] = words.get(address, 0) & ~((1 << high) - (1 << low)) | int(value, 0) << low
Path(target).write_text("".join(f"{own:08X} {word:08X}\n" for own, word in words.items()))
