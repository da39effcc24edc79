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

  // sum + a * b. In ordinary real arithmetic, that is one instruction.
  template <class R> __device__ R add_product(R sum, R a, R b) const {
    return IS_ORDINARY ? fma(a, b, sum) : add(sum, multiply(a, b));
  }
  template <class R> __device__ Complex<R> add_product(Complex<R> sum, Complex<R> a, Complex<R> b) const {
    return sum + a * b;
  }

  // Adds up the sums of the lanes whose numbers differ only in the bits from `first` up to `end`, which are powers of
  // two. The order is fixed. All lanes must call.
  __device__ Value add_lanes(Value sum, u32 first, u32 end) const {
    for (u32 step = first; step < end; step *= 2) sum = add(sum, shuffle(sum, lane_id() ^ step));
    return sum;
  }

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
