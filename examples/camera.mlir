// A camera pipeline: hot-pixel removal, Bayer demosaic, colour correction and a tone curve.
// The sensor's even rows are R G R G ..., and its odd rows G B G B ...

// From sensor colours to display colours, in 32nds. Each row sums to 32, so grey stays grey.
memref.global "private" constant @correction : memref<3x3xi16> = dense<[[52, -15, -5], [-9, 49, -8], [-2, -17, 51]]>

// 255 (v / 255)^(1 / 2.2)
memref.global "private" constant @gamma : memref<256xi8> = dense<[
    0,  21,  28,  34,  39,  43,  46,  50,  53,  56,  59,  61,  64,  66,  68,  70,
   72,  74,  76,  78,  80,  82,  84,  85,  87,  89,  90,  92,  93,  95,  96,  98,
   99, 101, 102, 103, 105, 106, 107, 109, 110, 111, 112, 114, 115, 116, 117, 118,
  119, 120, 122, 123, 124, 125, 126, 127, 128, 129, 130, 131, 132, 133, 134, 135,
  136, 137, 138, 139, 140, 141, 142, 143, 144, 144, 145, 146, 147, 148, 149, 150,
  151, 151, 152, 153, 154, 155, 156, 156, 157, 158, 159, 160, 160, 161, 162, 163,
  164, 164, 165, 166, 167, 167, 168, 169, 170, 170, 171, 172, 173, 173, 174, 175,
  175, 176, 177, 178, 178, 179, 180, 180, 181, 182, 182, 183, 184, 184, 185, 186,
  186, 187, 188, 188, 189, 190, 190, 191, 192, 192, 193, 194, 194, 195, 195, 196,
  197, 197, 198, 199, 199, 200, 200, 201, 202, 202, 203, 203, 204, 205, 205, 206,
  206, 207, 207, 208, 209, 209, 210, 210, 211, 212, 212, 213, 213, 214, 214, 215,
  215, 216, 217, 217, 218, 218, 219, 219, 220, 220, 221, 221, 222, 223, 223, 224,
  224, 225, 225, 226, 226, 227, 227, 228, 228, 229, 229, 230, 230, 231, 231, 232,
  232, 233, 233, 234, 234, 235, 235, 236, 236, 237, 237, 238, 238, 239, 239, 240,
  240, 241, 241, 242, 242, 243, 243, 244, 244, 245, 245, 246, 246, 247, 247, 248,
  248, 249, 249, 249, 250, 250, 251, 251, 252, 252, 253, 253, 254, 254, 255, 255
]>

