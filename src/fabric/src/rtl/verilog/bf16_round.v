// The nearest bfloat16, ties to even, with subnormals. The top bit of `magnitude` has the biased `exponent`.
module bf16_round (
  input wire sign,
  input wire [23:0] magnitude,
  input wire signed [10:0] exponent,
  output reg [15:0] y
);
  reg [23:0] bits;
  reg signed [10:0] power;
  reg [10:0] excess;
  reg [17:0] rounded;
  integer step;

  always @* begin
    bits = magnitude;
    power = exponent;
    for (step = 16; step > 0; step = step / 2)
      if (bits >> (24 - step) == 24'd0 && power > $signed(step[10:0])) begin
        bits = bits << step;
        power = power - $signed(step[10:0]);
      end
    // Below the least exponent, the bits that fall off are remembered in the last.
    excess = power < 11'sd1 ? 11'sd1 - power : 11'sd0;
    bits = bits >> excess | {23'd0, bits >> excess << excess != bits};
    // The leading one adds itself to the exponent.
    rounded = {power + excess - 11'd1, 7'd0} + {10'd0, bits[23:16]} + {17'd0, bits[15] && (bits[16] || |bits[14:0])};
    if (magnitude == 24'd0) y = {sign, 15'd0};
    else if (rounded >= 18'h7f80) y = {sign, 15'h7f80};
    else y = {sign, rounded[14:0]};
  end
endmodule
