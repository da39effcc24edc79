// Half precision and tensor cores, in PTX, since NVRTC has no headers for them.
// The conversions work on any GPU. The other functions need compute capability 8.0.
#pragma once
#include "lib/base.cuh"

// Rounds to the nearest half.
__device__ inline u16 to_half(float x) {
  u16 half;
  asm("cvt.rn.f16.f32 %0, %1;" : "=h"(half) : "f"(x));
  return half;
}

__device__ inline float from_half(u16 half) {
  float x;
  asm("cvt.f32.f16 %0, %1;" : "=f"(x) : "h"(half));
  return x;
}

__device__ inline u32 pack_halves(float low, float high) {
  u32 halves;
  asm("cvt.rn.f16x2.f32 %0, %1, %2;" : "=r"(halves) : "f"(high), "f"(low));
  return halves;
}

// C += A B for a warp, with 16 x 16 halves in A, 16 x 8 halves in B and 16 x 8 floats in C.
// With g = lane / 4 and t = lane % 4, a lane holds pairs of neighboring items: from row g of A in a0 and
// a2, from its row g + 8 in a1 and a3, and from column g of B in b0 and b1, at the same places of the
// inner dimension. It gets the columns 2 t and 2 t + 1 of the rows g and g + 8 of C.
__device__ inline void multiply_add(float (&c)[4], u32 a0, u32 a1, u32 a2, u32 a3, u32 b0, u32 b1) {
  asm("mma.sync.aligned.m16n8k16.row.col.f32.f16.f16.f32 {%0,%1,%2,%3}, {%4,%5,%6,%7}, {%8,%9}, {%0,%1,%2,%3};"
      : "+f"(c[0]), "+f"(c[1]), "+f"(c[2]), "+f"(c[3])
      : "r"(a0), "r"(a1), "r"(a2), "r"(a3), "r"(b0), "r"(b1));
}

// Starts a copy from global to shared memory that passes no register.
__device__ inline void copy_async(uint4* to, const uint4* from) {
  asm volatile("cp.async.cg.shared.global [%0], [%1], 16;" ::"r"(u32(__cvta_generic_to_shared(to))), "l"(from) : "memory");
}

// Closes a group of this thread's copies, which may be empty.
__device__ inline void commit_copies() { asm volatile("cp.async.commit_group;" ::: "memory"); }

// Waits for all but the newest PENDING groups of this thread's copies.
template <u32 PENDING> __device__ inline void await_copies() {
  asm volatile("cp.async.wait_group %0;" ::"n"(PENDING) : "memory");
}
