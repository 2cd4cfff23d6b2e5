// vadd.vv and vsub.vv of RISC-V, for a register of VLEN bits. Masked and tail elements stay undisturbed.
//
// It is a row of byte adders, whose carries are cut at the borders of the elements.
module vector_adder #(
    parameter VLEN = 256
) (
    input  wire [1:0]                vsew,  // An element has 8 << vsew bits.
    input  wire                      subtract,
    input  wire [$clog2(VLEN/8):0]   vl,
    input  wire                      vm,
    input  wire [VLEN/8-1:0]         v0,
    input  wire [VLEN-1:0]           vs2, vs1, old_vd,
    output wire [VLEN-1:0]           vd
);
  localparam BYTES = VLEN / 8;

  wire [BYTES:0] carries;
  assign carries[0] = 1'b0;

  genvar i;
  for (i = 0; i < BYTES; i = i + 1) begin : bytes
    wire [3:0] starts_element = {i % 8 == 0, i % 4 == 0, i % 2 == 0, 1'b1};
    wire mask_bit = vsew[1] ? (vsew[0] ? v0[i/8] : v0[i/4]) : (vsew[0] ? v0[i/2] : v0[i]);
    wire [$clog2(BYTES):0] element = i >> vsew;
    wire is_active = element < vl && (vm || mask_bit);
    wire carry = starts_element[vsew] ? subtract : carries[i];
    wire [7:0] addend = subtract ? ~vs1[8*i+:8] : vs1[8*i+:8];
    wire [7:0] sum;
    assign {carries[i+1], sum} = vs2[8*i+:8] + addend + carry;
    assign vd[8*i+:8] = is_active ? sum : old_vd[8*i+:8];
  end
endmodule
