// Three operations, from which all others must be built.
module tiny (input [15:0] left, right, input [1:0] op, output [15:0] y);
  assign y = op == 0 ? left + right : op == 1 ? ~(left & right) : op == 2 ? left >> 1 : 16'hxxxx;
endmodule
