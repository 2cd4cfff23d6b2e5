// Two instruction inputs, an immediate, a carry, a fourth word, a wide product, a vector of flags and an idle clock.
module fields (
  input clk, input [23:0] control, input is_signed,
  input [15:0] q, p, addend, fourth, input carry,
  output reg [15:0] sum, output [31:0] product, output [2:0] flags
);
  wire [15:0] operand = control[3] ? control[23:8] : p;
  wire [16:0] total = q + (control[0] ? {1'b0, ~operand} : {1'b0, operand}) + carry;
  wire signed [31:0] signed_product = $signed(q) * $signed(p);
  assign product = is_signed ? signed_product : q * p;
  assign flags = {total[16], sum[15], sum == 0};
  always @*
    casez (control[2:0])
      3'b00?: sum = total[15:0];
      3'b010: sum = q & operand ^ addend;
      3'b011: sum = q >> control[7:4];
      3'b100: sum = carry ? q : addend;
      3'b101: sum = q | fourth;
      default: sum = 'bx;
    endcase
endmodule
