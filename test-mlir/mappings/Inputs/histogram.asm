# Compiled II: 4

PE(0,0):
{
  LOAD, [EAST, RED] -> [NORTH, RED] (t=3, inv_iters=0)
} (idx_per_ii=3)

PE(1,0):
{
  PHI_START, [EAST, RED], [NORTH, RED] -> [NORTH, RED], [$0] (t=1, inv_iters=0)
} (idx_per_ii=1)
{
  GEP, [arg0], [$0] -> [WEST, RED] (t=2, inv_iters=0)
} (idx_per_ii=2)

PE(2,0):
{
  GRANT_ONCE, [#0] -> [WEST, RED] (t=0, inv_iters=0)
} (idx_per_ii=0)

PE(0,1):
{
  GEP, [arg1], [SOUTH, RED] -> [EAST, RED], [$0] (t=4, inv_iters=1)
} (idx_per_ii=0)
{
  DATA_MOV, [$0] -> [NORTH, RED] (t=6, inv_iters=1)
} (idx_per_ii=2)
{
  ICMP_NE, [EAST, RED], [#16] -> [EAST, RED], [NORTH, RED] (t=3, inv_iters=0)
} (idx_per_ii=3)

PE(1,1):
{
  GRANT_PREDICATE, [$0], [WEST, RED] -> [SOUTH, RED] (t=4, inv_iters=1)
} (idx_per_ii=0)
{
  LOAD, [WEST, RED] -> [NORTH, RED] (t=5, inv_iters=1)
} (idx_per_ii=1)
{
  ADD, [SOUTH, RED], [#1] -> [WEST, RED], [$0] (t=2, inv_iters=0)
} (idx_per_ii=2)

PE(0,2):
{
  NOT, [SOUTH, RED] -> [EAST, RED] (t=4, inv_iters=1)
} (idx_per_ii=0)
{
  RETURN_VOID, [EAST, RED] (t=6, inv_iters=1)
} (idx_per_ii=2)
{
  STORE, [EAST, RED], [SOUTH, RED] (t=7, inv_iters=1)
} (idx_per_ii=3)

PE(1,2):
{
  GRANT_PREDICATE, [WEST, RED], [WEST, RED] -> [WEST, RED] (t=5, inv_iters=1)
} (idx_per_ii=1)
{
  ADD, [SOUTH, RED], [#1] -> [WEST, RED] (t=6, inv_iters=1)
} (idx_per_ii=2)
