// The meanings of the ops of a dialect `dsp`.

// A function that is named after the op.
func.func @dsp.average(%a: i8, %b: i8) -> i8 attributes {tv.widths = {i8 = "n", i9 = "n + 1"}} {
  %one = arith.constant 1 : i9
  %left = arith.extui %a : i8 to i9
  %right = arith.extui %b : i8 to i9
  %sum = arith.addi %left, %right : i9
  %half = arith.shrui %sum, %one : i9
  %result = arith.trunci %half : i9 to i8
  return %result : i8
}

// `tv.op` names the op, so that it can have a function for each type. `tv.attributes` become the last arguments.
func.func @scale_i8(%x: i8, %shift: i8) -> i8 attributes {tv.op = "dsp.scale", tv.attributes = ["shift"]} {
  %result = arith.shli %x, %shift : i8
  return %result : i8
}

func.func @scale_i16(%x: i16, %shift: i16) -> i16 attributes {tv.op = "dsp.scale", tv.attributes = ["shift"]} {
  %result = arith.shli %x, %shift : i16
  return %result : i16
}
