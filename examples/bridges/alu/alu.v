// A small ALU with a register at its output.
module alu (
    input  wire        clock,
    input  wire [2:0]  operation,
    input  wire [15:0] left, right,
    output reg  [15:0] out
);
  wire        subtracts = operation != 3'd0;
  wire [16:0] sum = {left[15], left} + ({right[15], right} ^ {17{subtracts}}) + subtracts;

  always @(posedge clock)
    case (operation)
      3'd0, 3'd1: out <= sum[15:0];
      3'd2: out <= left ^ right;
      3'd3: out <= $signed(left) >>> right[3:0];
      3'd4: out <= sum[16] ? right : left;
      3'd5: out <= right == 16'd0 ? 16'hffff : left % right;
      default: out <= 16'd0;
    endcase
endmodule
