// Ibex's multiplier and divider borrow the ALU's adder, and two registers of the decode stage. This joins them as Ibex does.
module execute #(parameter bit FAST = 0) (
    input logic clk, rst_n, divides, fixed_time,
    input ibex_pkg::md_op_e operation,
    input logic [1:0] signs,
    input logic [31:0] a, b,
    output logic [31:0] result,
    output logic valid
);
  logic [1:0] writes;
  logic [33:0] next[2], kept[2], first, second, long_sum;
  logic [32:0] left, right;
  logic [31:0] sum, unused[2];
  logic is_zero;
  assign kept = '{first, second};
  assign unused = '{32'd0, 32'd0};
  always_ff @(posedge clk) begin
    if (writes[0]) first <= next[0];
    if (writes[1]) second <= next[1];
  end

  ibex_alu alu (
      .operator_i(ibex_pkg::ALU_ADD), .operand_a_i(a), .operand_b_i(b), .instr_first_cycle_i(1'b0),
      .multdiv_operand_a_i(left), .multdiv_operand_b_i(right), .multdiv_sel_i(1'b1), .imd_val_q_i(unused),
      .adder_result_o(sum), .adder_result_ext_o(long_sum), .is_equal_result_o(is_zero),
      .imd_val_d_o(), .imd_val_we_o(), .result_o(), .comparison_result_o()
  );

  // The decode stage is never ready, so the unit holds its result.
`define PORTS \
      .clk_i(clk), .rst_ni(rst_n), .operator_i(operation), .signed_mode_i(signs), .op_a_i(a), .op_b_i(b), \
      .mult_en_i(!divides), .mult_sel_i(!divides), .div_en_i(divides), .div_sel_i(divides), \
      .alu_operand_a_o(left), .alu_operand_b_o(right), .alu_adder_ext_i(long_sum), .alu_adder_i(sum), \
      .equal_to_zero_i(is_zero), .data_ind_timing_i(fixed_time), .multdiv_ready_id_i(1'b0), \
      .imd_val_q_i(kept), .imd_val_d_o(next), .imd_val_we_o(writes), .multdiv_result_o(result), .valid_o(valid)
  if (FAST) begin : fast
    ibex_multdiv_fast unit (`PORTS);
  end else begin : slow
    ibex_multdiv_slow unit (`PORTS);
  end
endmodule
