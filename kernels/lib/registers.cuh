// The registers of one column of a recurrence, and the statements on them, as src/backend/passes.rs has them.
#pragma once
#include "lib/columns.cuh"

__device__ inline Wide divide(Wide a, Wide b) { return b.im == 0 ? Wide(a.re / b.re, a.im / b.re) : a * reciprocal(b); }

__device__ inline double magnitude(Wide z) { return z.im == 0 ? fabs(z.re) : hypot(z.re, z.im); }

// Says whether the remaining statements are to be left out.
__device__ inline bool stop_if(Wide* own, Wide condition, u32 cause, bool at_once, u64 iteration) {
  if (condition.re == 0 || own[CAUSE].re != 0) return false;
  own[CAUSE] = double(cause);
  own[STOPPED_IN] = double(iteration);
  own[LAST_ITERATION] = double(iteration) - at_once;
  return at_once;
}
