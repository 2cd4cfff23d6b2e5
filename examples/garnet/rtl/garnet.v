// A 4 x 2 array with Garnet's ports and protocol, and in its style: a pipelined bus, asynchronous resets, gated clocks,
// and multiplexers of single gates. Its tiles and its address map are its own.
//
// An address is a register, a feature, x and y, a byte each from the top. Feature 0 is the core, and 1 the boxes.

`define BUS input clk, input reset, input [31:0] address, input [31:0] data, input write
`define ON_BUS .clk(clk), .reset(reset), .address(address), .data(data), .write(write)

module ConfigRegister #(parameter FEATURE = 0, INDEX = 0) (`BUS, output logic [31:0] value);
  always_ff @(posedge clk, posedge reset)
    if (reset) value <= 32'd0;
    else if (write && address[31:24] == INDEX && address[23:16] == FEATURE) value <= data;
endmodule

module OneHotMux #(parameter WIDTH = 1) (input [4:0][WIDTH-1:0] in, input [2:0] select, output [WIDTH-1:0] out);
  wire [4:0] is_chosen = 5'd1 << select;
  for (genvar b = 0; b < WIDTH; b++) begin : gates
    assign out[b] = is_chosen[0] & in[0][b] | is_chosen[1] & in[1][b] | is_chosen[2] & in[2][b]
      | is_chosen[3] & in[3][b] | is_chosen[4] & in[4][b];
  end
endmodule

// A setting has four bits: the side that it takes, or 4 for the core, and above that whether it has a register.
module Track #(parameter WIDTH = 1) (
    input clk, input stall, input [4:0][WIDTH-1:0] in, input [3:0] setting, output [WIDTH-1:0] out);
  wire [WIDTH-1:0] chosen;
  logic [WIDTH-1:0] held;
  OneHotMux #(WIDTH) mux (.in(in), .select(setting[2:0]), .out(chosen));
  always_ff @(posedge clk) if (!stall && setting[3]) held <= chosen;
  assign out = setting[3] ? held : chosen;
endmodule

`define TRACK_PORTS \
  input [15:0] SB_T0_EAST_SB_IN_B16, SB_T0_SOUTH_SB_IN_B16, SB_T0_WEST_SB_IN_B16, SB_T0_NORTH_SB_IN_B16, \
  output [15:0] SB_T0_EAST_SB_OUT_B16, SB_T0_SOUTH_SB_OUT_B16, SB_T0_WEST_SB_OUT_B16, SB_T0_NORTH_SB_OUT_B16, \
  input SB_T0_EAST_SB_IN_B1, SB_T0_SOUTH_SB_IN_B1, SB_T0_WEST_SB_IN_B1, SB_T0_NORTH_SB_IN_B1, \
  output SB_T0_EAST_SB_OUT_B1, SB_T0_SOUTH_SB_OUT_B1, SB_T0_WEST_SB_OUT_B1, SB_T0_NORTH_SB_OUT_B1

// Register 0 has the settings of the tracks, and register 1 those of the core's two pins.
module Boxes (`BUS, input stall, input [15:0] core_word, input core_bit, output [15:0] pin_0, pin_1, `TRACK_PORTS);
  wire [31:0] tracks, pins;
  ConfigRegister #(1, 0) track_settings (`ON_BUS, .value(tracks));
  ConfigRegister #(1, 1) pin_settings (`ON_BUS, .value(pins));
  wire [63:0] words = {SB_T0_NORTH_SB_IN_B16, SB_T0_WEST_SB_IN_B16, SB_T0_SOUTH_SB_IN_B16, SB_T0_EAST_SB_IN_B16};
  wire [3:0] bits = {SB_T0_NORTH_SB_IN_B1, SB_T0_WEST_SB_IN_B1, SB_T0_SOUTH_SB_IN_B1, SB_T0_EAST_SB_IN_B1};
  Track #(16) east_word (clk, stall, {core_word, words}, tracks[3:0], SB_T0_EAST_SB_OUT_B16);
  Track #(16) south_word (clk, stall, {core_word, words}, tracks[7:4], SB_T0_SOUTH_SB_OUT_B16);
  Track #(16) west_word (clk, stall, {core_word, words}, tracks[11:8], SB_T0_WEST_SB_OUT_B16);
  Track #(16) north_word (clk, stall, {core_word, words}, tracks[15:12], SB_T0_NORTH_SB_OUT_B16);
  Track #(1) east_bit (clk, stall, {core_bit, bits}, tracks[19:16], SB_T0_EAST_SB_OUT_B1);
  Track #(1) south_bit (clk, stall, {core_bit, bits}, tracks[23:20], SB_T0_SOUTH_SB_OUT_B1);
  Track #(1) west_bit (clk, stall, {core_bit, bits}, tracks[27:24], SB_T0_WEST_SB_OUT_B1);
  Track #(1) north_bit (clk, stall, {core_bit, bits}, tracks[31:28], SB_T0_NORTH_SB_OUT_B1);
  OneHotMux #(16) first_pin (.in({16'd0, words}), .select(pins[2:0]), .out(pin_0));
  OneHotMux #(16) second_pin (.in({16'd0, words}), .select(pins[6:4]), .out(pin_1));
