func.func @blend(%a: i8, %b: i8) -> i16 {
  %mean = "dsp.average"(%a, %b) : (i8, i8) -> i8
  %wide = arith.extui %mean : i8 to i16
  %result = "dsp.scale"(%wide) {shift = 4} : (i16) -> i16
  return %result : i16
}
