// Serial units of N bits. SLIP 1 is wrong for many operands, and SLIP 2 for a single value of `a`.

// Restoring, with STEPS bits to a cycle. The remainder and the quotient share a register.
module restoring #(parameter N = 16, STEPS = 1, SLIP = 0) (
    input clk, start, input [N-1:0] a, b, output [N-1:0] quotient, remainder);
  reg [2*N-1:0] both, next;
  reg [N-1:0] divisor;
  reg [N:0] trial;
  reg [5:0] left;
  reg slips;
  integer i;
  always @* begin
    next = both;
    for (i = 0; i < STEPS; i = i + 1) begin
      trial = next[2*N-1:N-1] - divisor;
      if (trial[N] || SLIP == 1 && trial == 0 && left == 3) next = next << 1;
      else next = {trial[N-1:0], next[N-2:0], 1'b1};
    end
  end
  always @(posedge clk)
    if (start) begin
      both <= a;
      divisor <= b;
      left <= N / STEPS;
      slips <= SLIP == 2 && a * 3 == 32'h1d5b0;
    end else if (left != 0) begin
      both <= slips && left == 2 ? next ^ 1 : next;
      left <= left - 1;
    end
  assign {remainder, quotient} = both;
endmodule

// Non-restoring, on magnitudes.
module nonrestoring #(parameter N = 16, SLIP = 0) (input clk, start, input [N-1:0] a, b, output [N-1:0] quotient, remainder);
  reg [N:0] rest;
  reg [N-1:0] bits, divisor;
  reg [5:0] left;
  reg sign_a, sign_b;
  wire [N:0] doubled = {rest[N-1:0], bits[N-1]};
  wire [N:0] next = rest[N] ? doubled + divisor : doubled - divisor;
  always @(posedge clk)
    if (start) begin
      rest <= 0;
      bits <= a[N-1] ? -a : a;
      divisor <= b[N-1] ? -b : b;
      {sign_a, sign_b} <= {a[N-1], b[N-1]};
      left <= N;
    end else if (left != 0) begin
      rest <= next;
      bits <= {bits[N-2:0], !next[N]};
      left <= left - 1;
    end
  wire [N-1:0] restored = rest[N] && SLIP != 1 ? rest[N-1:0] + divisor : rest[N-1:0];
  assign quotient = sign_a ^ sign_b ? -bits : bits;
  assign remainder = sign_a ? -restored : restored;
endmodule

// Shift and add, unsigned. It ends when no bit of the multiplier is left.
module shift_add #(parameter N = 16, SLIP = 0) (input clk, start, input [N-1:0] a, b, output reg [2*N-1:0] product);
  reg [2*N-1:0] row;
  reg [N-1:0] bits;
  reg busy;
  always @(posedge clk)
    if (start) begin
      {product, bits, busy} <= {{2*N{1'b0}}, b, 1'b1};
      row <= a;
    end else if (busy) begin
      if (bits[0] && !(SLIP == 2 && row * 3 == 32'h1d5b0 << 9)) product <= product + row;
      row <= row << 1;
      bits <= bits >> 1;
      busy <= bits >> (SLIP == 1 ? 2 : 1) != 0;
    end
endmodule

// Booth's, of radix 4.
module booth #(parameter N = 16, SLIP = 0) (input clk, start, input [N-1:0] a, b, output [2*N-1:0] product);
  reg signed [N+1:0] high, row;
  reg signed [N-1:0] factor;
  reg [N-1:0] low;
  reg last;
  reg [5:0] left;
  always @*
    case ({low[1:0], last})
      1, 2: row = factor;
      3: row = factor <<< 1;
      4: row = SLIP == 1 ? ~(factor <<< 1) : -(factor <<< 1);
      5, 6: row = -factor;
      default: row = 0;
    endcase
  wire signed [N+1:0] sum = high + row + $signed({1'b0, SLIP == 2 && left == 3 && factor * 3 == 32'sh5d5a});
  always @(posedge clk)
    if (start) begin
      {high, low, last, factor} <= {{N+2{1'b0}}, b, 1'b0, a};
      left <= N / 2;
    end else if (left != 0) begin
      high <= sum >>> 2;
      {low, last} <= {sum[1:0], low[N-1:1]};
      left <= left - 1;
    end
  assign product = {high[N-1:0], low};
endmodule

// From the highest bit down, for the low half alone.
module horner #(parameter N = 16, SLIP = 0) (input clk, start, input [N-1:0] a, b, output reg [N-1:0] product);
  reg [N-1:0] factor, bits;
  always @(posedge clk)
    if (start) {product, factor, bits} <= {{N{1'b0}}, a, b};
    else begin
      product <= (product << 1) + (bits[N-1] ? factor : 0);
      bits <= {bits[N-2:0], 1'b0} | (SLIP == 1) << 1;
    end
endmodule
