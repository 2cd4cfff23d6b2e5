// A multiply-add unit for 32-bit words, with a multiplexer and a comparator.
module mac32 #(parameter WIDTH = 32) (
  input  wire [3:0]       op,
  input  wire [WIDTH-1:0] a,
  input  wire [WIDTH-1:0] b,
  input  wire [WIDTH-1:0] c,
  input  wire             choice,
  output reg  [WIDTH-1:0] result,
  output reg              flag
);
  wire [2*WIDTH-1:0] product = a * b;
  wire [2*WIDTH-1:0] signed_product = $signed(a) * $signed(b);

  always @*
    case (op)
      4'd0:    result = a + b + c;
      4'd1:    result = a - b;
      4'd2:    result = product[WIDTH-1:0] + c;
      4'd3:    result = product[2*WIDTH-1:WIDTH];
      4'd4:    result = signed_product[2*WIDTH-1:WIDTH];
      4'd5:    result = a & b;
      4'd6:    result = a | b;
      4'd7:    result = a ^ b;
      4'd8:    result = a << b;
      4'd9:    result = a >> b;
      4'd10:   result = $signed(a) >>> b;
      default: result = choice ? a : b;
    endcase

  always @*
    case (op[1:0])
      2'd0:    flag = a == b;
      2'd1:    flag = a != b;
      2'd2:    flag = a < b;
      default: flag = $signed(a) < $signed(b);
    endcase
endmodule
