// bfloat16 addition. Proofs take it as a black box, so another body with these results may replace this one.
module bf16_add (
  input wire [15:0] a,
  input wire [15:0] b,
  output wire [15:0] y
);
  wire [15:0] greater = a[14:0] < b[14:0] ? b : a;
  wire [15:0] lesser = a[14:0] < b[14:0] ? a : b;
  wire [7:0] exponent = greater[14:7] == 8'd0 ? 8'd1 : greater[14:7];
  wire [7:0] gap = exponent - (lesser[14:7] == 8'd0 ? 8'd1 : lesser[14:7]);
  wire [23:0] upper = {1'b0, greater[14:7] != 8'd0, greater[6:0], 15'd0};
  wire [23:0] unaligned = {1'b0, lesser[14:7] != 8'd0, lesser[6:0], 15'd0};
  wire [23:0] lower = gap > 8'd15 ? {23'd0, unaligned != 24'd0} : unaligned >> gap;
  wire cancels = greater[15] != lesser[15];
  wire [23:0] sum = cancels ? upper - lower : upper + lower;
  wire [15:0] finite;

  bf16_round round (
    .sign(greater[15] && !(cancels && sum == 24'd0)), .magnitude(sum), .exponent({3'd0, exponent} + 11'd1), .y(finite));

  assign y = greater[14:0] > 15'h7f80 || (cancels && lesser[14:0] == 15'h7f80) ? 16'h7fc0
           : greater[14:0] == 15'h7f80 ? greater
           : finite;
endmodule
