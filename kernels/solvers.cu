// The passes over vectors that an iterative solver makes, fused so that each array is read once.
// One thread takes one item at a time, and all arrays of a kernel have `count` items. The prelude defines
// `Value`, and the demands NONZERO and POSITIVE. Only `axpy_and_square` uses shared memory: 256 bytes.
#include "lib/complex.cuh"
#include "lib/scan.cuh"

// Lowers `*first` to the position of each value that fails the demand.
extern "C" __global__ void find_unfit(const Value* values, u32 count, u32 demand, double imaginary_slack, u32* first) {
  FOR_EACH(i, count) {
    const double re = real_part(values[i]), im = imaginary_part(values[i]);
    const bool fits = isfinite(re) && isfinite(im) && (demand < NONZERO || re != 0 || im != 0) &&
                      (demand < POSITIVE || fabs(im) < imaginary_slack * re);
    if (!fits) atomicMin(first, u32(i));
  }
}

// y += alpha * x. Each block writes its part of the sum of |y[i]|^2 to `squares`.
extern "C" __global__ void axpy_and_square(Value alpha, const Value* x, Value* y, u32 count, double* squares) {
  double sum = 0;
  FOR_EACH(i, count) {
    const Value updated = y[i] + alpha * x[i];
    y[i] = updated;
    const double re = real_part(updated), im = imaginary_part(updated);
    sum += re * re + im * im;
  }
  sum = block_prefix_sum(sum).total;
  if (threadIdx.x == 0) squares[blockIdx.x] = sum;
}

// x += step * p, and then p = z + turn * p.
extern "C" __global__ void step_and_turn(Value step, Value turn, const Value* z, Value* p, Value* x, u32 count) {
  FOR_EACH(i, count) {
    const Value direction = p[i], stepped = x[i] + step * direction, turned = z[i] + turn * direction;
    x[i] = stepped;
    p[i] = turned;
  }
}
