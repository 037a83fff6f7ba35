// The tally of 8-bit and 16-bit integers, which are taken a word of cells at a time. Signed cells
// are biased to unsigned ones by a flip of the top bit, so both kinds share one kernel.
#pragma once

#include "gpu/totals/tally.cuh"

namespace cm {

// Arithmetic on the unsigned cells of a word.
template <typename T>
struct Packed {
  static constexpr int bits = 8 * sizeof(T), cells = 4 / sizeof(T);
  static constexpr unsigned full = (1U << bits) - 1, ones = UINT32_MAX / full;

  // All ones in the members among the cells of a vector's word. A product moves each member's bit
  // to the top of its cell, and a permutation spreads it.
  __device__ static unsigned mask(unsigned members, int word_index) {
    unsigned tops = bits == 8 ? (members >> (4 * word_index) & 15) * 0x10204080
                              : members * (0x40008000U >> (2 * word_index));
    unsigned mask = 0;
    asm("prmt.b32 %0, %1, 0, %2;" : "=r"(mask) : "r"(tops), "r"(bits == 8 ? 0xba98 : 0xbb99));
    return mask;
  }

  // All ones in the cells of `word` that lie in a range other than that of everything.
  __device__ static unsigned mask(unsigned word, const PackedRange &range) {
    if constexpr (bits == 8)
      return __vcmpltu4(__vadd4(word, range.minus_low), range.size);
    unsigned room = range.size - __vminu2(__vadd2(word, range.minus_low), range.size);
    return __vminu2(room, ones) * full;
  }

  // `sum`, plus each cell times its index in the vector to `power`.
  template <int power>
  __device__ static unsigned dot(unsigned word, int word_index, unsigned sum) {
    unsigned weights = 0;
#pragma unroll
    for (int i = 0; i < cells; i++) {
      unsigned index = word_index * cells + i;
      weights |= (power == 0 ? 1 : power == 1 ? index : index * index) << (8 * i);
    }
    return bits == 8 ? __dp4a(word, weights, sum) : __dp2a_lo(word, weights, sum);
  }

  // The extreme cell of a vector, in the top bits of a word whose other bits are 0. Only halves of
  // words are compared in hardware, so bytes take turns as the top of a half.
  template <typename Pick>
  __device__ static unsigned extreme(const unsigned (&words)[4], Pick pick) {
    unsigned best = pick(pick(words[0], words[1]), pick(words[2], words[3]));
    if constexpr (bits == 8)
      best =
          pick(best, pick(pick(words[0] << 8, words[1] << 8), pick(words[2] << 8, words[3] << 8)));
    return pick(best, best << 16) & full << (32 - bits);
  }
};

template <typename T, bool extras>
class PackedTally {
public:
  using Cell = T;
  using Sum = int;
  static constexpr bool keeps_highs = false;

  __device__ PackedTally(const Pass &pass, const Tile &tile, const Track &track)
      : pass_(pass), track_(track) {
    cells_in_box_ = kept_in_register(__popc(track.in_box));
#pragma unroll
    for (int i = 0; i < 4; i++)
      box_masks_[i] = kept_in_register(P::mask(track.in_box, i));
  }

  // Any exact type merges alike.
  __device__ Merging merging() const {
    return {CM_INT32, 1};
  }

  // Where `steady`, the vector's members are all its cells in the tile, or none.
  template <bool steady>
  __device__ Line<int> add(const Vector &vector, int step) {
    unsigned words[4], masks[4];
#pragma unroll
    for (int i = 0; i < 4; i++) {
      words[i] = vector.word(i) ^ zero();
      masks[i] = steady ? box_masks_[i] : P::mask(vector.members, i);
    }
    if (vector.members == 0)
      return {};
    if (steady && pass_.source.valid.everything)
      return add_words(words, masks, cells_in_box_, step);
    int count = __popc(vector.members);
    if (steady || !pass_.source.valid.everything) {
#pragma unroll
      for (int i = 0; i < 4; i++)
        masks[i] &= P::mask(words[i], pass_.packing.valid);
      count = count_of(masks);
    }
    return count != 0 ? add_words(words, masks, count, step) : Line<int>{};
  }

  __device__ void carry() {
    squares_ += int64_t{high_squares_} * 256 + low_squares_;
    low_squares_ = high_squares_ = 0;
  }

  __device__ Line<int> column(int index) const {
    int word = index / P::cells, cell = index % P::cells;
    unsigned odd = odd_columns_[word], even = word_sums_[word] - (odd << P::bits);
    unsigned sum = cell % 2 != 0 ? odd : even;
    if constexpr (P::bits == 8)
      sum = cell < 2 ? sum & 0xffff : sum >> 16;
    return {static_cast<int>(sum) - bias() * steps_,
            static_cast<int>(column_counts_[word] >> (cell * P::bits) & P::full), 0};
  }

