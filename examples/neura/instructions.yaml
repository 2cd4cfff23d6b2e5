array_config:
  columns: 2
  rows: 2
  compiled_ii: 5
  cores:
    - column: 0
      row: 0
      entries:
        - instructions:
            - index_per_ii: 0
              operations:
                - opcode: "GRANT_PREDICATE"
                  invalid_iterations: 1
                  src_operands: [{operand: "$0"}, {operand: "EAST"}]
                  dst_operands: [{operand: "$0"}]
                - opcode: "DATA_MOV"
                  invalid_iterations: 1
                  src_operands: [{operand: "$0"}]
                  dst_operands: [{operand: "EAST"}]
            - index_per_ii: 1
              operations:
                - opcode: "PHI_START"
                  invalid_iterations: 0
                  src_operands: [{operand: "NORTH"}, {operand: "$0"}]
                  dst_operands: [{operand: "$0"}]
            - index_per_ii: 4
              operations:
                - opcode: "ADD"
                  invalid_iterations: 0
                  src_operands: [{operand: "$0"}, {operand: "EAST"}]
                  dst_operands: [{operand: "$0"}]
    - column: 1
      row: 0
      entries:
        - instructions:
            - index_per_ii: 0
              operations:
                - opcode: "GRANT_PREDICATE"
                  invalid_iterations: 1
                  src_operands: [{operand: "NORTH"}, {operand: "$0"}]
                  dst_operands: [{operand: "NORTH"}]
            - index_per_ii: 1
              operations:
                - opcode: "STORE"
                  invalid_iterations: 1
                  src_operands: [{operand: "WEST"}, {operand: "NORTH"}]
            - index_per_ii: 2
              operations:
                - opcode: "GEP"
                  invalid_iterations: 0
                  src_operands: [{operand: "arg0"}, {operand: "NORTH"}]
                  dst_operands: [{operand: "$0"}]
            - index_per_ii: 3
              operations:
                - opcode: "LOAD"
                  invalid_iterations: 0
                  src_operands: [{operand: "$0"}]
                  dst_operands: [{operand: "WEST"}]
            - index_per_ii: 4
              operations:
                - opcode: "NOT"
                  invalid_iterations: 0
                  src_operands: [{operand: "NORTH"}]
                  dst_operands: [{operand: "$0"}, {operand: "WEST"}]
    - column: 0
      row: 1
      entries:
        - instructions:
            - index_per_ii: 0
              operations:
                - opcode: "GRANT_ONCE"
                  invalid_iterations: 0
                  src_operands: [{operand: "#0"}]
                  dst_operands: [{operand: "SOUTH"}]
            - index_per_ii: 1
              operations:
                - opcode: "RETURN_VOID"
                  invalid_iterations: 1
                  src_operands: [{operand: "EAST"}]
            - index_per_ii: 2
              operations:
                - opcode: "ADD"
                  invalid_iterations: 0
                  src_operands: [{operand: "EAST"}, {operand: "#1"}]
                  dst_operands: [{operand: "EAST"}, {operand: "$0"}]
            - index_per_ii: 3
              operations:
                - opcode: "DATA_MOV"
                  invalid_iterations: 0
                  src_operands: [{operand: "$0"}]
                  dst_operands: [{operand: "EAST"}]
    - column: 1
      row: 1
      entries:
        - instructions:
            - index_per_ii: 0
              operations:
                - opcode: "GRANT_ONCE"
                  invalid_iterations: 0
                  src_operands: [{operand: "#0"}]
                  dst_operands: [{operand: "$0"}]
                - opcode: "DATA_MOV"
                  invalid_iterations: 1
                  src_operands: [{operand: "$0"}]
                  dst_operands: [{operand: "SOUTH"}]
                - opcode: "DATA_MOV"
                  invalid_iterations: 1
                  src_operands: [{operand: "$8"}]
                  dst_operands: [{operand: "WEST"}]
            - index_per_ii: 1
              operations:
                - opcode: "PHI_START"
                  invalid_iterations: 0
                  src_operands: [{operand: "$0"}, {operand: "SOUTH"}]
                  dst_operands: [{operand: "WEST"}, {operand: "SOUTH"}, {operand: "$0"}]
            - index_per_ii: 2
              operations:
                - opcode: "GEP"
                  invalid_iterations: 0
                  src_operands: [{operand: "arg1"}, {operand: "$0"}]
                  dst_operands: [{operand: "$0"}]
            - index_per_ii: 3
              operations:
                - opcode: "ICMP_EQ"
                  invalid_iterations: 0
                  src_operands: [{operand: "WEST"}, {operand: "#16"}]
                  dst_operands: [{operand: "SOUTH"}, {operand: "$8"}]
            - index_per_ii: 4
              operations:
                - opcode: "GRANT_PREDICATE"
                  invalid_iterations: 0
                  src_operands: [{operand: "$8"}, {operand: "$8"}]
                  dst_operands: [{operand: "$8"}]
                - opcode: "DATA_MOV"
                  invalid_iterations: 0
                  src_operands: [{operand: "WEST"}]
                  dst_operands: [{operand: "SOUTH"}]
