# Compiled II: 18
PE(0,0):
{
  GRANT_ONCE, [#0] -> [$0] (t=0, inv_iters=0)
} (idx_per_ii=0)
{
  PHI_START, [$0], [$8] -> [$16] (t=1, inv_iters=0)
} (idx_per_ii=1)
{
  ADD, [$16], [#1] -> [$24] (t=2, inv_iters=0)
} (idx_per_ii=2)
{
  ICMP_NE, [$24], [arg2] -> [$32] (t=3, inv_iters=0)
} (idx_per_ii=3)
{
  NOT, [$32] -> [$40] (t=4, inv_iters=0)
} (idx_per_ii=4)
{
  GEP, [arg0], [$16] -> [$48] (t=5, inv_iters=0)
} (idx_per_ii=5)
{
  LOAD, [$48] -> [$56] (t=6, inv_iters=0)
} (idx_per_ii=6)
{
  GEP, [arg1], [$16] -> [$64] (t=7, inv_iters=0)
} (idx_per_ii=7)
{
  GRANT_PREDICATE, [$40], [$40] -> [$72] (t=8, inv_iters=0)
} (idx_per_ii=8)
{
  STORE, [$56], [$64] (t=9, inv_iters=0)
} (idx_per_ii=9)
{
  GRANT_PREDICATE, [$24], [$32] -> [$8] (t=10, inv_iters=0)
} (idx_per_ii=10)
{
  DATA_MOV, [$80] -> [$88] (t=11, inv_iters=0)
} (idx_per_ii=11)
{
  ICMP_EQ, [$24], [#3] -> [$96] (t=12, inv_iters=0)
} (idx_per_ii=12)
{
  MUL, [$96], [#32] -> [$104] (t=13, inv_iters=0)
} (idx_per_ii=13)
{
  SHL, [#1], [$104] -> [$112] (t=14, inv_iters=0)
} (idx_per_ii=14)
{
  GRANT_PREDICATE, [$112], [$40] -> [$80] (t=15, inv_iters=0)
} (idx_per_ii=15)
{
  GRANT_PREDICATE, [$88], [$88] -> [$120] (t=16, inv_iters=0)
} (idx_per_ii=16)
{
  RETURN_VOID, [$72] (t=17, inv_iters=0)
} (idx_per_ii=17)
