// The architecture's hash covers this logic, so it has most operators, a submodule, and x in several places.
module negator #(parameter W = 1) (input [W-1:0] a, output [W-1:0] y);
  assign y = -a;
endmodule
module alu (input [3:0] op, input [15:0] a, b, input s, output reg [15:0] y, output reg flag);
  wire [15:0] negated;
  negator #(16) unit (b, negated);
  wire signed [7:0] low = a[7:0];
  wire [31:0] both = {b, a};
  wire signed [15:0] widened = low >>> b, moved = low << b[2:0], halved = low >> b;
  reg [15:0] partial;
  always @* begin
    partial = 16'bx;
    if (op[0]) begin
      if (!s || &a) partial = a ~^ b;
      else partial[7:0] = b[15:8];
    end
    casez (op)
      4'd0: y = a + b;
      4'd1: y = a + negated;
      4'd2, 4'd3: y = partial;
      4'd4: y = both[23:8] | a[b[3:0]];
      4'd5: y = s ? widened : moved | halved;
      4'd6: y = {{8{low[7]}}, low} * b;
      4'd7: y = {a[11:0] / 12'd3, 2'bx1, ^b, ~^a};
      4'b10??: y = a % 16'd10 <<< op[1:0];
      default: y = 16'bx;
    endcase
    unique case (op[1:0])
      2'd0: flag = low < $signed(b) && a != b;
      2'd1: flag = a >= b;
      2'd2: flag = |a[3:0] ^ (a <= 7) ^ (b > a);
      default: flag = 1'bx;
    endcase
  end
endmodule
