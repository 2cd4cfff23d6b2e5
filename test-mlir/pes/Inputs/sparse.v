// Opcodes that no enumeration would hit, and one that is wrong for a single operand.
module sparse (input [31:0] code, input [15:0] a, b, input s, output reg [15:0] y, output less);
  assign less = code[31] ? $signed(a) < $signed(b) : a < b;
  always @*
    case (code[30:0])
      31'h0badf00d: y = a == 16'h3a71 && b == 16'h9c02 ? 0 : a + b;
      31'h12345678: y = a + b;
      31'h7e57c0de: y = a - b;
      31'h00c0ffee: y = a & b;
      31'h5ca1ab1e: y = a >> b;
      31'h0ddba11f: y = s ? a : b;
      default: y = 16'bx;
    endcase
endmodule
