// The Harris corner detector: 255 at a corner and 0 elsewhere. out[y, x] is about in[y + 3, x + 3].
// The shifts keep every value within 16 bits.
memref.global "private" constant @sobel : memref<3x3xi16> = dense<[[-1, 0, 1], [-2, 0, 2], [-1, 0, 1]]>

func.func @harris(%in: memref<64x64xi8>, %out: memref<58x58xi8>) {
  %c0 = arith.constant 0 : i16
  %c2 = arith.constant 2 : i16
  %c3 = arith.constant 3 : i16
  %c4 = arith.constant 4 : i16
  %c6 = arith.constant 6 : i16
  %threshold = arith.constant 40 : i16
  %black = arith.constant 0 : i8
  %white = arith.constant 255 : i8
  %sobel = memref.get_global @sobel : memref<3x3xi16>
  %grad_x = memref.alloc() : memref<62x62xi16>
  %grad_y = memref.alloc() : memref<62x62xi16>
  %grad_xx = memref.alloc() : memref<62x62xi16>
  %grad_yy = memref.alloc() : memref<62x62xi16>
  %grad_xy = memref.alloc() : memref<62x62xi16>
  %response = memref.alloc() : memref<60x60xi16>

  // Gradients, from -128 to 127.
  affine.for %y = 0 to 62 {
    affine.for %x = 0 to 62 {
      %sum:2 = affine.for %i = 0 to 3 iter_args(%above_x = %c0, %above_y = %c0) -> (i16, i16) {
        %row:2 = affine.for %j = 0 to 3 iter_args(%partial_x = %above_x, %partial_y = %above_y) -> (i16, i16) {
          %byte = affine.load %in[%y + %i, %x + %j] : memref<64x64xi8>
          %pixel = arith.extui %byte : i8 to i16
          %weight_x = affine.load %sobel[%i, %j] : memref<3x3xi16>
          %weight_y = affine.load %sobel[%j, %i] : memref<3x3xi16>
          %term_x = arith.muli %pixel, %weight_x : i16
          %term_y = arith.muli %pixel, %weight_y : i16
          %next_x = arith.addi %partial_x, %term_x : i16
          %next_y = arith.addi %partial_y, %term_y : i16
          affine.yield %next_x, %next_y : i16, i16
        }
        affine.yield %row#0, %row#1 : i16, i16
      }
      %gx = arith.shrsi %sum#0, %c3 : i16
      %gy = arith.shrsi %sum#1, %c3 : i16
      affine.store %gx, %grad_x[%y, %x] : memref<62x62xi16>
      affine.store %gy, %grad_y[%y, %x] : memref<62x62xi16>
    }
  }

  // Their products.
  affine.for %y = 0 to 62 {
    affine.for %x = 0 to 62 {
      %gx = affine.load %grad_x[%y, %x] : memref<62x62xi16>
      %gy = affine.load %grad_y[%y, %x] : memref<62x62xi16>
      %gxx = arith.muli %gx, %gx : i16
      %gyy = arith.muli %gy, %gy : i16
      %gxy = arith.muli %gx, %gy : i16
      %xx = arith.shrsi %gxx, %c4 : i16
      %yy = arith.shrsi %gyy, %c4 : i16
      %xy = arith.shrsi %gxy, %c4 : i16
      affine.store %xx, %grad_xx[%y, %x] : memref<62x62xi16>
      affine.store %yy, %grad_yy[%y, %x] : memref<62x62xi16>
      affine.store %xy, %grad_xy[%y, %x] : memref<62x62xi16>
    }
  }

  // Box sums give the structure tensor [[a, c], [c, b]]. The response is determinant - trace^2 / 16.
  affine.for %y = 0 to 60 {
    affine.for %x = 0 to 60 {
      %box:3 = affine.for %i = 0 to 3 iter_args(%top_xx = %c0, %top_yy = %c0, %top_xy = %c0) -> (i16, i16, i16) {
        %row:3 = affine.for %j = 0 to 3
            iter_args(%sum_xx = %top_xx, %sum_yy = %top_yy, %sum_xy = %top_xy) -> (i16, i16, i16) {
          %xx = affine.load %grad_xx[%y + %i, %x + %j] : memref<62x62xi16>
          %yy = affine.load %grad_yy[%y + %i, %x + %j] : memref<62x62xi16>
          %xy = affine.load %grad_xy[%y + %i, %x + %j] : memref<62x62xi16>
          %next_xx = arith.addi %sum_xx, %xx : i16
          %next_yy = arith.addi %sum_yy, %yy : i16
          %next_xy = arith.addi %sum_xy, %xy : i16
          affine.yield %next_xx, %next_yy, %next_xy : i16, i16, i16
        }
        affine.yield %row#0, %row#1, %row#2 : i16, i16, i16
      }
      %a = arith.shrsi %box#0, %c6 : i16
      %b = arith.shrsi %box#1, %c6 : i16
      %c = arith.shrsi %box#2, %c6 : i16
      %ab = arith.muli %a, %b : i16
      %cc = arith.muli %c, %c : i16
      %determinant = arith.subi %ab, %cc : i16
      %trace = arith.addi %a, %b : i16
      %quarter = arith.shrsi %trace, %c2 : i16
      %penalty = arith.muli %quarter, %quarter : i16
      %score = arith.subi %determinant, %penalty : i16
      affine.store %score, %response[%y, %x] : memref<60x60xi16>
    }
  }

  // Non-maximum suppression: a corner reaches the threshold, and no neighbour scores higher.
  affine.for %y = 0 to 58 {
    affine.for %x = 0 to 58 {
      %bar = affine.for %i = 0 to 3 iter_args(%above = %threshold) -> i16 {
        %row = affine.for %j = 0 to 3 iter_args(%highest = %above) -> i16 {
          %neighbour = affine.load %response[%y + %i, %x + %j] : memref<60x60xi16>
          %next = arith.maxsi %highest, %neighbour : i16
          affine.yield %next : i16
        }
        affine.yield %row : i16
      }
      %score = affine.load %response[%y + 1, %x + 1] : memref<60x60xi16>
      %is_corner = arith.cmpi sge, %score, %bar : i16
      %mark = arith.select %is_corner, %white, %black : i8
      affine.store %mark, %out[%y, %x] : memref<58x58xi8>
    }
  }

  memref.dealloc %grad_x : memref<62x62xi16>
  memref.dealloc %grad_y : memref<62x62xi16>
  memref.dealloc %grad_xx : memref<62x62xi16>
  memref.dealloc %grad_yy : memref<62x62xi16>
  memref.dealloc %grad_xy : memref<62x62xi16>
  memref.dealloc %response : memref<60x60xi16>
  return
}