func.func @camera(%raw: memref<64x64xi8>, %out: memref<58x58x3xi8>) {
  %even = arith.constant 0 : index
  %c0 = arith.constant 0 : i16
  %c1 = arith.constant 1 : i16
  %c2 = arith.constant 2 : i16
  %c5 = arith.constant 5 : i16
  %c255 = arith.constant 255 : i16
  %correction = memref.get_global @correction : memref<3x3xi16>
  %gamma = memref.get_global @gamma : memref<256xi8>
  %clean = memref.alloc() : memref<60x60xi16>
  %red = memref.alloc() : memref<58x58xi16>
  %green = memref.alloc() : memref<58x58xi16>
  %blue = memref.alloc() : memref<58x58xi16>

  // No pixel may be brighter than all of its four neighbours of the same colour.
  affine.for %y = 0 to 60 {
    affine.for %x = 0 to 60 {
      %n = affine.load %raw[%y, %x + 2] : memref<64x64xi8>
      %w = affine.load %raw[%y + 2, %x] : memref<64x64xi8>
      %here = affine.load %raw[%y + 2, %x + 2] : memref<64x64xi8>
      %e = affine.load %raw[%y + 2, %x + 4] : memref<64x64xi8>
      %s = affine.load %raw[%y + 4, %x + 2] : memref<64x64xi8>
      %upright = arith.maxui %n, %s : i8
      %level = arith.maxui %w, %e : i8
      %brightest = arith.maxui %upright, %level : i8
      %byte = arith.minui %here, %brightest : i8
      %pixel = arith.extui %byte : i8 to i16
      affine.store %pixel, %clean[%y, %x] : memref<60x60xi16>
    }
  }

  // Bilinear demosaic. The parity of a site says which neighbours have the two colours that it lacks.
  affine.for %y = 0 to 58 {
    affine.for %x = 0 to 58 {
      %nw = affine.load %clean[%y, %x] : memref<60x60xi16>
      %n = affine.load %clean[%y, %x + 1] : memref<60x60xi16>
      %ne = affine.load %clean[%y, %x + 2] : memref<60x60xi16>
      %w = affine.load %clean[%y + 1, %x] : memref<60x60xi16>
      %here = affine.load %clean[%y + 1, %x + 1] : memref<60x60xi16>
      %e = affine.load %clean[%y + 1, %x + 2] : memref<60x60xi16>
      %sw = affine.load %clean[%y + 2, %x] : memref<60x60xi16>
      %s = affine.load %clean[%y + 2, %x + 1] : memref<60x60xi16>
      %se = affine.load %clean[%y + 2, %x + 2] : memref<60x60xi16>

      %level2 = arith.addi %w, %e : i16
      %level = arith.shrui %level2, %c1 : i16
      %upright2 = arith.addi %n, %s : i16
      %upright = arith.shrui %upright2, %c1 : i16
      %sides4 = arith.addi %level2, %upright2 : i16
      %sides = arith.shrui %sides4, %c2 : i16
      %top = arith.addi %nw, %ne : i16
      %bottom = arith.addi %sw, %se : i16
      %corners4 = arith.addi %top, %bottom : i16
      %corners = arith.shrui %corners4, %c2 : i16

      %row_parity = affine.apply affine_map<(i) -> ((i + 1) mod 2)>(%y)
      %column_parity = affine.apply affine_map<(i) -> ((i + 1) mod 2)>(%x)
      %red_row = arith.cmpi eq, %row_parity, %even : index
      %red_column = arith.cmpi eq, %column_parity, %even : index
      %green_site = arith.xori %red_row, %red_column : i1

      %r_in_red_row = arith.select %red_column, %here, %level : i16
      %r_in_blue_row = arith.select %red_column, %upright, %corners : i16
      %b_in_red_row = arith.select %red_column, %corners, %upright : i16
      %b_in_blue_row = arith.select %red_column, %level, %here : i16
      %r = arith.select %red_row, %r_in_red_row, %r_in_blue_row : i16
      %g = arith.select %green_site, %here, %sides : i16
      %b = arith.select %red_row, %b_in_red_row, %b_in_blue_row : i16
      affine.store %r, %red[%y, %x] : memref<58x58xi16>
      affine.store %g, %green[%y, %x] : memref<58x58xi16>
      affine.store %b, %blue[%y, %x] : memref<58x58xi16>
    }
  }

  // Colour correction, then the tone curve.
  affine.for %y = 0 to 58 {
    affine.for %x = 0 to 58 {
      %r = affine.load %red[%y, %x] : memref<58x58xi16>
      %g = affine.load %green[%y, %x] : memref<58x58xi16>
      %b = affine.load %blue[%y, %x] : memref<58x58xi16>
      affine.for %channel = 0 to 3 {
        %weight_r = affine.load %correction[%channel, 0] : memref<3x3xi16>
        %weight_g = affine.load %correction[%channel, 1] : memref<3x3xi16>
        %weight_b = affine.load %correction[%channel, 2] : memref<3x3xi16>
        %from_r = arith.muli %r, %weight_r : i16
        %from_g = arith.muli %g, %weight_g : i16
        %from_b = arith.muli %b, %weight_b : i16
        %partial = arith.addi %from_r, %from_g : i16
        %sum = arith.addi %partial, %from_b : i16
        %linear = arith.shrsi %sum, %c5 : i16
        %floored = arith.maxsi %linear, %c0 : i16
        %clamped = arith.minsi %floored, %c255 : i16
        %entry = arith.index_castui %clamped : i16 to index
        %toned = memref.load %gamma[%entry] : memref<256xi8>
        affine.store %toned, %out[%y, %x, %channel] : memref<58x58x3xi8>
      }
    }
  }

  memref.dealloc %clean : memref<60x60xi16>
  memref.dealloc %red : memref<58x58xi16>
  memref.dealloc %green : memref<58x58xi16>
  memref.dealloc %blue : memref<58x58xi16>
  return
}
