// The Harris corner detector, as Halide-to-Hardware has it in 16 bits.
func.func @harris(%in: memref<64x64xi16>, %out: memref<58x58xi16>) {
  %zero = arith.constant 0 : i16
  %one = arith.constant 1 : i16
  %two = arith.constant 2 : i16
  %four = arith.constant 4 : i16
  %six = arith.constant 6 : i16
  %seven = arith.constant 7 : i16
  %high = arith.constant 255 : i16
  %low = arith.constant -255 : i16
  %lxx = memref.alloc() : memref<62x62xi16>
  %lxy = memref.alloc() : memref<62x62xi16>
  %lyy = memref.alloc() : memref<62x62xi16>
  %cim = memref.alloc() : memref<60x60xi16>
  affine.for %y = 0 to 62 {
    affine.for %x = 0 to 62 {
      %nw = affine.load %in[%y, %x] : memref<64x64xi16>
      %n = affine.load %in[%y, %x + 1] : memref<64x64xi16>
      %ne = affine.load %in[%y, %x + 2] : memref<64x64xi16>
      %w = affine.load %in[%y + 1, %x] : memref<64x64xi16>
      %e = affine.load %in[%y + 1, %x + 2] : memref<64x64xi16>
      %sw = affine.load %in[%y + 2, %x] : memref<64x64xi16>
      %s = affine.load %in[%y + 2, %x + 1] : memref<64x64xi16>
      %se = affine.load %in[%y + 2, %x + 2] : memref<64x64xi16>
      %gx0 = arith.subi %ne, %nw : i16
      %gx1 = arith.subi %e, %w : i16
      %gx2 = arith.subi %se, %sw : i16
      %gx_twice = arith.muli %gx1, %two : i16
      %gx_ends = arith.addi %gx0, %gx2 : i16
      %gx_sum = arith.addi %gx_ends, %gx_twice : i16
      %gx_capped = arith.minsi %gx_sum, %high : i16
      %gx = arith.maxsi %gx_capped, %low : i16
      %gy0 = arith.subi %sw, %nw : i16
      %gy1 = arith.subi %s, %n : i16
      %gy2 = arith.subi %se, %ne : i16
      %gy_twice = arith.muli %gy1, %two : i16
      %gy_ends = arith.addi %gy0, %gy2 : i16
      %gy_sum = arith.addi %gy_ends, %gy_twice : i16
      %gy_capped = arith.minsi %gy_sum, %high : i16
      %gy = arith.maxsi %gy_capped, %low : i16
      %xx = arith.muli %gx, %gx : i16
      %xx_scaled = arith.shrsi %xx, %seven : i16
      affine.store %xx_scaled, %lxx[%y, %x] : memref<62x62xi16>
      %xy = arith.muli %gx, %gy : i16
      %xy_scaled = arith.shrsi %xy, %seven : i16
      affine.store %xy_scaled, %lxy[%y, %x] : memref<62x62xi16>
      %yy = arith.muli %gy, %gy : i16
      %yy_scaled = arith.shrsi %yy, %seven : i16
      affine.store %yy_scaled, %lyy[%y, %x] : memref<62x62xi16>
    }
  }
  affine.for %y = 0 to 60 {
    affine.for %x = 0 to 60 {
      %sums:3 = affine.for %dy = 0 to 3 iter_args(%a = %zero, %b = %zero, %c = %zero) -> (i16, i16, i16) {
        %row:3 = affine.for %dx = 0 to 3 iter_args(%xx = %a, %xy = %b, %yy = %c) -> (i16, i16, i16) {
          %xx_here = affine.load %lxx[%y + %dy, %x + %dx] : memref<62x62xi16>
          %xx_next = arith.addi %xx, %xx_here : i16
          %xy_here = affine.load %lxy[%y + %dy, %x + %dx] : memref<62x62xi16>
          %xy_next = arith.addi %xy, %xy_here : i16
          %yy_here = affine.load %lyy[%y + %dy, %x + %dx] : memref<62x62xi16>
          %yy_next = arith.addi %yy, %yy_here : i16
          affine.yield %xx_next, %xy_next, %yy_next : i16, i16, i16
        }
        affine.yield %row#0, %row#1, %row#2 : i16, i16, i16
      }
      %xx = arith.shrsi %sums#0, %six : i16
      %xy = arith.shrsi %sums#1, %six : i16
      %yy = arith.shrsi %sums#2, %six : i16
      %diagonal = arith.muli %xx, %yy : i16
      %cross = arith.muli %xy, %xy : i16
      %det = arith.subi %diagonal, %cross : i16
      %trace = arith.addi %xx, %yy : i16
      %square = arith.muli %trace, %trace : i16
      %penalty = arith.shrsi %square, %four : i16
      %response = arith.subi %det, %penalty : i16
      affine.store %response, %cim[%y, %x] : memref<60x60xi16>
    }
  }
  affine.for %y = 0 to 58 {
    affine.for %x = 0 to 58 {
      %centre = affine.load %cim[%y + 1, %x + 1] : memref<60x60xi16>
      %peak0 = arith.cmpi sge, %centre, %one : i16
      %nw = affine.load %cim[%y, %x] : memref<60x60xi16>
      %over_nw = arith.cmpi sgt, %centre, %nw : i16
      %peak1 = arith.andi %peak0, %over_nw : i1
      %n = affine.load %cim[%y, %x + 1] : memref<60x60xi16>
      %over_n = arith.cmpi sgt, %centre, %n : i16
      %peak2 = arith.andi %peak1, %over_n : i1
      %ne = affine.load %cim[%y, %x + 2] : memref<60x60xi16>
      %over_ne = arith.cmpi sgt, %centre, %ne : i16
      %peak3 = arith.andi %peak2, %over_ne : i1
      %w = affine.load %cim[%y + 1, %x] : memref<60x60xi16>
      %over_w = arith.cmpi sgt, %centre, %w : i16
      %peak4 = arith.andi %peak3, %over_w : i1
      %e = affine.load %cim[%y + 1, %x + 2] : memref<60x60xi16>
      %over_e = arith.cmpi sgt, %centre, %e : i16
      %peak5 = arith.andi %peak4, %over_e : i1
      %sw = affine.load %cim[%y + 2, %x] : memref<60x60xi16>
      %over_sw = arith.cmpi sgt, %centre, %sw : i16
      %peak6 = arith.andi %peak5, %over_sw : i1
      %s = affine.load %cim[%y + 2, %x + 1] : memref<60x60xi16>
      %over_s = arith.cmpi sgt, %centre, %s : i16
      %peak7 = arith.andi %peak6, %over_s : i1
      %se = affine.load %cim[%y + 2, %x + 2] : memref<60x60xi16>
      %over_se = arith.cmpi sgt, %centre, %se : i16
      %peak8 = arith.andi %peak7, %over_se : i1
      %corner = arith.select %peak8, %high, %zero : i16
      affine.store %corner, %out[%y, %x] : memref<58x58xi16>
    }
  }
  return
}
