"""Bitwuzla ships no command. This one prints its answer to an SMT-LIB file, then the seconds that it took."""

import sys
import time

import bitwuzla


def main(path: str) -> None:
    start = time.perf_counter()
    parser = bitwuzla.Parser(bitwuzla.TermManager(), bitwuzla.Options())
    parser.parse(path, parse_only=True)
    answer = parser.bitwuzla().check_sat()
    print(answer, time.perf_counter() - start)


if __name__ == "__main__":
    if sys.argv[1] == "--version":
        print(bitwuzla.version())
    else:
        main(sys.argv[1])
