// out[r][c] = source[c][r], in the cells where mask[r][c] is not 0, or in all if mask is null.
// A block of TILE x 8 threads moves one tile through shared memory, so that reads and writes are
// both coalesced. It lets SpMM pay as little as it can for its transposes and its masking pass.
extern "C" __global__ void transpose(const float* source, const float* mask, float* out, int rows,
                                     int cols)
{
  __shared__ float tile[TILE][TILE + 1];
  const size_t first_row = blockIdx.y * TILE, first_col = blockIdx.x * TILE;
#pragma unroll
  for (int step = 0; step < TILE; step += 8) {
    const int i = step + threadIdx.y;
    const size_t row = first_row + threadIdx.x, col = first_col + i;
    if (row < rows && col < cols) tile[i][threadIdx.x] = source[col * rows + row];
  }
  __syncthreads();
#pragma unroll
  for (int step = 0; step < TILE; step += 8) {
    const int i = step + threadIdx.y;
    const size_t row = first_row + i, col = first_col + threadIdx.x, at = row * cols + col;
    if (row < rows && col < cols && (!mask || mask[at] != 0)) out[at] = tile[threadIdx.x][i];
  }
}
