// The ALU compares, and the branch unit chooses the address.
module branching (
    input  ariane_pkg::fu_data_t           data,
    input  logic [63:0]                    pc,
    input  ariane_pkg::branchpredict_sbe_t prediction,
    input  logic                           clock, reset_n, debugging,
    output ariane_pkg::bp_resolve_t        resolved,
    output logic [63:0]                    link
);
  logic is_taken;

  alu comparer (.clk_i(clock), .rst_ni(reset_n), .fu_data_i(data), .result_o(), .alu_branch_res_o(is_taken));

  branch_unit chooser (
      .clk_i(clock), .rst_ni(reset_n), .debug_mode_i(debugging), .fu_data_i(data), .pc_i(pc),
      .is_compressed_instr_i(1'b0), .fu_valid_i(1'b1), .branch_valid_i(1'b1), .branch_comp_res_i(is_taken),
      .branch_predict_i(prediction), .branch_result_o(link), .resolved_branch_o(resolved),
      .resolve_branch_o(), .branch_exception_o()
  );
endmodule
