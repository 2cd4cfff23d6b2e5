# Compiled II: 5

PE(0,0):
{
  GRANT_PREDICATE, [$0], [EAST, RED] -> [$0] (t=5, inv_iters=1)
  DATA_MOV, [$0] -> [EAST, RED] (t=5, inv_iters=1)
} (idx_per_ii=0)
{
  PHI_START, [NORTH, RED], [$0] -> [$0] (t=1, inv_iters=0)
} (idx_per_ii=1)
{
  ADD, [$0], [EAST, RED] -> [$0] (t=4, inv_iters=0)
} (idx_per_ii=4)

PE(1,0):
{
  GRANT_PREDICATE, [NORTH, RED], [$0] -> [NORTH, RED] (t=5, inv_iters=1)
} (idx_per_ii=0)
{
  STORE, [WEST, RED], [NORTH, RED] (t=6, inv_iters=1)
} (idx_per_ii=1)
{
  GEP, [arg0], [NORTH, RED] -> [$0] (t=2, inv_iters=0)
} (idx_per_ii=2)
{
  LOAD, [$0] -> [WEST, RED] (t=3, inv_iters=0)
} (idx_per_ii=3)
{
  NOT, [NORTH, RED] -> [$0], [WEST, RED] (t=4, inv_iters=0)
} (idx_per_ii=4)

PE(0,1):
{
  GRANT_ONCE, [#0] -> [SOUTH, RED] (t=0, inv_iters=0)
} (idx_per_ii=0)
{
  RETURN_VOID, [EAST, RED] (t=6, inv_iters=1)
} (idx_per_ii=1)
{
  ADD, [EAST, RED], [#1] -> [EAST, RED], [$0] (t=2, inv_iters=0)
} (idx_per_ii=2)
{
  DATA_MOV, [$0] -> [EAST, RED] (t=3, inv_iters=0)
} (idx_per_ii=3)

PE(1,1):
{
  GRANT_ONCE, [#0] -> [$0] (t=0, inv_iters=0)
  DATA_MOV, [$0] -> [SOUTH, RED] (t=5, inv_iters=1)
  DATA_MOV, [$8] -> [WEST, RED] (t=5, inv_iters=1)
} (idx_per_ii=0)
{
  PHI_START, [$0], [SOUTH, RED] -> [WEST, RED], [SOUTH, RED], [$0] (t=1, inv_iters=0)
} (idx_per_ii=1)
{
  GEP, [arg1], [$0] -> [$0] (t=2, inv_iters=0)
} (idx_per_ii=2)
{
  ICMP_EQ, [WEST, RED], [#16] -> [SOUTH, RED], [$8] (t=3, inv_iters=0)
} (idx_per_ii=3)
{
  GRANT_PREDICATE, [$8], [$8] -> [$8] (t=4, inv_iters=0)
  DATA_MOV, [WEST, RED] -> [SOUTH, RED] (t=4, inv_iters=0)
} (idx_per_ii=4)
