#!/bin/sh
# Writes a C file in the llvm dialect. Its arguments are the output, and then clang's.
set -e
output=$1
shift
clang-22 -S -emit-llvm -o "$output.ll" "$@"
mlir-translate --import-llvm "$output.ll" -o "$output"
