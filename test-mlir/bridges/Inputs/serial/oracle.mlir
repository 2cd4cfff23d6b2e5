// What the serial units should give. Dividing by 0 is undefined, so there any result will do.
func.func @divui(%a: i16, %b: i16) -> i16 {
  %0 = arith.divui %a, %b : i16
  return %0 : i16
}
func.func @remui(%a: i16, %b: i16) -> i16 {
  %0 = arith.remui %a, %b : i16
  return %0 : i16
}
func.func @divsi(%a: i16, %b: i16) -> i16 {
  %0 = arith.divsi %a, %b : i16
  return %0 : i16
}
func.func @remsi(%a: i16, %b: i16) -> i16 {
  %0 = arith.remsi %a, %b : i16
  return %0 : i16
}
func.func @muli(%a: i16, %b: i16) -> i16 {
  %0 = arith.muli %a, %b : i16
  return %0 : i16
}
func.func @unsigned_product(%a: i16, %b: i16) -> i32 {
  %0 = arith.extui %a : i16 to i32
  %1 = arith.extui %b : i16 to i32
  %2 = arith.muli %0, %1 : i32
  return %2 : i32
}
func.func @signed_product(%a: i16, %b: i16) -> i32 {
  %0 = arith.extsi %a : i16 to i32
  %1 = arith.extsi %b : i16 to i32
  %2 = arith.muli %0, %1 : i32
  return %2 : i32
}
