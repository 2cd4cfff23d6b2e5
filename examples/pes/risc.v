// A small processor's ALU as a PE: two operands, no multiplier, no multiplexer and no 1-bit ports.
// A comparison gives the word 0 or 1, and a shift takes the low four bits of its distance.
module risc (
  input  wire [5:0]  funct,
  input  wire [15:0] rs1,
  input  wire [15:0] rs2,
  output reg  [15:0] rd
);
  wire [3:0] distance = rs2[3:0];

  always @*
    case (funct)
      6'h00: rd = rs1 << distance;
      6'h02: rd = rs1 >> distance;
      6'h03: rd = $signed(rs1) >>> distance;
      6'h20: rd = rs1 + rs2;
      6'h22: rd = rs1 - rs2;
      6'h24: rd = rs1 & rs2;
      6'h25: rd = rs1 | rs2;
      6'h26: rd = rs1 ^ rs2;
      6'h27: rd = ~(rs1 | rs2);
      6'h2a: rd = {15'd0, $signed(rs1) < $signed(rs2)};
      6'h2b: rd = {15'd0, rs1 < rs2};
      default: rd = 16'bx;
    endcase
endmodule