  __device__ CmTotals totals() const {
    CmTotals totals{};
    totals.count = count_;
    totals.count_above = above_;
    totals.min.i = static_cast<int>(min_ >> (32 - P::bits)) - bias();
    totals.max.i = static_cast<int>(max_ >> (32 - P::bits)) - bias();
    totals.min_at = track_.at(static_cast<int>(min_ & 0xff));
    totals.max_at = track_.at(static_cast<int>(~max_ & 0xff));
    totals.exact_sum = sum_;
    // (v + bias)² = v² + bias (2v + bias)
    totals.exact_squares = squares_ - int64_t{bias()} * (2 * sum_ + bias() * cells * steps_);
    if constexpr (extras)
      if (pass_.moments)
        moments_.report(track_, totals.exact_moments);
    return totals;
  }

private:
  using P = Packed<T>;
  static constexpr int cells = vector_cells<T>;
  static_assert(uint64_t{round_steps} * cells * P::full * 255 <= UINT32_MAX, "squares would wrap");
  static_assert(most_steps(type_of<T>) <= 255 && int64_t{most_tile_rows} * P::full <= INT32_MAX,
                "columns would wrap");

  // A word of cells that are 0 without their bias. Cells that are left out are summed as that.
  __device__ unsigned zero() const {
    return pass_.packing.zero;
  }
  __device__ int bias() const {
    return pass_.packing.bias;
  }

  __device__ static int count_of(const unsigned (&masks)[4]) {
    unsigned ones = 0;
#pragma unroll
    for (unsigned mask : masks)
      ones += mask & P::ones;
    return static_cast<int>(P::template dot<0>(ones, 0, 0));
  }

  // The sum of the cells times their index to `power`, without the bias.
  template <int power>
  __device__ int weighted(const unsigned (&words)[4]) const {
    constexpr int weights[] = {cells, cells * (cells - 1) / 2,
                               cells * (cells - 1) * (2 * cells - 1) / 6};
    unsigned sum = -bias() * weights[power];
#pragma unroll
    for (int i = 0; i < 4; i++)
      sum = P::template dot<power>(words[i], i, sum);
    return static_cast<int>(sum);
  }

  __device__ __forceinline__ Line<int> add_words(const unsigned (&words)[4],
                                                 const unsigned (&masks)[4], int count, int step) {
    unsigned raised[4], lowered[4], kept[4];
#pragma unroll
    for (int i = 0; i < 4; i++) {
      raised[i] = words[i] | ~masks[i];
      lowered[i] = words[i] & masks[i];
      kept[i] = lowered[i] | (zero() & ~masks[i]);
      add_word(i, kept[i]);
      if constexpr (extras)
        column_counts_[i] += masks[i] & P::ones;
    }
    // The step in the low byte lets the first of equal extremes win.
    min_ =
        min(min_, P::extreme(raised, [](unsigned a, unsigned b) { return __vminu2(a, b); }) | step);
    max_ = max(max_, P::extreme(lowered, [](unsigned a, unsigned b) { return __vmaxu2(a, b); }) |
                         (0xff - step));
    int sum = weighted<0>(kept);
    sum_ += sum;
    count_ += count;
    steps_++;
    if constexpr (extras) {
      if (pass_.threshold)
        weigh_heavy(words, masks, step);
      else if (pass_.moments)
        moments_.add(sum, weighted<1>(kept), weighted<2>(kept), step);
    }
    return {sum, count, 0};
  }

  __device__ void add_word(int index, unsigned word) {
    // The even cells' sums are what is left of the words' own, wrapped as those may be.
    word_sums_[index] += word;
    if constexpr (P::bits == 8) {
      odd_columns_[index] += __byte_perm(word, 0, 0x4341);
      low_squares_ = __dp4a(word, word, low_squares_);
    } else {
      odd_columns_[index] = __dp2a_lo(word, 0x0100U, odd_columns_[index]);
      unsigned low_then_high_bytes = __byte_perm(word, 0, 0x3120);
      low_squares_ = __dp2a_lo(word, low_then_high_bytes, low_squares_);
      high_squares_ = __dp2a_hi(word, low_then_high_bytes, high_squares_);
    }
  }

  __device__ __forceinline__ void weigh_heavy(const unsigned (&words)[4],
                                              const unsigned (&masks)[4], int step) {
    unsigned heavy[4], kept[4];
#pragma unroll
    for (int i = 0; i < 4; i++) {
      heavy[i] = masks[i] & (P::mask(words[i], pass_.packing.heavy) | pass_.packing.all_heavy);
      kept[i] = (words[i] & heavy[i]) | (zero() & ~heavy[i]);
    }
    above_ += count_of(heavy);
    if (pass_.moments)
      moments_.add(weighted<0>(kept), weighted<1>(kept), weighted<2>(kept), step);
  }

  const Pass &pass_;
  Track track_;
  int cells_in_box_;
  unsigned box_masks_[4];

  int steps_ = 0; // those with a valid cell
  int count_ = 0, above_ = 0, sum_ = 0;
  unsigned min_ = UINT32_MAX, max_ = 0;
  unsigned low_squares_ = 0, high_squares_ = 0; // each cell times its low, and its high, byte
  int64_t squares_ = 0;                         // of the rounds before
  unsigned word_sums_[4] = {}, odd_columns_[4] = {}, column_counts_[4] = {};
  StepMoments moments_;
};

} // namespace cm
