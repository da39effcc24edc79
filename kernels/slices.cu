// Lays a canonical matrix out in slices. No shared memory.
#include "lib/sparse.cuh"
#include "lib/slices.cuh"

// The sorted pieces that have one number of lanes and of steps. Each class starts a slice.
struct PieceClass {
  u32 first_slice, first_step, first_piece, pieces, steps, shift;
};

// The bits of a value of up to 8 bytes. Larger ones have no table.
__device__ inline u64 bits_in(Value value) {
  u64 bits = 0;
  memcpy(&bits, &value, sizeof(Value) < sizeof(u64) ? sizeof(Value) : sizeof(u64));
  return bits;
}

// The place of a value in a table that is sorted by bits, if it is there, and else some other place.
__device__ inline u32 code_of(Value value, const Value* table, u32 length) {
  u32 begin = 0;
  for (u32 end = length - 1; begin < end;) {
    const u32 middle = (begin + end) / 2;
    if (bits_in(table[middle]) < bits_in(value)) begin = middle + 1;
    else end = middle;
  }
  return begin;
}

// Sets *missing if the table, which is not empty, lacks one of the values. A thread takes a value.
extern "C" __global__ void check_table(const Value* values, u32 count, const Value* table, u32 length, u32* missing) {
  FOR_EACH(i, count) {
    if (bits_in(table[code_of(values[i], table, length)]) != bits_in(values[i])) *missing = 1;
  }
}

// A warp fills one slice. `order` sorts the pieces by class, no class is empty, and `out` has room for them all.
extern "C" __global__ void fill_slices(Compressed<Value> matrix, const Piece* pieces, const u32* order,
                                       const PieceClass* classes, u32 class_count, Slices out) {
  const u32 number = thread_id() / WARP;
  if (number >= out.count) return;
  u32 earlier = 0;
  for (u32 n = 1 + lane_id(); n < class_count; n += WARP) earlier += classes[n].first_slice <= number;
  for (u32 step = 1; step < WARP; step *= 2) earlier += __shfl_xor_sync(ALL_LANES, earlier, step);

  const PieceClass own = classes[earlier];
  const u32 lanes = 1 << own.shift, abreast = WARP >> own.shift, within = number - own.first_slice;
  const Slice slice{own.first_step + within * own.steps, own.first_piece + within * abreast,
                    u16(min(abreast, own.pieces - within * abreast)), u16(own.steps), own.shift};
  if (lane_id() == 0) out.slices[number] = slice;

  const u32 member = lane_id() / lanes;
  const Piece piece = member < slice.pieces ? pieces[order[slice.first_piece + member]] : Piece{};
  if (member < slice.pieces && lane_id() % lanes == 0) out.targets[slice.first_piece + member] = piece.target;
#pragma unroll 4
  for (u32 step = 0; step < slice.steps; step++) {
    const u32 at = piece.begin + step * lanes + lane_id() % lanes;
    const u64 place = u64(slice.first_step + step) * WARP + lane_id();
    const bool is_entry = at < piece.end;
    *out.column_at(place) = is_entry ? Column(matrix.pattern.indices[at] - base_column(piece.row)) : PADDING;
    if (CODING == PLAIN) *out.value_at(place) = is_entry ? matrix.values[at] : Value(0);
    if (CODING == CODED) out.values[place] = is_entry ? code_of(matrix.values[at], out.table, out.table_length) : 0;
  }
}
