// Arithmetic on values of the type `Value`, which the prelude defines. One thread takes one item;
// no shared memory. Counts are the arrays' own, and indices are in range.
#include "lib/strided.cuh"

extern "C" __global__ void scale(const Value* values, u64 count, Value factor, Value* out) {
  FOR_EACH(i, count) out[i] = factor * values[i];
}

extern "C" __global__ void conjugate_all(const Value* values, u64 count, Value* out) {
  FOR_EACH(i, count) out[i] = conjugate(values[i]);
}

// If beta is 0, the cells are not read.
extern "C" __global__ void scale_matrix(Strided<Value> matrix, Value beta) {
  FOR_EACH(i, u64(matrix.rows) * matrix.cols) {
    Value& cell = matrix.rows_are_compact() ? matrix(i / matrix.cols, i % matrix.cols)
                                            : matrix(i % matrix.rows, i / matrix.rows);
    cell = beta == Value(0) ? beta : beta * cell;
  }
}
