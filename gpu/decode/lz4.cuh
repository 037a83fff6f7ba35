// One warp decodes one block of LZ4, into shared or global memory.
//
// Only finding the tokens is serial by nature. So the warp first walks up to 32 of them, and each
// lane keeps one sequence. The lanes check their own and copy its literals, all at once. The
// matches follow in order, since each may read the one before, with a lane for each byte.
#pragma once

#include "caps/ops/decode.h"

namespace cm::lz4 {

constexpr uint32_t lanes = 32, all_lanes = 0xffffffff;
constexpr uint32_t extended = 15;    // a token's nibble after which more bytes follow
constexpr uint32_t few_literals = 8; // which one lane copies alone

// The bytes from `begin` up to `end`, counted from an address that is aligned to 16.
template <typename Byte>
struct Range {
  Byte *base;
  uint32_t begin, end;
};

template <typename Byte>
__device__ inline Range<Byte> range_in(Byte *aligned, int64_t at, uint32_t size) {
  auto begin = static_cast<uint32_t>(at % 16);
  return {aligned + (at - begin), begin, begin + size};
}

// Between places that do not overlap. Whole words are stored, each from two aligned loads. The
// compiler cannot know that a load may overtake a store, so several are made first.
__device__ inline void copy(uint8_t *out, uint32_t to, const uint8_t *in, uint32_t from,
                            uint32_t size) {
  constexpr int batch = 4;
  uint32_t lane = threadIdx.x;
  if (size <= lanes) {
    if (lane < size)
      out[to + lane] = in[from + lane];
    return;
  }
  uint32_t head = -to % 4, words = (size - head) / 4 - 1, shift = (from + head) % 4 * 8;
  uint32_t edge = lane < head ? lane : lane + 4 * words;
  uint8_t edge_byte = edge < size ? in[from + edge] : 0;
  const uint32_t *source = reinterpret_cast<const uint32_t *>(in) + (from + head) / 4 + lane;
  uint32_t *target = reinterpret_cast<uint32_t *>(out) + (to + head) / 4 + lane;
#pragma unroll 1
  for (int left = static_cast<int>(words - lane); left > 0; left -= batch * lanes) {
    uint32_t low[batch], high[batch];
#pragma unroll
    for (int i = 0; i < batch; i++) {
      low[i] = i * int{lanes} < left ? source[i * size_t{lanes}] : 0;
      high[i] = i * int{lanes} < left ? source[i * size_t{lanes} + 1] : 0;
    }
#pragma unroll
    for (int i = 0; i < batch; i++) {
      if (i * int{lanes} < left)
        target[i * size_t{lanes}] = __funnelshift_r(low[i], high[i], shift);
    }
    source += batch * size_t{lanes};
    target += batch * size_t{lanes};
  }
  if (edge < size)
    out[to + edge] = edge_byte;
}

// The rest of a match whose first 32 bytes are there.
__device__ inline void finish_match(uint8_t *out, uint32_t to, uint32_t offset, uint32_t size) {
  uint32_t lane = threadIdx.x, end = to + size;
  // Empty planes repeat a byte or two, or a whole plane. Then all of a lane's vectors are alike.
  if (offset <= 16 * lanes && (offset & (offset - 1)) == 0) {
    uint32_t at = (to + 15) / 16 + 1, last = end / 16, period = (offset + 15) / 16;
    uint32_t first = at - period, tail = first + ((last - at) & (period - 1));
    auto *vectors = reinterpret_cast<uint4 *>(out);
    uint4 pattern = vectors[first + (lane & (period - 1))];
#pragma unroll 1
    for (at += lane; at < last; at += lanes)
      vectors[at] = pattern;
    if (lane < end % 16)
      out[16 * last + lane] = out[16 * tail + lane];
    __syncwarp();
    return;
  }
  // Each copy reaches back a whole number of periods, and twice as far as the one before.
  uint32_t reach = offset > lanes ? offset : (lanes / offset + 1) * offset;
  for (uint32_t at = to + lanes; at < end; reach *= 2) {
    uint32_t count = min(reach, end - at);
    copy(out, at, out, at - reach, count);
    at += count;
    __syncwarp();
  }
}

// Adds the bytes that extend a length. False where they run out, or say far more than `most`.
__device__ inline bool extend(const Range<const uint8_t> &in, uint32_t &at, uint32_t &length,
                              uint32_t most) {
  if (at < in.end && in.base[at] != 255) {
    length += in.base[at++];
    return true;
  }
  while (at < in.end && length <= most) {
    uint32_t mine = at + threadIdx.x, byte = mine < in.end ? in.base[mine] : 0;
    uint32_t last = __ballot_sync(all_lanes, byte != 255), full = last ? __ffs(last) - 1 : lanes;
    at += full;
    length += 255 * full;
    if (last != 0) {
      length += __shfl_sync(all_lanes, byte, static_cast<int>(full));
      return ++at <= in.end && length <= most;
    }
  }
  return false;
}

struct Sequence {
  uint32_t from, to; // of its literals
  uint32_t literals, match;
};

// Where the walk is in the input and in the output.
struct Position {
  uint32_t in, out;
  bool ended;
};

// Gives each lane one of the next sequences, or an empty one. Returns how many; 0 on damage. What
// it returns lies within the input, but may lie past the output's end.
// NOLINTNEXTLINE(readability-function-cognitive-complexity): the branches are the format's
__device__ inline uint32_t walk(const Range<const uint8_t> &in, uint32_t out_size, uint32_t out_end,
                                Position &at, Sequence &mine) {
  uint32_t count = 0;
  for (; count < lanes && !at.ended; count++) {
    if (at.in >= in.end)
      return 0;
    uint32_t token = in.base[at.in++];
    Sequence next{at.in, at.out, token >> 4, (token & 15) + CM_LZ4_LEAST_MATCH};
    at.in += next.literals + 2;
    bool is_short = next.literals != extended && at.in < in.end, goes_on = (token & 15) == extended;
    uint32_t more = is_short && goes_on ? in.base[at.in] : 0;
    if (is_short && more != 255) {
      at.in += goes_on;
      next.match += more;
    } else {
      if (next.literals == extended && !extend(in, next.from, next.literals, out_size))
        return 0;
      at.in = next.from + next.literals;
      at.ended = at.in == in.end;
      at.in += 2;
      if (at.ended)
        next.match = 0;
      else if (at.in > in.end || (goes_on && !extend(in, at.in, next.match, out_size)))
        return 0;
      if (uint64_t{at.out} + next.literals + next.match > out_end)
        return 0;
    }
    at.out += next.literals + next.match;
    if (count == threadIdx.x)
      mine = next;
  }
  return count;
}

__device__ inline void copy_literals(uint8_t *out, const uint8_t *in, const Sequence &mine) {
  uint8_t few[few_literals];
  uint32_t alone = mine.literals <= few_literals ? mine.literals : 0;
#pragma unroll
  for (uint32_t i = 0; i < few_literals; i++)
    few[i] = i < alone ? (in + mine.from)[i] : 0;
#pragma unroll
  for (uint32_t i = 0; i < few_literals; i++) {
    if (i < alone)
      (out + mine.to)[i] = few[i];
  }
  for (uint32_t many = __ballot_sync(all_lanes, mine.literals > few_literals); many != 0;
       many &= many - 1) {
    int owner = __ffs(static_cast<int>(many)) - 1;
    copy(out, __shfl_sync(all_lanes, mine.to, owner), in, __shfl_sync(all_lanes, mine.from, owner),
         __shfl_sync(all_lanes, mine.literals, owner));
  }
  __syncwarp();
}

// A match that overlaps itself repeats, so byte i is byte i % offset of what lay before it.
__device__ inline void copy_matches(uint8_t *out, const Sequence &mine, uint32_t my_offset,
                                    int count) {
  uint32_t lane = threadIdx.x, my_to = mine.to + mine.literals;
  // The upper half is 1024 / offset, near enough to divide the number of any lane exactly.
  uint32_t divisor = my_offset | (my_offset < lanes ? 1024 / my_offset + 1 : 0) << 16;
  for (int owner = 0; owner < count; owner++) {
    uint32_t to = __shfl_sync(all_lanes, my_to, owner);
    uint32_t size = __shfl_sync(all_lanes, mine.match, owner);
    uint32_t both = __shfl_sync(all_lanes, divisor, owner), offset = both & 0xffff;
    uint32_t periods = (lane * (both >> 16) >> 10) + 1;
    if (lane < size)
      out[to + lane] = out[to + lane - periods * offset];
    __syncwarp();
    if (size > lanes)
      finish_match(out, to, offset, size);
  }
}

// False where the block is damaged. Nothing outside `out` is written, whatever `in` holds, and each
// turn of each loop uses up some of one of them.
__device__ inline bool decode(const Range<const uint8_t> &in, const Range<uint8_t> &out) {
  Position at{in.begin, out.begin, false};
  while (!at.ended) {
    Sequence mine{};
    uint32_t count = walk(in, out.end - out.begin, out.end, at, mine), offset = 1;
    bool wrong = count == 0 || (at.ended && at.out != out.end);
    if (!wrong && mine.match != 0) {
      uint32_t field = mine.from + mine.literals, to = mine.to + mine.literals;
      offset = in.base[field] | in.base[field + 1] << 8;
      wrong = offset == 0 || offset > to - out.begin || to + CM_LZ4_MATCH_MARGIN > out.end ||
              to + mine.match + CM_LZ4_LAST_LITERALS > out.end;
    }
    if (__any_sync(all_lanes, wrong))
      return false;
    copy_literals(out.base, in.base, mine);
    copy_matches(out.base, mine, offset, static_cast<int>(count));
  }
  return true;
}

} // namespace cm::lz4
