"""Bitwuzla ships no command. This one prints its answer to an SMT-LIB file, its CPU seconds, and how many of
those went on solving. Given a number of seconds after the file, it ends by SIGALRM once it has solved for that long."""

import signal
import sys
import time

import bitwuzla


def main(path: str, solving_cap: str = "0") -> None:
    start = time.process_time()
    parser = bitwuzla.Parser(bitwuzla.TermManager(), bitwuzla.Options())
    parser.parse(path, parse_only=True)
    parsed = time.process_time()
    signal.alarm(int(solving_cap))
    answer = parser.bitwuzla().check_sat()
    signal.alarm(0)
    end = time.process_time()
    print(answer, end - start, end - parsed)


if __name__ == "__main__":
    if sys.argv[1] == "--version":
        print(bitwuzla.version())
    else:
        main(*sys.argv[1:])
