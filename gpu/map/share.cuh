// The cells that one thread of a map takes: groups of neighbours, each one aligned store. The
// groups of all rows are counted through, so threads are as busy on a narrow frame as on a wide
// one.
#pragma once

#include <cstring>

#include "gpu/cell.cuh"
#include "gpu/divisor.cuh"

namespace cm::map {

constexpr int threads = 256;

// A frame that is read. Its cell `i` in row order is at `data + i * step + i / width * gap`.
struct Source {
  const char *data;
  int64_t gap;
  int step;
  CmType type;
  bool in_groups; // each of which is one aligned load
};

// The output, as lines of cells: its rows, or all of it where it has no padding.
struct Lines {
  char *data;
  int64_t stride;
  unsigned count, cells;
  Divisor groups; // of a line
  int log2_cell_size;
  Divisor width; // of the frame
};

// Neighbouring cells, moved by one access.
template <typename T, int count>
struct alignas(count * sizeof(T)) Group {
  T cells[count];
};

// Neighbours at any address. Many narrow ones are cut from the aligned words that hold them.
template <int count, typename T>
__device__ void load_run(const T *run, T *values) {
  constexpr int length = count * sizeof(T) / 4;
  if constexpr (sizeof(T) < 4 && count >= 4) {
    unsigned inset = reinterpret_cast<uintptr_t>(run) % 4, words[length + 1];
    const auto *around =
        reinterpret_cast<const unsigned *>(reinterpret_cast<const char *>(run) - inset);
#pragma unroll
    for (int i = 0; i <= length; i++)
      words[i] = around[i < length || inset != 0 ? i : i - 1];
#pragma unroll
    for (int i = 0; i < length; i++)
      words[i] = __funnelshift_r(words[i], words[i + 1], 8 * inset);
    memcpy(values, words, count * sizeof(T));
  } else {
#pragma unroll
    for (int i = 0; i < count; i++)
      values[i] = run[i];
  }
}

template <int group_size, int thread_cells>
class Share {
public:
  static constexpr int group = group_size, cells = thread_cells;

  __device__ explicit Share(const Lines &lines) : lines_(lines) {
#pragma unroll
    for (int g = 0; g < groups; g++) {
      auto [line, place] = lines.groups.divide((blockIdx.x * groups + g) * threads + threadIdx.x);
      unsigned address = reinterpret_cast<uintptr_t>(lines.data) + line * lines.stride;
      unsigned lead = (address >> lines.log2_cell_size) % group;
      line_[g] = line;
      x_[g] = line_[g] < lines.count ? place * unsigned{group} - lead : lines.cells;
    }
  }

  // Cells that lie outside the frame get any value.
  template <bool has_gaps, typename T>
  // NOLINTNEXTLINE(readability-function-cognitive-complexity): a short loop for each layout
  __device__ void load(const Source &source, T (&values)[cells]) const {
    auto address = [&](unsigned index, unsigned row) {
      const char *cell =
          source.data + uint64_t{index} * (has_gaps ? unsigned(source.step) : sizeof(T));
      return reinterpret_cast<const T *>(has_gaps ? cell + row * source.gap : cell);
    };
    auto address_of = [&](unsigned index) {
      return address(index, lines_.width.divide(index).quotient);
    };
    if (source.in_groups) {
      constexpr int piece = group * sizeof(T) > 16 ? 16 / sizeof(T) : group;
#pragma unroll
      for (int i = 0; i < cells; i += piece) {
        auto loaded = *reinterpret_cast<const Group<T, piece> *>(address_of(has(i) ? index(i) : 0));
        memcpy(&values[i], &loaded, sizeof loaded);
      }
      return;
    }
#pragma unroll
    for (int first = 0; first < cells; first += group) {
      auto [row, x] = lines_.width.divide(index(first));
      unsigned width = lines_.width.value(), all = lines_.count * lines_.cells;
      // A group that juts out of its line may as well read the cells of the next.
      bool inside = index(first) < all && index(first) + group <= all;
      bool plain = inside && (!has_gaps || source.step == sizeof(T));
      const T *run = address(index(first), row);
      if (plain && (!has_gaps || source.gap == 0 || x + unsigned{group} <= width)) {
        load_run<group>(run, values + first);
      } else if (group > 4 && plain && width >= group) { // it spans two rows
        const T *next_run = address(index(first), row + 1);
#pragma unroll
        for (int i = 0; i < group; i++)
          values[first + i] = (i < width - x ? run : next_run)[i];
      } else {
#pragma unroll
        for (int i = first; i < first + group; i++)
          values[i] = *address_of(min(index(i), all - 1));
      }
    }
  }

  // Stores what `convert(i)` makes of the group that begins with cell i.
  template <typename T, typename Convert>
  __device__ void store(Convert convert) const {
#pragma unroll
    for (int first = 0; first < cells; first += group) {
      Group<T, group> stored = convert(first);
      char *line = lines_.data + line_[first / group] * lines_.stride;
      T *target = reinterpret_cast<T *>(line) + static_cast<int>(x_[first / group]);
      store_inside<group>(first, stored.cells, target);
    }
  }

  // Stores `convert(i)` as each cell.
  template <typename T, typename Convert>
  __device__ void store_cells(Convert convert) const {
    store<T>([&](int first) {
      Group<T, group> stored;
#pragma unroll
      for (int i = 0; i < group; i++)
        stored.cells[i] = convert(first + i);
      return stored;
    });
  }

  // Calls `visit(index, bits)` for each group that has cells of the frame among `chosen`, a bit for
  // each cell. The lowest of `bits` is the frame's cell `index` in row order.
  template <typename Visit>
  __device__ void for_each_chosen(unsigned chosen, Visit visit) const {
    for_each([&](int i) { chosen &= ~(unsigned{!has(i)} << i); });
#pragma unroll
    for (int first = 0; first < cells; first += group) {
      if (unsigned bits = chosen >> first & ((1U << group) - 1)) {
        int skipped = __ffs(static_cast<int>(bits)) - 1;
        visit(index(first) + skipped, bits >> skipped);
      }
    }
  }

  template <typename Visit>
  __device__ static void for_each(Visit visit) {
#pragma unroll
    for (int i = 0; i < cells; i++)
      visit(i);
  }

private:
  static constexpr int groups = cells / group;

  __device__ unsigned x(int i) const {
    return x_[i / group] + i % group;
  }
  __device__ unsigned index(int i) const {
    return line_[i / group] * lines_.cells + x(i);
  }
  __device__ bool has(int i) const {
    return x(i) < lines_.cells;
  }
  __device__ bool is_whole(int first, int count) const {
    return has(first) && has(first + count - 1);
  }

  // Stores those of `count` cells that lie in the frame: at once, else by words, else one by one.
  template <int count, typename T>
  __device__ void store_inside(int first, const T *values, T *target) const {
    if (is_whole(first, count)) {
      Group<T, count> whole;
      memcpy(&whole, values, sizeof whole);
      *reinterpret_cast<Group<T, count> *>(target) = whole;
    } else if constexpr (count > 1) {
      constexpr int part = sizeof(T) == 1 && count > 4 ? 4 : 1;
#pragma unroll
      for (int i = 0; i < count; i += part)
        store_inside<part>(first + i, values + i, target + i);
    }
  }

  const Lines &lines_;
  unsigned line_[groups], x_[groups]; // a place before the line's first wraps around
};

} // namespace cm::map
