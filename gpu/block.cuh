// The shape of a block whose threads walk the rows of a frame.
#pragma once

#include <cuda_runtime.h>

#include <cstdint>

namespace cm {

// One row of `threads`, a power of two, or several rows where `row_threads` can cover one.
inline dim3 block_for_rows(unsigned threads, int64_t row_threads) {
  dim3 block(threads, 1);
  while (block.x / 2 >= row_threads)
    block = dim3(block.x / 2, block.y * 2);
  return block;
}

} // namespace cm
