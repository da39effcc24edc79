// Arithmetic on values of the type `Value`, which the prelude defines. One thread takes one item;
// no shared memory. Counts are the arrays' own, and indices are in range.
#include "lib/strided.cuh"

extern "C" __global__ void fill(Value* items, u64 count, Value value) { FOR_EACH(i, count) items[i] = value; }

// As `random_at` of src/backend/values.rs, for a seed that is mixed already.
extern "C" __global__ void fill_random(Value* items, u64 count, u64 seed) {
  FOR_EACH(i, count) {
    u64 bits = seed + (i + 1) * 0x9e3779b97f4a7c15ull;
    bits = (bits ^ bits >> 30) * 0xbf58476d1ce4e5b9ull;
    bits = (bits ^ bits >> 27) * 0x94d049bb133111ebull;
    items[i] = Value(i32(i64(bits ^ bits >> 31) >> 40) * 0x1p-23f);
  }
}

// Lowers `*first` to the position of each value that is not finite or, if zeros are unfit, that is 0.
extern "C" __global__ void find_unfit(const Value* values, u64 count, u32 are_zeros_unfit, u64* first) {
  FOR_EACH(i, count) {
    const bool is_finite = isfinite(real_part(values[i])) && isfinite(imaginary_part(values[i]));
    if (!is_finite || (are_zeros_unfit && values[i] == Value(0))) atomicMin(first, i);
  }
}

extern "C" __global__ void scale(const Value* values, u64 count, Value factor, Value* out) {
  FOR_EACH(i, count) out[i] = factor * values[i];
}

extern "C" __global__ void scale_by(const Value* values, u64 count, const Value* factors, const u32* indices,
                                    Value* out) {
  FOR_EACH(i, count) out[i] = factors[indices[i]] * values[i];
}

extern "C" __global__ void multiply(const Value* values, u64 count, const Value* factors, Value* out) {
  FOR_EACH(i, count) out[i] = factors[i] * values[i];
}

extern "C" __global__ void imaginary_parts(const Value* values, u64 count, Value* out) {
  FOR_EACH(i, count) out[i] = Value(imaginary_part(values[i]));
}

extern "C" __global__ void reciprocals(const Value* values, u64 count, Value* out) {
  FOR_EACH(i, count) out[i] = reciprocal(values[i]);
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

// y += alpha * x, or y = x unless it `adds`. The indices are distinct.
extern "C" __global__ void scatter_vector(const u32* indices, const Value* x, u32 count, u32 adds, Value alpha,
                                          Value* y) {
  FOR_EACH(i, count) y[indices[i]] = adds ? y[indices[i]] + alpha * x[i] : x[i];
}

// For each entry of x, its value and that of y at the same index; or two zeros if y has none.
extern "C" __global__ void pair_up(const u32* x_indices, const Value* x, u32 x_count, const u32* y_indices,
                                   const Value* y, u32 y_count, Value* left, Value* right) {
  FOR_EACH(i, x_count) {
    const u32 other = find_sorted(y_indices, 0, y_count, x_indices[i]);
    left[i] = other == NONE ? Value(0) : x[i];
    right[i] = other == NONE ? Value(0) : y[other];
  }
}

// marks[i] = 1 where the value is not 0. One more mark, 0, ends the list.
extern "C" __global__ void mark_nonzeros(const Value* values, u32 count, u32* marks) {
  FOR_EACH(i, u64(count) + 1) marks[i] = i < count && values[i] != Value(0);
}
