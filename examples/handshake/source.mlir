// Doubles the first n words of an array in place, from the last one down, and returns 0.
func.func @double(%x: memref<8xi32>, %n: index) -> index {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  cf.br ^head(%n : index)
^head(%left: index):
  %more = arith.cmpi ne, %left, %c0 : index
  cf.cond_br %more, ^body, ^exit
^body:
  %i = arith.subi %left, %c1 : index
  %word = memref.load %x[%i] : memref<8xi32>
  %twice = arith.addi %word, %word : i32
  memref.store %twice, %x[%i] : memref<8xi32>
  cf.br ^head(%i : index)
^exit:
  return %left : index
}