endmodule

module Multiplier (input [15:0] a, b, output [15:0] product);
  assign product = a * b;
endmodule

// Its register has a constant, whether that replaces the second operand, and whether it multiplies or adds.
module PE (`BUS, input [15:0] PE_input_width_16_num_0, PE_input_width_16_num_1, output [15:0] PE_output_width_16_num_0);
  wire [31:0] instruction;
  ConfigRegister #(0, 0) settings (`ON_BUS, .value(instruction));
  wire [15:0] a = PE_input_width_16_num_0, b = instruction[16] ? instruction[15:0] : PE_input_width_16_num_1, product;
  Multiplier multiplier (.a(a), .b(b), .product(product));
  assign PE_output_width_16_num_0 = instruction[17] ? product : a + b;
endmodule

// Fires in consecutive cycles. A schedule has the first of them, and above that their number.
module Controller (input clk, reset, enable, flush, input [15:0] cycle, input [31:0] schedule, output fires);
  logic [15:0] count;
  assign fires = count != schedule[31:16] && cycle == schedule[15:0] + count;
  always_ff @(posedge clk, posedge reset)
    if (reset) count <= 16'd0;
    else if (enable) count <= flush ? 16'd0 : count + {15'd0, fires};
endmodule

module AddressGenerator (input clk, enable, flush, step, output logic [10:0] position);
  always_ff @(posedge clk) if (enable) position <= flush ? 11'd0 : position + {10'd0, step};
endmodule

// A delay line of up to 32 words, in rows of four, and a valid signal. Its registers are three schedules and an enable.
module MemCore (`BUS, input stall, flush, input [15:0] MEM_input_width_16_num_2,
    output [15:0] MEM_output_width_16_num_0, output MEM_output_width_1_num_2);
  wire [31:0] writes, reads, pulses, mode;
  ConfigRegister #(0, 0) write_schedule (`ON_BUS, .value(writes));
  ConfigRegister #(0, 1) read_schedule (`ON_BUS, .value(reads));
  ConfigRegister #(0, 2) valid_schedule (`ON_BUS, .value(pulses));
  ConfigRegister #(0, 3) tile_enable (`ON_BUS, .value(mode));
  wire gated = clk & mode[0];
  wire enable = !stall, is_writing, is_reading;
  wire [10:0] to, from;
  logic [15:0] cycle;
  logic [3:0][15:0] rows [7:0];
  Controller writer (gated, reset, enable, flush, cycle, writes, is_writing);
  Controller reader (gated, reset, enable, flush, cycle, reads, is_reading);
  Controller valid (gated, reset, enable, flush, cycle, pulses, MEM_output_width_1_num_2);
  AddressGenerator write_address (gated, enable, flush, is_writing, to);
  AddressGenerator read_address (gated, enable, flush, is_reading, from);
  always_ff @(posedge gated) if (enable) cycle <= flush ? 16'd0 : cycle + 16'd1;
  always_ff @(posedge gated) if (enable && is_writing) rows[to[4:2]][to[1:0]] <= MEM_input_width_16_num_2;
  assign MEM_output_width_16_num_0 = rows[from[4:2]][from[1:0]];
endmodule

