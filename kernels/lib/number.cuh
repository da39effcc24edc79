// The functions that generated formulas call, for float and double: the GPU's side of `Number`.
#pragma once
#include "lib/base.cuh"

// The values of `Number::parameter`. Kernels take it by value and hand it to each formula.
struct Parameters {
  double wide[8];
  float narrow[8];
  __device__ double get(double, int slot) const { return wide[slot]; }
  __device__ float get(float, int slot) const { return narrow[slot]; }
};

namespace number {

template <class N> __device__ inline N infinity() { return N(__int_as_float(0x7f800000)); }
template <class N> __device__ inline N not_a_number() { return N(__int_as_float(0x7fc00000)); }

#define UNARY(name, narrow, wide)                             \
  __device__ inline float name(float x) { return narrow(x); } \
  __device__ inline double name(double x) { return wide(x); }
#define BINARY(name, narrow, wide)                                        \
  __device__ inline float name(float x, float y) { return narrow(x, y); } \
  __device__ inline double name(double x, double y) { return wide(x, y); }

UNARY(magnitude, fabsf, fabs)
UNARY(root, sqrtf, sqrt)
UNARY(ln, logf, log)
UNARY(ln_1p, log1pf, log1p)
UNARY(exponential, expf, exp)
BINARY(power, powf, pow)
BINARY(smaller, fminf, fmin)
BINARY(larger, fmaxf, fmax)

#undef UNARY
#undef BINARY

__device__ inline float binade(float x) {
  return __int_as_float(max(__float_as_int(x) & 0x7f800000, 1 << 23));
}

__device__ inline double binade(double x) {
  return __longlong_as_double(max(i64(__double_as_longlong(x)) & 0x7ff0000000000000ll, 1ll << 52));
}

// With x = m 2^e, x^p = 2^(p e + p log2 m). The whole part of p e is split off exactly, so the
// hardware's quick logarithm and exponential see small arguments and their error does not grow with e.
__device__ inline float rough_power(float x, float p) {
  const bool subnormal = x < 0x1p-126f;
  const i32 bits = __float_as_int(subnormal ? x * 0x1p24f : x);
  const float e = float((bits >> 23) - (subnormal ? 151 : 127));
  const float logarithm = __log2f(__int_as_float((bits & 0x007fffff) | 0x3f800000));
  const float whole = floorf(p * (e + logarithm));
  const float result = exp2f(fmaf(p, logarithm, fmaf(p, e, -whole))) * exp2f(whole);
  return x > 0 && x < infinity<float>() ? result : x;
}

__device__ inline double rough_power(double x, double p) { return pow(x, p); }

}  // namespace number
