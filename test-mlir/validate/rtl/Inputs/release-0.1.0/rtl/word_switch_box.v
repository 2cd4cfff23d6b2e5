// Drives each outgoing track from another side or from the core, through a register if so set.
/* verilator lint_off UNOPTFLAT */
module word_switch_box (
  input wire clk,
  input wire reset,
  input wire config_write,
  input wire [7:0] config_index,
  input wire [31:0] config_data,
  input wire [15:0] core,
  input wire [15:0] in_east_0,
  input wire [15:0] in_south_0,
  input wire [15:0] in_west_0,
  input wire [15:0] in_north_0,
  output wire [15:0] out_east_0,
  output wire [15:0] out_south_0,
  output wire [15:0] out_west_0,
  output wire [15:0] out_north_0
);

  // Track 0 going east
  reg [8:0] east_0_setting;
  always @(posedge clk)
    if (reset) east_0_setting <= 9'd0;
    else if (config_write && (config_index == 8'd0)) east_0_setting <= config_data[8:0];
  reg [15:0] east_0_chosen;
  always @*
    case (east_0_setting[7:0])
      8'd1: east_0_chosen = in_south_0;
      8'd2: east_0_chosen = in_west_0;
      8'd3: east_0_chosen = in_north_0;
      8'd4: east_0_chosen = core;
      default: east_0_chosen = 16'd0;
    endcase
  reg [15:0] east_0_register;
  always @(posedge clk) east_0_register <= east_0_chosen;
  assign out_east_0 = east_0_setting[8] ? east_0_register : east_0_chosen;

  // Track 0 going south
  reg [8:0] south_0_setting;
  always @(posedge clk)
    if (reset) south_0_setting <= 9'd0;
    else if (config_write && (config_index == 8'd32)) south_0_setting <= config_data[8:0];
  reg [15:0] south_0_chosen;
  always @*
    case (south_0_setting[7:0])
      8'd1: south_0_chosen = in_west_0;
      8'd2: south_0_chosen = in_north_0;
      8'd3: south_0_chosen = in_east_0;
      8'd4: south_0_chosen = core;
      default: south_0_chosen = 16'd0;
    endcase
  reg [15:0] south_0_register;
  always @(posedge clk) south_0_register <= south_0_chosen;
  assign out_south_0 = south_0_setting[8] ? south_0_register : south_0_chosen;

  // Track 0 going west
  reg [8:0] west_0_setting;
  always @(posedge clk)
    if (reset) west_0_setting <= 9'd0;
    else if (config_write && (config_index == 8'd64)) west_0_setting <= config_data[8:0];
  reg [15:0] west_0_chosen;
  always @*
    case (west_0_setting[7:0])
      8'd1: west_0_chosen = in_north_0;
      8'd2: west_0_chosen = in_east_0;
      8'd3: west_0_chosen = in_south_0;
      8'd4: west_0_chosen = core;
      default: west_0_chosen = 16'd0;
    endcase
  reg [15:0] west_0_register;
  always @(posedge clk) west_0_register <= west_0_chosen;
  assign out_west_0 = west_0_setting[8] ? west_0_register : west_0_chosen;

  // Track 0 going north
  reg [8:0] north_0_setting;
  always @(posedge clk)
    if (reset) north_0_setting <= 9'd0;
    else if (config_write && (config_index == 8'd96)) north_0_setting <= config_data[8:0];
  reg [15:0] north_0_chosen;
  always @*
    case (north_0_setting[7:0])
      8'd1: north_0_chosen = in_east_0;
      8'd2: north_0_chosen = in_south_0;
      8'd3: north_0_chosen = in_west_0;
      8'd4: north_0_chosen = core;
      default: north_0_chosen = 16'd0;
    endcase
  reg [15:0] north_0_register;
  always @(posedge clk) north_0_register <= north_0_chosen;
  assign out_north_0 = north_0_setting[8] ? north_0_register : north_0_chosen;

  wire unused_bits = &{1'b0, config_data, east_0_setting, south_0_setting, west_0_setting, north_0_setting};
endmodule
