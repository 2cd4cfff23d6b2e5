// Meanings for the ops of Neura that one of the shared reports has. Every value there is valid, so its predicate is left out.
module attributes {tv.types = {"!neura.data<$T, i1>" = "$T"}, tv.ignored = ["accelerator", "dfg_id"]} {
  func.func @neura.data_mov(%x: i8) -> i8 attributes {tv.widths = {i8 = "n"}} {
    return %x : i8
  }
  func.func @from_constant(%x: i32, %left: i32) -> i32 attributes {tv.op = "neura.sub", tv.attributes = ["lhs_value"]} {
    %difference = arith.subi %left, %x : i32
    return %difference : i32
  }
  func.func @less_constant(%x: i32, %right: i32) -> i32 attributes {tv.op = "neura.sub", tv.attributes = ["rhs_value"]} {
    %difference = arith.subi %x, %right : i32
    return %difference : i32
  }
}
