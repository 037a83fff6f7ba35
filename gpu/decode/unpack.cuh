// Packed pixels. A thread makes eight neighbours, from the aligned words that hold them.
#pragma once

#include <cstring>

#include "caps/ops/decode.h"
#include "gpu/cell.cuh"
#include "gpu/launch.cuh"

namespace cm::unpack {

constexpr int threads = 256, pixels = 8;

// The pixels from `x` on of the row that begins at byte `row`. Those outside it get any value.
template <CmEncoding encoding>
__device__ void read(const CmDecodeJob &job, int64_t row, int64_t x,
                     unsigned (&pairs)[pixels / 2]) {
  // A group is the fewest pixels that fill whole bytes.
  constexpr int log2_group =
      encoding == CM_ENCODING_MONO10P || encoding == CM_ENCODING_Y10P ? 2 : 1;
  constexpr int group = 1 << log2_group, n_words = 4;
  const int64_t start = row + (x >> log2_group) * (group + 1);
  const auto *first = reinterpret_cast<const unsigned *>(job.from) + (start >> 2);
  const int64_t left = job.size - (start & ~3);
  const int inside = static_cast<int>(min(left, int64_t{4 * (n_words + 1)}));
  const int before = static_cast<int>(min(start >> 2, int64_t{0}));
  unsigned words[n_words + 1];
#pragma unroll
  for (int i = 0; i <= n_words; i++)
    words[i] = 4 * i < inside && i + before >= 0 ? first[i] : 0;
#pragma unroll
  for (int i = 0; i < n_words; i++)
    words[i] = __funnelshift_r(words[i], words[i + 1], 8 * static_cast<unsigned>(start));
  uint8_t bytes[4 * n_words];
  memcpy(bytes, words, sizeof bytes);

  unsigned whole[(pixels + group) / 2];
#pragma unroll
  for (int i = 0; i < (pixels + group) / 2; i++)
    whole[i] = cm_unpack_pixel(encoding, bytes, 2 * i) |
               unsigned{cm_unpack_pixel(encoding, bytes, 2 * i + 1)} << 16;
  const auto skipped = static_cast<unsigned>(x) % group;
  auto pair = [&](int i) { return skipped >= 2 ? whole[i + group / 4] : whole[i]; };
#pragma unroll
  for (int i = 0; i < pixels / 2; i++)
    pairs[i] = __funnelshift_r(pair(i), pair(i + 1), 16 * skipped);
}

template <CmEncoding encoding>
__device__ __forceinline__ void unpack_pixels(const CmDecodeJob &job) {
  const CmCoding &coding = job.coding;
  const int64_t count = coding.width * coding.height, width = coding.stride ? coding.width : count;
  const int64_t first = (int64_t{blockIdx.x} * threads + threadIdx.x) * pixels, y = first / width;
  unsigned pairs[pixels / 2] = {};
  // Each further row replaces the pixels that lay beyond the last.
#pragma unroll 1
  for (int64_t x = first - y * width, row = y * coding.stride; x > -pixels;
       x -= width, row += coding.stride) {
    unsigned found[pixels / 2];
    read<encoding>(job, row, x, found);
    const int kept = static_cast<int>(-min(x, int64_t{0}));
#pragma unroll
    for (int i = 0; i < pixels / 2; i++)
      pairs[i] = kept <= 2 * i       ? found[i]
                 : kept == 2 * i + 1 ? __byte_perm(pairs[i], found[i], 0x7610)
                                     : pairs[i];
  }
  auto *to = reinterpret_cast<uint16_t *>(job.to) + first;
  if (first + pixels <= count) {
    *reinterpret_cast<uint4 *>(to) = {pairs[0], pairs[1], pairs[2], pairs[3]};
    return;
  }
#pragma unroll
  for (int i = 0; i < pixels; i++)
    if (first + i < count)
      to[i] = static_cast<uint16_t>(pairs[i / 2] >> i % 2 * 16);
}

template <int encoding = CM_ENCODING_MONO10P>
void launch_for(Lane &lane, const CmDecodeJob &job) {
  if (job.coding.encoding == encoding)
    launch(lane, shareable<unpack_pixels<static_cast<CmEncoding>(encoding)>, threads>(),
           {divide_up(job.coding.width * job.coding.height, int64_t{threads} * pixels), threads},
           job);
  else if constexpr (encoding + 1 < CM_ENCODINGS)
    launch_for<encoding + 1>(lane, job);
}

} // namespace cm::unpack
