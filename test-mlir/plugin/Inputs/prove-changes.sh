#!/bin/sh
# usage: prove-changes.sh PLUGIN SCRATCH OPTIONS 'PASS...' KERNEL...
# Takes each kernel through the passes in turn. Each must be proved, and must change the kernel: a proof of unchanged IR
# is trivial, and would show nothing.
set -eu
plugin=$1 before=$2.before.mlir after=$2.after.mlir options=$3 passes=$4
shift 4
for kernel; do
  mlir-opt "$kernel" -o "$before"
  for pass in $passes; do
    echo "$kernel: $pass"
    mlir-opt --load-pass-plugin="$plugin" "$before" -o "$after" \
      --pass-pipeline="builtin.module(tv-each{pipeline=\"$pass\" $options})"
    if cmp -s "$before" "$after"; then
      echo "$pass changes nothing in $kernel"
      exit 1
    fi
    mv "$after" "$before"
  done
done
