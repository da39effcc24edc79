// out[i] = the `Converted` that is nearest to values[i], or to its real part if `Converted` is real.
// The prelude defines both types. One thread takes one item; no shared memory.
#include "lib/complex.cuh"

template <class R> __device__ inline void store(R& out, Value value) { out = real_part(value); }
template <class R> __device__ inline void store(Complex<R>& out, Value value) {
  out = {R(real_part(value)), R(imaginary_part(value))};
}

extern "C" __global__ void cast_values(const Value* values, u64 count, Converted* out) {
  FOR_EACH(i, count) store(out[i], values[i]);
}
