// Solves l x = b for a lower triangular l, of any size.
func.func @trisolv(%n: index, %l: memref<?x?xf32>, %x: memref<?xf32>, %b: memref<?xf32>) {
  affine.for %i = 0 to %n {
    %wanted = affine.load %b[%i] : memref<?xf32>
    affine.store %wanted, %x[%i] : memref<?xf32>
    affine.for %j = 0 to affine_map<(d0) -> (d0)>(%i) {
      %weight = affine.load %l[%i, %j] : memref<?x?xf32>
      %known = affine.load %x[%j] : memref<?xf32>
      %term = arith.mulf %weight, %known : f32
      %partial = affine.load %x[%i] : memref<?xf32>
      %next = arith.subf %partial, %term : f32
      affine.store %next, %x[%i] : memref<?xf32>
    }
    %rest = affine.load %x[%i] : memref<?xf32>
    %diagonal = affine.load %l[%i, %i] : memref<?x?xf32>
    %solved = arith.divf %rest, %diagonal : f32
    affine.store %solved, %x[%i] : memref<?xf32>
  }
  return
}
