// Complex numbers with the layout of num_complex's, and what real and complex values share.
#pragma once
#include "lib/base.cuh"

template <class R> struct alignas(2 * sizeof(R)) Complex {
  R re, im;

  Complex() = default;
  __device__ Complex(R re, R im = 0) : re(re), im(im) {}

  __device__ Complex operator+(Complex z) const { return {re + z.re, im + z.im}; }
  __device__ Complex operator-(Complex z) const { return {re - z.re, im - z.im}; }
  __device__ Complex operator*(Complex z) const { return {re * z.re - im * z.im, re * z.im + im * z.re}; }
  __device__ bool operator==(Complex z) const { return re == z.re && im == z.im; }
  __device__ bool operator!=(Complex z) const { return !(*this == z); }
};

template <class R> __device__ inline R conjugate(R x) { return x; }
template <class R> __device__ inline Complex<R> conjugate(Complex<R> z) { return {z.re, -z.im}; }

template <class R> __device__ inline R real_part(R x) { return x; }
template <class R> __device__ inline R real_part(Complex<R> z) { return z.re; }

template <class R> __device__ inline R imaginary_part(R) { return 0; }
template <class R> __device__ inline R imaginary_part(Complex<R> z) { return z.im; }

// Dividing twice by the magnitude cannot overflow where its square would.
template <class R> __device__ inline R reciprocal(R x) { return 1 / x; }
template <class R> __device__ inline Complex<R> reciprocal(Complex<R> z) {
  const double size = hypot(double(z.re), double(z.im));
  return {R(z.re / size / size), R(-z.im / size / size)};
}

// The value of the lane `step` below this one. All lanes must call.
template <class R> __device__ inline R shuffle_up(R x, u32 step) { return __shfl_up_sync(ALL_LANES, x, step); }
template <class R> __device__ inline Complex<R> shuffle_up(Complex<R> z, u32 step) {
  return {shuffle_up(z.re, step), shuffle_up(z.im, step)};
}

// The value of another lane among `width` neighboring ones. All lanes must call.
template <class R> __device__ inline R shuffle(R x, u32 lane, u32 width = WARP) {
  return __shfl_sync(ALL_LANES, x, lane, width);
}
template <class R> __device__ inline Complex<R> shuffle(Complex<R> z, u32 lane, u32 width = WARP) {
  return {shuffle(z.re, lane, width), shuffle(z.im, lane, width)};
}

// A load and a store that the caches drop first, for data that passes through once.
template <class R> __device__ inline R load_once(const R* at) { return __ldcs(at); }
template <class R> __device__ inline Complex<R> load_once(const Complex<R>* at) {
  return {__ldcs(&at->re), __ldcs(&at->im)};
}

template <class R> __device__ inline void store_once(R* at, R x) { __stcs(at, x); }
template <class R> __device__ inline void store_once(Complex<R>* at, Complex<R> z) {
  __stcs(&at->re, z.re);
  __stcs(&at->im, z.im);
}
