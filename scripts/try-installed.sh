#!/bin/sh
# Usage: try-installed.sh EXAMPLES [PLUGIN]
# Does the main jobs in a new folder, with the cgra-tv, cgra-opt and mlir-opt that are on the PATH.
set -eu

examples=$(realpath "$1")
plugin=${2:+$(realpath "$2")}
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$work"

cgra-tv compile "$examples/gaussian.mlir" -o out
cgra-tv check "$examples/gaussian.mlir" out/design.bs >/dev/null
cgra-tv run out/design.bs --in "$examples/shapes.png" --out by-bitstream.png
cgra-tv run "$examples/gaussian.mlir" --in "$examples/shapes.png" --out by-source.png
cmp by-bitstream.png by-source.png
cgra-opt "$examples/sobel.mlir" --cgra-dataflow --cgra-map --validate-each -o mapped.mlir
if [ -n "$plugin" ]; then
    mlir-opt "$examples/polybench/gemm.mlir" --load-pass-plugin="$plugin" -o gemm.mlir \
        --pass-pipeline='builtin.module(tv-each{pipeline="canonicalize,cse" report=gemm.json})'
    grep -q '^  "verdict": "proved"' gemm.json

    # A reproducer must find its own way to mlir-runner.
    echo 'func.func @f(%a: i8) -> i8 { %r = arith.addi %a, %a : i8  return %r : i8 }' >right.mlir
    sed s/addi/subi/ right.mlir >wrong.mlir
    cgra-tv check right.mlir wrong.mlir --reproducer . >/dev/null 2>&1 || [ $? = 1 ]
    f/run.sh | grep -q '^after: 0$'
fi
echo "$(command -v cgra-tv) works"
