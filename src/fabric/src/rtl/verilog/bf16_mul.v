// bfloat16 multiplication. Proofs take it as a black box, so another body with these results may replace this one.
module bf16_mul (
  input wire [15:0] a,
  input wire [15:0] b,
  output wire [15:0] y
);
  wire sign = a[15] ^ b[15];
  wire [14:0] greater = a[14:0] < b[14:0] ? b[14:0] : a[14:0];
  wire [15:0] product = {8'd0, a[14:7] != 8'd0, a[6:0]} * {8'd0, b[14:7] != 8'd0, b[6:0]};
  wire [10:0] a_exponent = a[14:7] == 8'd0 ? 11'd1 : {3'd0, a[14:7]};
  wire [10:0] b_exponent = b[14:7] == 8'd0 ? 11'd1 : {3'd0, b[14:7]};
  wire [15:0] finite;

  bf16_round round (.sign(sign), .magnitude({product, 8'd0}), .exponent(a_exponent + b_exponent - 11'd126), .y(finite));

  assign y = greater > 15'h7f80 || (greater == 15'h7f80 && product == 16'd0) ? 16'h7fc0
           : greater == 15'h7f80 ? {sign, 15'h7f80}
           : finite;
endmodule
