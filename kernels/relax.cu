// y[i] = y[i] + x[i] at the distinct indices of a sparse x, in the prelude's semiring on real values.
// One thread takes one entry; no shared memory.
#include "lib/semiring.cuh"

// marks[i] = 1 where entry i changed y; one NaN for another is no change. One more mark, 0, ends the list.
extern "C" __global__ void relax(Semiring ring, const u32* indices, const Value* x, u32 count, Value* y, u32* marks) {
  if (thread_id() == 0) marks[count] = 0;
  FOR_EACH(i, count) {
    const Value old = y[indices[i]], sum = ring.add(old, x[i]);
    marks[i] = sum != old && (sum == sum || old == old);
    if (marks[i]) y[indices[i]] = sum;
  }
}
