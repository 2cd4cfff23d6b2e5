# Nine tiles, each of which can do anything.
per_cgra_defaults:
  rows: 3
  columns: 3
  ctrl_mem_items: 8
  base_topology: "mesh"

tile_defaults:
  num_registers: 64
