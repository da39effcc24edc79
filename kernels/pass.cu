// One fused pass of a recurrence over blocks of `cells` cells each: updates, dots, and then statements on the registers.
// It leaves the columns that have stopped as they are. Shared memory is that of `grid_column_sums`.
//
// The prelude defines DOTS, HAS_STATEMENTS, and:
//   Factors   the registers that the updates need, as `Value`s
//   Items     one cell of each block, with `load`, `update`, which also adds to the dots, and `store`
//   finish    which keeps the dots and executes the statements
#include "lib/registers.cuh"

extern "C" __global__ void __launch_bounds__(REDUCTION_BLOCK)
    run_pass(Blocks blocks, u64 cells, u32 width, u64 iteration, Wide* registers, Reduction room) {
  Wide* const own = registers + threadIdx.x % width * REGISTERS;
  const bool is_running = iteration <= own[LAST_ITERATION].re;
  const Factors factors(own);
  Sum sums[DOTS + 1];
  for (Sum& sum : sums) sum = 0;
  for (u64 first = thread_id(); is_running && first < cells; first += LOADS * thread_count()) {
    Items items[LOADS];
#pragma unroll
    for (u32 i = 0; i < LOADS; i++) {
      if (first + i * thread_count() < cells) items[i].load(blocks, first + i * thread_count());
    }
#pragma unroll
    for (u32 i = 0; i < LOADS; i++) {
      if (first + i * thread_count() >= cells) break;
      items[i].update(factors, sums);
      items[i].store(blocks, first + i * thread_count());
    }
  }
  // No register changes before all blocks of threads have read theirs.
  if ((DOTS > 0 || HAS_STATEMENTS) && grid_column_sums(sums, DOTS, width, room) && is_running) {
    finish(own, sums, iteration);
  }
}
