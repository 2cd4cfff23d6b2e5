// A constant may hold its elements in another order.
// RUN: %pair && %mutate before.mlir after.mlir 's/3x2xi32/2x3xi32/g; s/dense<.*>/dense<[[1, 3, 5], [2, 4, 6]]>/; s/%%w\[%%k, %%j\]/%%w[%%j, %%k]/; s/@weights/@transposed/'
// RUN: %proves after.mlir
// RUN: %mutate after.mlir wrong.mlir 's/\[1, 3, 5\], \[2, 4, 6\]/[1, 2, 3], [4, 5, 6]/' && %refutes wrong.mlir

//--- before.mlir
memref.global "private" constant @weights : memref<3x2xi32> = dense<[[1, 2], [3, 4], [5, 6]]>

func.func @f(%a: memref<?x3xi32> {llvm.noalias}, %out: memref<?x2xi32> {llvm.noalias}) {
  %c0 = arith.constant 0 : index
  %n = memref.dim %a, %c0 : memref<?x3xi32>
  %w = memref.get_global @weights : memref<3x2xi32>
  affine.for %i = 0 to %n {
    affine.for %j = 0 to 2 {
      affine.for %k = 0 to 3 {
        %x = affine.load %a[%i, %k] : memref<?x3xi32>
        %y = affine.load %w[%k, %j] : memref<3x2xi32>
        %old = affine.load %out[%i, %j] : memref<?x2xi32>
        %product = arith.muli %x, %y : i32
        %sum = arith.addi %old, %product : i32
        affine.store %sum, %out[%i, %j] : memref<?x2xi32>
      }
    }
  }
  return
}
