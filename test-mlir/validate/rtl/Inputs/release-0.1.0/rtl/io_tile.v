// An IO tile: the array's ports, or a bank of the global buffer.
/* verilator lint_off UNOPTFLAT */
module io_tile (
  input wire clk,
  input wire reset,
  input wire run,
  input wire config_write,
  input wire [31:0] config_address,
  input wire [31:0] config_data,
  input wire [7:0] x,
  input wire [7:0] y,
  input wire [15:0] word_in_east_0,
  input wire [15:0] word_in_south_0,
  input wire [15:0] word_in_west_0,
  input wire [15:0] word_in_north_0,
  input wire bit_in_east_0,
  input wire bit_in_south_0,
  input wire bit_in_west_0,
  input wire bit_in_north_0,
  input wire [15:0] pad_word_in,
  input wire pad_bit_in,
  output wire [15:0] pad_word_out,
  output wire pad_bit_out,
  output wire [15:0] word_out_east_0,
  output wire [15:0] word_out_south_0,
  output wire [15:0] word_out_west_0,
  output wire [15:0] word_out_north_0,
  output wire bit_out_east_0,
  output wire bit_out_south_0,
  output wire bit_out_west_0,
  output wire bit_out_north_0
);

  // From the top byte down, an address is index, feature, x and y
  wire [7:0] config_index = config_address[31:24];
  wire [7:0] config_feature = config_address[23:16];
  wire [7:0] config_x = config_address[15:8];
  wire [7:0] config_y = config_address[7:0];
  wire config_here = (y == config_y) && (config_write && (x == config_x));
  wire test_1 = (config_here && (config_feature == 8'd3)) && (config_index == 8'd0);
  wire [15:0] word_pin_0_out;
  word_connection_box word_pin_0 (
    .clk(clk), .reset(reset), .config_write(test_1), .config_data(config_data), .in_east_0(word_in_east_0),
    .in_south_0(word_in_south_0), .in_west_0(word_in_west_0), .in_north_0(word_in_north_0), .out(word_pin_0_out));
  wire test_2 = (config_index == 8'd0) && (config_here && (config_feature == 8'd4));
  wire bit_pin_0_out;
  bit_connection_box bit_pin_0 (
    .clk(clk), .reset(reset), .config_write(test_2), .config_data(config_data), .in_east_0(bit_in_east_0),
    .in_south_0(bit_in_south_0), .in_west_0(bit_in_west_0), .in_north_0(bit_in_north_0), .out(bit_pin_0_out));

  // The core
  reg [3:0] port_enables;
  wire test_3 = (config_index == 8'd0) && (config_here && (config_feature == 8'd0));
  always @(posedge clk)
    if (reset) port_enables <= 4'd0;
    else if (test_3) port_enables <= config_data[3:0];
  assign pad_word_out = port_enables[1] ? word_pin_0_out : 16'd0;
  assign pad_bit_out = port_enables[3] ? bit_pin_0_out : 1'd0;
  reg unit;
  wire test_4 = (config_index == 8'd0) && (config_here && (config_feature == 8'd16));
  always @(posedge clk)
    if (reset) unit <= 1'd0;
    else if (test_4) unit <= config_data[0];
  wire is_storage = unit == 1'd1;
  wire [15:0] storage_data_out;
  wire [31:0] storage_read_value;
  global_buffer storage (
    .clk(clk), .reset(reset), .config_index(config_index), .config_data(config_data), .run(run), .enable(is_storage),
    .data_in(word_pin_0_out), .config_write_port(config_here && (config_feature == 8'd17)),
    .config_read_port(config_here && (config_feature == 8'd18)), .data_out(storage_data_out),
    .read_value(storage_read_value));

  // The outgoing word tracks
  wire [15:0] core_word = is_storage ? storage_data_out : (port_enables[0] ? pad_word_in : 16'd0);
  wire [15:0] word_switch_out_east_0;
  wire [15:0] word_switch_out_south_0;
  wire [15:0] word_switch_out_west_0;
  wire [15:0] word_switch_out_north_0;
  word_switch_box word_switch (
    .clk(clk), .reset(reset), .config_write(config_here && (config_feature == 8'd1)), .config_index(config_index),
    .config_data(config_data), .core(core_word), .in_east_0(word_in_east_0), .in_south_0(word_in_south_0),
    .in_west_0(word_in_west_0), .in_north_0(word_in_north_0), .out_east_0(word_switch_out_east_0),
    .out_south_0(word_switch_out_south_0), .out_west_0(word_switch_out_west_0), .out_north_0(word_switch_out_north_0));
  assign word_out_east_0 = word_switch_out_east_0;
  assign word_out_south_0 = word_switch_out_south_0;
  assign word_out_west_0 = word_switch_out_west_0;
  assign word_out_north_0 = word_switch_out_north_0;

  // The outgoing bit tracks
  wire core_bit = port_enables[2] ? pad_bit_in : 1'd0;
  wire bit_switch_out_east_0;
  wire bit_switch_out_south_0;
  wire bit_switch_out_west_0;
  wire bit_switch_out_north_0;
  bit_switch_box bit_switch (
    .clk(clk), .reset(reset), .config_write(config_here && (config_feature == 8'd2)), .config_index(config_index),
    .config_data(config_data), .core(core_bit), .in_east_0(bit_in_east_0), .in_south_0(bit_in_south_0),
    .in_west_0(bit_in_west_0), .in_north_0(bit_in_north_0), .out_east_0(bit_switch_out_east_0),
    .out_south_0(bit_switch_out_south_0), .out_west_0(bit_switch_out_west_0), .out_north_0(bit_switch_out_north_0));
  assign bit_out_east_0 = bit_switch_out_east_0;
  assign bit_out_south_0 = bit_switch_out_south_0;
  assign bit_out_west_0 = bit_switch_out_west_0;
  assign bit_out_north_0 = bit_switch_out_north_0;

  wire unused_bits = &{1'b0, config_address, port_enables, storage_read_value};
endmodule
