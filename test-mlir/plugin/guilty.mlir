// The wrapper names the pass at fault and stops there. The report has each step.
// RUN: rm -rf %t && mkdir %t && cd %t
// RUN: %exits 1 %opt %s --pass-pipeline='builtin.module(tv-each{pipeline="cse,func.func(sccp,canonicalize),symbol-dce" report=r.json reproducer=.})' | FileCheck %s
// CHECK: guilty.mlir:{{.*}} error: canonicalize miscompiled @f
// RUN: FileCheck %s --check-prefix=REPORT --implicit-check-not=symbol-dce < r.json
// REPORT: "verdict": "refuted"
// REPORT: "pass": "cse"
// REPORT: "pass": "sccp"
// REPORT: "pass": "canonicalize"

// RUN: env TMPDIR=%t %exits 1 cgra-opt %s --cse --canonicalize --validate-each | FileCheck %s

// A snapshot and a check go around any passes, on the module or on each function.
// RUN: %opt %s --pass-pipeline='builtin.module(tv-snapshot,cse,sccp,tv-check)' | FileCheck %s --check-prefix=IR
// IR: arith.index_cast
// RUN: %exits 1 %opt %s --pass-pipeline='builtin.module(tv-snapshot,cse,canonicalize,tv-check{reproducer=.})' | FileCheck %s --check-prefix=AROUND
// RUN: %exits 1 %opt %s --pass-pipeline='builtin.module(func.func(tv-snapshot,canonicalize,tv-check{reproducer=.}))' | FileCheck %s --check-prefix=AROUND
// AROUND: miscompiled @f
// RUN: %exits 1 %opt %s --pass-pipeline='builtin.module(tv-check)' | FileCheck %s --check-prefix=ALONE
// ALONE: nothing to compare with

// Nothing excuses a refutation.
// RUN: echo 'accept = [{ function = "f" }]' > known.toml
// RUN: %exits 1 %opt %s --pass-pipeline='builtin.module(tv-each{pipeline=canonicalize allow-unknown baseline=known.toml reproducer=.})' | FileCheck %s
func.func @f(%x: index) -> index {
  %narrow = arith.index_cast %x : index to i8
  %wide = arith.index_cast %narrow : i8 to index
  return %wide : index
}
