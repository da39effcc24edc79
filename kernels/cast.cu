// out[i] = the `Converted` that is nearest to values[i]. The prelude defines both types, and a complex
// `Value` has a complex `Converted`. One thread takes one item; no shared memory.
#include "lib/complex.cuh"

template <class To, class R> __device__ inline To nearest(R x) { return To(x); }
template <class To, class R> __device__ inline To nearest(Complex<R> z) { return To(z.re, z.im); }

extern "C" __global__ void cast_values(const Value* values, u64 count, Converted* out) {
  FOR_EACH(i, count) out[i] = nearest<Converted>(values[i]);
}
