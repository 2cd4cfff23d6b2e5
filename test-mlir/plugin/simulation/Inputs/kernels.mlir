// Loops that are not affine. Each is steered or addressed by data.

func.func @gcd(%a: i32, %b: i32) -> i32 {
  %r:2 = scf.while (%x = %a, %y = %b) : (i32, i32) -> (i32, i32) {
    %zero = arith.constant 0 : i32
    %more = arith.cmpi ne, %y, %zero : i32
    scf.condition(%more) %x, %y : i32, i32
  } do {
  ^bb0(%x: i32, %y: i32):
    %one = arith.constant 1 : i32
    %same = arith.muli %x, %one : i32
    %rest = arith.remui %same, %y : i32
    scf.yield %y, %rest : i32, i32
  }
  return %r#0 : i32
}

func.func @spmv(%rows: memref<?xi32>, %columns: memref<?xi32>, %values: memref<?xf32>, %x: memref<?xf32>, %y: memref<?xf32>) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %n = memref.dim %y, %c0 : memref<?xf32>
  scf.for %i = %c0 to %n step %c1 {
    %zero = arith.constant 0.0 : f32
    %next = arith.addi %i, %c1 : index
    %first = memref.load %rows[%i] : memref<?xi32>
    %last = memref.load %rows[%next] : memref<?xi32>
    %low = arith.index_cast %first : i32 to index
    %high = arith.index_cast %last : i32 to index
    %sum = scf.for %k = %low to %high step %c1 iter_args(%so_far = %zero) -> f32 {
      %column = memref.load %columns[%k] : memref<?xi32>
      %j = arith.index_cast %column : i32 to index
      %a = memref.load %values[%k] : memref<?xf32>
      %again = arith.index_cast %column : i32 to index
      %b = memref.load %x[%again] : memref<?xf32>
      %product = arith.mulf %a, %b : f32
      %more = arith.addf %so_far, %product : f32
      scf.yield %more : f32
    }
    memref.store %sum, %y[%i] : memref<?xf32>
  }
  return
}

// It counts up to a zero, and scatters what it gathers.
func.func @histogram(%data: memref<?xi8>, %weights: memref<256xi32>, %bins: memref<256xi32>, %scale: i32) {
  %c0 = arith.constant 0 : index
  %end = scf.while (%i = %c0) : (index) -> index {
    %byte = memref.load %data[%i] : memref<?xi8>
    %zero = arith.constant 0 : i8
    %more = arith.cmpi ne, %byte, %zero : i8
    scf.condition(%more) %i : index
  } do {
  ^bb0(%i: index):
    %c1 = arith.constant 1 : index
    %byte = memref.load %data[%i] : memref<?xi8>
    %bin = arith.index_castui %byte : i8 to index
    %square = arith.muli %scale, %scale overflow<nsw> : i32
    %weight = memref.load %weights[%bin] : memref<256xi32>
    %scaled = arith.muli %weight, %square overflow<nsw> : i32
    %old = memref.load %bins[%bin] : memref<256xi32>
    %new = arith.addi %old, %scaled overflow<nsw> : i32
    memref.store %new, %bins[%bin] : memref<256xi32>
    %next = arith.addi %i, %c1 : index
    scf.yield %next : index
  }
  return
}

func.func @search(%data: memref<?xi32>, %key: i32) -> index {
  %c0 = arith.constant 0 : index
  %n = memref.dim %data, %c0 : memref<?xi32>
  cf.br ^test(%c0 : index)
^test(%i: index):
  %more = arith.cmpi slt, %i, %n : index
  cf.cond_br %more, ^look, ^missing
^look:
  %value = memref.load %data[%i] : memref<?xi32>
  %is_key = arith.cmpi eq, %value, %key : i32
  cf.cond_br %is_key, ^done(%i : index), ^step
^step:
  %c1 = arith.constant 1 : index
  %next = arith.addi %i, %c1 : index
  cf.br ^test(%next : index)
^missing:
  %none = arith.constant -1 : index
  cf.br ^done(%none : index)
^done(%position: index):
  return %position : index
}

// Its variables are on the stack.
func.func @collatz(%start: i32) -> i32 {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %zero = arith.constant 0 : i32
  %one = arith.constant 1 : i32
  %two = arith.addi %one, %one : i32
  %three = arith.addi %two, %one : i32
  %state = memref.alloca() : memref<2xi32>
  %peak = memref.alloca() : memref<i32>
  memref.store %start, %state[%c0] : memref<2xi32>
  memref.store %zero, %state[%c1] : memref<2xi32>
  memref.store %start, %peak[] : memref<i32>
  cf.br ^test
^test:
  %x = memref.load %state[%c0] : memref<2xi32>
  %more = arith.cmpi sgt, %x, %one : i32
  cf.cond_br %more, ^step, ^done
^step:
  %low = arith.andi %x, %one : i32
  %is_odd = arith.cmpi ne, %low, %zero : i32
  cf.cond_br %is_odd, ^odd, ^even
^odd:
  %triple = arith.muli %x, %three : i32
  %up = arith.addi %triple, %one : i32
  memref.store %up, %state[%c0] : memref<2xi32>
  %old = memref.load %peak[] : memref<i32>
  %higher = arith.maxsi %old, %up : i32
  memref.store %higher, %peak[] : memref<i32>
  cf.br ^count
^even:
  %half = arith.divsi %x, %two : i32
  memref.store %half, %state[%c0] : memref<2xi32>
  cf.br ^count
^count:
  %steps = memref.load %state[%c1] : memref<2xi32>
  %further = arith.addi %steps, %one : i32
  memref.store %further, %state[%c1] : memref<2xi32>
  cf.br ^test
^done:
  %total = memref.load %state[%c1] : memref<2xi32>
  %top = memref.load %peak[] : memref<i32>
  %both = arith.xori %total, %top : i32
  return %both : i32
}

// An insertion sort, through a buffer of its own.
func.func @sort(%data: memref<?xi32>) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %n = memref.dim %data, %c0 : memref<?xi32>
  %sorted = memref.alloc(%n) : memref<?xi32>
  scf.for %i = %c0 to %n step %c1 {
    %key = memref.load %data[%i] : memref<?xi32>
    %hole = scf.while (%j = %i) : (index) -> index {
      %zero = arith.constant 0 : index
      %has_left = arith.cmpi sgt, %j, %zero : index
      %moves = scf.if %has_left -> i1 {
        %left = arith.subi %j, %c1 : index
        %other = memref.load %sorted[%left] : memref<?xi32>
        %greater = arith.cmpi sgt, %other, %key : i32
        scf.yield %greater : i1
      } else {
        %no = arith.constant false
        scf.yield %no : i1
      }
      scf.condition(%moves) %j : index
    } do {
    ^bb0(%j: index):
      %left = arith.subi %j, %c1 : index
      %other = memref.load %sorted[%left] : memref<?xi32>
      memref.store %other, %sorted[%j] : memref<?xi32>
      scf.yield %left : index
    }
    memref.store %key, %sorted[%hole] : memref<?xi32>
  }
  scf.for %i = %c0 to %n step %c1 {
    %value = memref.load %sorted[%i] : memref<?xi32>
    memref.store %value, %data[%i] : memref<?xi32>
  }
  memref.dealloc %sorted : memref<?xi32>
  return
}
