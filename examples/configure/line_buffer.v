// Two rows of a picture in a ring each, and so a column of three pixels in every cycle.
module line_buffer (
  input wire clk,
  input wire reset,
  input wire [4:0] last_column,
  input wire [15:0] pixel,
  output wire [15:0] top,
  output wire [15:0] middle,
  output wire [15:0] bottom
);
  reg [15:0] older [0:31];
  reg [15:0] newer [0:31];
  reg [4:0] column;
  assign {top, middle, bottom} = {older[column], newer[column], pixel};
  always @(posedge clk) begin
    column <= reset || column == last_column ? 5'd0 : column + 5'd1;
    older[column] <= middle;
    newer[column] <= pixel;
  end
endmodule