`define TILE_PORTS input clk, reset, stall, flush, input [15:0] tile_id, input [64:0] bus, `TRACK_PORTS
`define DECODE wire [31:0] address = bus[31:0], data = bus[63:32]; wire write = bus[64] && address[15:0] == tile_id;

module Tile_PE (`TILE_PORTS);
  `DECODE
  wire [15:0] pin_0, pin_1, core_word;
  PE core (`ON_BUS, .PE_input_width_16_num_0(pin_0), .PE_input_width_16_num_1(pin_1), .PE_output_width_16_num_0(core_word));
  Boxes boxes (.core_bit(1'b0), .*);
endmodule

module Tile_MemCore (`TILE_PORTS);
  `DECODE
  wire [15:0] pin_0, pin_1, core_word;
  wire core_bit;
  MemCore core (`ON_BUS, .stall(stall), .flush(flush), .MEM_input_width_16_num_2(pin_0),
    .MEM_output_width_16_num_0(core_word), .MEM_output_width_1_num_2(core_bit));
  Boxes boxes (.*);
endmodule

module Tile_io_core (input clk, reset, input [15:0] glb2io_16, f2io_16, input f2io_1,
    output logic [15:0] io2f_16, io2glb_16, output logic io2glb_1);
  always_ff @(posedge clk, posedge reset)
    if (reset) {io2f_16, io2glb_16, io2glb_1} <= 33'd0;
    else {io2f_16, io2glb_16, io2glb_1} <= {glb2io_16, f2io_16, f2io_1};
endmodule

`define COLUMN_PORTS(X) \
  input [31:0] config_``X``_config_addr, config_``X``_config_data, input config_``X``_read, config_``X``_write, \
  input [15:0] glb2io_16_X0``X``_Y00, output [15:0] io2glb_16_X0``X``_Y00, output io2glb_1_X0``X``_Y00
`define BUS_OF(X) {config_``X``_write, config_``X``_config_data, config_``X``_config_addr}
`define IO(X) .clk(clk), .reset(reset), .glb2io_16(glb2io_16_X0``X``_Y00), .io2glb_16(io2glb_16_X0``X``_Y00), \
  .io2glb_1(io2glb_1_X0``X``_Y00), .io2f_16(word[X+1][0][S]), .f2io_16(word[X+1][1][N]), .f2io_1(flag[X+1][1][N])
`define TRACKS(X, Y, BITS, WIRES) \
  .SB_T0_EAST_SB_IN_B``BITS(WIRES[X+2][Y][W]), .SB_T0_EAST_SB_OUT_B``BITS(WIRES[X+1][Y][E]), \
  .SB_T0_SOUTH_SB_IN_B``BITS(WIRES[X+1][Y+1][N]), .SB_T0_SOUTH_SB_OUT_B``BITS(WIRES[X+1][Y][S]), \
  .SB_T0_WEST_SB_IN_B``BITS(WIRES[X][Y][E]), .SB_T0_WEST_SB_OUT_B``BITS(WIRES[X+1][Y][W]), \
  .SB_T0_NORTH_SB_IN_B``BITS(WIRES[X+1][Y-1][S]), .SB_T0_NORTH_SB_OUT_B``BITS(WIRES[X+1][Y][N])
`define AT(X, Y) .clk(clk), .reset(reset), .stall(stall[X]), .flush(flushed), .tile_id({8'd``X, 8'd``Y}), \
  .bus(buses[X]), `TRACKS(X, Y, 16, word), `TRACKS(X, Y, 1, flag)

module Interconnect (input clk, reset, flush, input [3:0] stall,
    `COLUMN_PORTS(0), `COLUMN_PORTS(1), `COLUMN_PORTS(2), `COLUMN_PORTS(3));
  localparam E = 0, S = 1, W = 2, N = 3;
  logic flushed;
  logic [3:0][64:0] buses;
  always_ff @(posedge clk) {flushed, buses} <= {flush, `BUS_OF(3), `BUS_OF(2), `BUS_OF(1), `BUS_OF(0)};

  // What leaves each tile on each side, by x + 1 and y. Zeros lie around the array.
  wire [5:0][3:0][3:0][15:0] word;
  wire [5:0][3:0][3:0] flag;
  assign {word[0], word[5], flag[0], flag[5]} = '0;
  for (genvar x = 1; x <= 4; x++) begin : edges
    assign {word[x][3], flag[x][3], flag[x][0]} = '0;
  end

  Tile_io_core Tile_X00_Y00 (`IO(0));
  Tile_io_core Tile_X01_Y00 (`IO(1));
  Tile_io_core Tile_X02_Y00 (`IO(2));
  Tile_io_core Tile_X03_Y00 (`IO(3));
  Tile_PE Tile_X00_Y01 (`AT(0, 1));
  Tile_PE Tile_X01_Y01 (`AT(1, 1));
  Tile_PE Tile_X02_Y01 (`AT(2, 1));
  Tile_MemCore Tile_X03_Y01 (`AT(3, 1));
  Tile_PE Tile_X00_Y02 (`AT(0, 2));
  Tile_PE Tile_X01_Y02 (`AT(1, 2));
  Tile_PE Tile_X02_Y02 (`AT(2, 2));
  Tile_MemCore Tile_X03_Y02 (`AT(3, 2));
endmodule
