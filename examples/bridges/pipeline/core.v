// A core of four stages for RISC-V's add, sub, xor, or and and: read, execute, memory and write back.
// Results are forwarded to the read stage, so it never stalls.
module core #(
    parameter REGISTERS = 32
) (
    input wire        clock,
    input wire        valid,
    input wire [31:0] instruction
);
  localparam TOP = $clog2(REGISTERS) - 1;

  reg [31:0] registers[0:REGISTERS-1];

  reg         ex_writes, mem_writes, wb_writes;
  reg [TOP:0] ex_rd, mem_rd, wb_rd;
  reg [2:0]   ex_function;
  reg         ex_subtracts;
  reg [31:0]  ex_a, ex_b, ex_result, mem_result, wb_result;

  wire [TOP:0] rd = instruction[7+:TOP+1], rs1 = instruction[15+:TOP+1], rs2 = instruction[20+:TOP+1];

  wire hazard_ex_rs1 = ex_writes && ex_rd == rs1, hazard_ex_rs2 = ex_writes && ex_rd == rs2;
  wire hazard_mem_rs1 = mem_writes && mem_rd == rs1, hazard_mem_rs2 = mem_writes && mem_rd == rs2;
  wire hazard_wb_rs1 = wb_writes && wb_rd == rs1, hazard_wb_rs2 = wb_writes && wb_rd == rs2;

  wire [31:0] old_a = hazard_wb_rs1 ? wb_result : rs1 == 0 ? 32'd0 : registers[rs1];
  wire [31:0] old_b = hazard_wb_rs2 ? wb_result : rs2 == 0 ? 32'd0 : registers[rs2];
  wire [31:0] a = hazard_ex_rs1 ? ex_result : hazard_mem_rs1 ? mem_result : old_a;
`ifdef FORWARDING_BUG
  // Where two instructions ahead both write rs2, the older one wins.
  wire [31:0] b = hazard_mem_rs2 ? mem_result : hazard_ex_rs2 ? ex_result : old_b;
`else
  wire [31:0] b = hazard_ex_rs2 ? ex_result : hazard_mem_rs2 ? mem_result : old_b;
`endif

  always @*
    case (ex_function)
      3'd4: ex_result = ex_a ^ ex_b;
      3'd6: ex_result = ex_a | ex_b;
      3'd7: ex_result = ex_a & ex_b;
      default: ex_result = ex_subtracts ? ex_a - ex_b : ex_a + ex_b;
    endcase

  always @(posedge clock) begin
    {ex_writes, ex_rd, ex_a, ex_b} <= {valid && rd != 0, rd, a, b};
    {ex_function, ex_subtracts} <= {instruction[14:12], instruction[30]};
    {mem_writes, mem_rd, mem_result} <= {ex_writes, ex_rd, ex_result};
    {wb_writes, wb_rd, wb_result} <= {mem_writes, mem_rd, mem_result};
    if (wb_writes) registers[wb_rd] <= wb_result;
  end
endmodule
