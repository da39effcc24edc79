// out[i] = mapped(values[i]), where the prelude defines `mapped` and the real type `Value`.
// One thread takes one item; no shared memory.
#include "lib/number.cuh"

extern "C" __global__ void map_values(const __grid_constant__ Parameters p, const Value* values, u64 count,
                                      Value* out) {
  FOR_EACH(i, count) out[i] = mapped<Value>(p, values[i]);
}
