// A semiring on `Value`. The prelude defines `Value`, `IS_ORDINARY`, `semiring_add` and `semiring_multiply`.
#pragma once
#include "lib/complex.cuh"
#include "lib/number.cuh"

__device__ inline u32 bits_of(float x) { return __float_as_uint(x); }
__device__ inline u64 bits_of(double x) { return __double_as_longlong(x); }
__device__ inline float from_bits(u32 bits) { return __uint_as_float(bits); }
__device__ inline double from_bits(u64 bits) { return __longlong_as_double(bits); }

struct alignas(16) Semiring {
  Parameters parameters;
  Value zero;

  __device__ Value add(Value a, Value b) const { return semiring_add(parameters, a, b); }
  __device__ Value multiply(Value a, Value b) const { return semiring_multiply(parameters, a, b); }

  // The loop compares bits and repeats only after another thread's success, so it ends whatever
  // `add` computes, NaN included. A term that changes nothing, as most do in a minimum, costs one read.
  template <class R> __device__ void add_atomically(R* sum, R term) const {
    if constexpr (IS_ORDINARY) {
      atomicAdd(sum, term);
    } else {
      typedef decltype(bits_of(term)) Bits;
      for (Bits seen = *(volatile Bits*)sum;;) {
        const Bits expected = seen, wanted = bits_of(semiring_add(parameters, R(from_bits(seen)), term));
        if (wanted == expected || (seen = atomicCAS((Bits*)sum, expected, wanted)) == expected) return;
      }
    }
  }

  template <class R> __device__ void add_atomically(Complex<R>* sum, Complex<R> term) const {
    atomicAdd(&sum->re, term.re);
    atomicAdd(&sum->im, term.im);
  }
};
