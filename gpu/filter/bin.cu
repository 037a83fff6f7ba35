// Sums of square blocks of cells.
#include "gpu/filter/bin.cuh"

#include "gpu/block.cuh"
#include "gpu/divisor.cuh"
#include "gpu/filter/tile.cuh"

namespace cm::filter {
namespace {

constexpr int group = 8, span = columns * group;

// Unsigned sums wrap into the right bits for signed cells too.
template <typename T>
using SumOf =
    std::conditional_t<is_float<T>, double,
                       std::conditional_t<sizeof(T) <= 2, uint32_t,
                                          std::conditional_t<sizeof(T) == 4, uint64_t, CmInt128>>>;

template <typename T>
struct alignas(sizeof(T) == 1 ? 8 : 16) Group {
  T of[group];
};

struct Plan {
  int bins;          // of a block
  unsigned across;   // the blocks in a row
  bool whole_groups; // can be loaded at once
  uint64_t marker;   // of an invalid integer bin
};

// Bytes may have any address, since they are too slow one by one.
template <typename T>
__device__ Group<T> load_group(const T *cells) {
  Group<T> loaded;
  if constexpr (sizeof(T) == 1) {
    unsigned inset = reinterpret_cast<uintptr_t>(cells) % 4;
    const auto *words = reinterpret_cast<const unsigned *>(cells - inset);
    uint2 shifted = {__funnelshift_r(words[0], words[1], 8 * inset),
                     __funnelshift_r(words[1], words[inset != 0 ? 2 : 1], 8 * inset)};
    memcpy(&loaded, &shifted, sizeof loaded);
  } else {
    uint4 vectors[sizeof loaded / sizeof(uint4)];
#pragma unroll
    for (unsigned i = 0; i < sizeof loaded / sizeof(uint4); i++)
      vectors[i] = reinterpret_cast<const uint4 *>(cells)[i];
    memcpy(static_cast<void *>(&loaded), vectors, sizeof loaded);
  }
  return loaded;
}

// Returns which of the columns from `x` have an invalid cell.
template <typename T>
__device__ unsigned sum_columns(const CmFilterJob &job, bool at_once, int64_t x, int64_t top,
                                Group<SumOf<T>> &sums) {
  Bounds<Number<T>> bounds(job.valid);
  unsigned invalid = 0;
  auto add = [&](const Group<T> &cells) {
#pragma unroll
    for (int k = 0; k < group; k++)
      sums.of[k] += static_cast<SumOf<T>>(static_cast<Number<T>>(cells.of[k]));
    if (!job.valid.everything) {
#pragma unroll
      for (int k = 0; k < group; k++)
        invalid |= unsigned{!bounds.hold(cells.of[k])} << k;
    }
  };
  int row = 0;
  if (at_once) {
    constexpr int batch = 2;
#pragma unroll 1
    for (; row + batch <= job.size; row += batch) {
      Group<T> loaded[batch];
#pragma unroll
      for (int i = 0; i < batch; i++)
        loaded[i] = load_group(cell_of<T>(job.from, x, top + row + i));
#pragma unroll
      for (const Group<T> &cells : loaded)
        add(cells);
    }
  }
#pragma unroll 1
  for (; row < job.size; row++) {
    Group<T> cells;
#pragma unroll
    for (int k = 0; k < group; k++)
      cells.of[k] = load_cell<T>(job.from, min(x + k, job.from.width - 1), top + row);
    add(cells);
  }
  for (row = 0; job.mask.data != nullptr && row < job.size; row++)
    invalid |= *cell_of<uint8_t>(job.mask, x / group, top + row);
  return invalid;
}

// Rounds once, since a double holds either part of a sum of up to 80 bits.
__device__ double to_double(CmInt128 sum) {
  int64_t high = static_cast<int64_t>(sum >> 32), low = static_cast<uint32_t>(sum);
  return fma(static_cast<double>(high), 0x1p32, static_cast<double>(low));
}

template <typename Sum>
__device__ void write_bin(const CmView &to, int64_t x, int64_t y, Sum sum, bool valid,
                          uint64_t marker) {
  if constexpr (std::is_same_v<Sum, double>) {
    write_reals(to, x, y, {valid ? sum : double{NAN}});
  } else if constexpr (std::is_same_v<Sum, CmInt128>) {
    *cell_of<double>(to, x, y) = valid ? to_double(sum) : double{NAN};
  } else {
    sum = valid ? sum : static_cast<Sum>(marker);
    if (to.step == sizeof sum)
      *cell_of<Sum>(to, x, y) = sum;
    else
      *cell_of<uint16_t>(to, x, y) =
          __byte_perm(static_cast<unsigned>(sum), 0, to.swapped ? 0x4401 : 0x4410);
  }
}

// Each row of a block's threads makes a part of one row of bins. A thread sums eight columns down
// that row, and then the columns of each bin are added up in shared memory.
template <typename T>
__device__ __forceinline__ void bin_row(const CmFilterJob &job, const Plan &plan) {
  using Sum = SumOf<T>;
  __shared__ Group<Sum> all_sums[columns];
  __shared__ uint8_t all_invalid[columns];
  Group<Sum> *sums = all_sums + threadIdx.y * blockDim.x;
  uint8_t *invalid_columns = all_invalid + threadIdx.y * blockDim.x;
  int64_t y = int64_t{blockIdx.x / plan.across} * blockDim.y + threadIdx.y;
  int64_t first = blockIdx.x % plan.across * int64_t{plan.bins};
  int bins =
      y < job.to.height ? static_cast<int>(min(job.to.width - first, int64_t{plan.bins})) : 0;
  int lead = static_cast<int>(first * job.size % group);
  int own = static_cast<int>(threadIdx.x) * group;
  unsigned invalid = 0;
  follow_predecessor();
  if (bins != 0 && own < lead + bins * job.size) {
    int64_t x = first * job.size - lead + own;
    Group<Sum> column_sums = {};
    invalid = sum_columns<T>(job, plan.whole_groups && x + group <= job.from.width, x, y * job.size,
                             column_sums);
    sums[threadIdx.x] = column_sums;
    invalid_columns[threadIdx.x] = invalid;
  }
  bool has_invalid = __syncthreads_or(invalid != 0);

#pragma unroll 1
  for (int i = static_cast<int>(threadIdx.x); i < bins; i += static_cast<int>(blockDim.x)) {
    int begin = lead + i * job.size, end = begin + job.size;
    const Sum *terms = sums[0].of;
    Sum sum = terms[begin];
#pragma unroll 1
    for (int k = begin + 1; k < end; k++)
      sum += terms[k];
    bool valid = true;
#pragma unroll 1
    for (int k = begin; has_invalid && k < end; k++)
      valid &= (invalid_columns[k / group] >> k % group & 1) == 0;
    write_bin(job.to, first + i, y, sum, valid, plan.marker);
  }
}

// A camera's usual bins need no shared memory: a thread has whole ones in the words that it loads,
// and writes them at once.
template <typename T, int size>
__device__ __forceinline__ void bin_in_registers(const CmView &from, const CmView &to,
                                                 unsigned across) {
  using Result = std::conditional_t<sizeof(T) == 1, uint16_t, uint32_t>;
  constexpr int cells = sizeof(uint4) / sizeof(T), bins = cells / size;
  using Stored = std::conditional_t<size == 2, uint4, uint2>;
  unsigned thread = blockIdx.x * blockDim.x + threadIdx.x;
  int64_t x = thread % across, y = thread / across;
  follow_predecessor();
  if (y >= to.height)
    return;
  uint4 words[size];
#pragma unroll
  for (int row = 0; row < size; row++)
    words[row] = *cell_of<uint4>(from, x, y * size + row);
  T block[size][cells];
  memcpy(block, words, sizeof block);
  Result sums[bins] = {};
#pragma unroll
  for (int i = 0; i < size * cells; i++)
    sums[i % cells / size] += block[i / cells][i % cells];
  Stored stored;
  memcpy(&stored, sums, sizeof stored);
  *cell_of<Stored>(to, x, y) = stored;
}

__device__ bool is_any_masked(const CmView &mask, int left, int top, int size) {
  unsigned found = 0;
  for (int x = left; x < left + size; x += 8 - x % 8) {
    unsigned own = ~(~0U << min(left + size - x, 8)) << x % 8;
    for (int y = top; y < top + size; y++)
      found |= *cell_of<uint8_t>(mask, x / 8, y) & own;
  }
  return found != 0;
}

// Small bins: a thread walks through a few whole ones side by side. They
// are counted through all rows, and the L1 cache joins the loads of neighbours.
constexpr int cell_threads = 256;

template <typename T>
constexpr int thread_bins = sizeof(T) == 8   ? 2
                            : sizeof(T) == 4 ? 4
                                             : 8;

template <typename T>
__device__ __forceinline__ void bin_cells(const CmFilterJob &job, const Divisor &across,
                                          uint64_t marker) {
  constexpr int bins = thread_bins<T>;
  unsigned first = blockIdx.x * bins * cell_threads + threadIdx.x;
  unsigned count = across.value() * static_cast<unsigned>(job.to.height), size = job.size;
  auto place_of = [&](int bin) {
    return across.divide(min(first + bin * cell_threads, count - 1));
  };
  CmView corners[bins];
#pragma unroll
  for (int bin = 0; bin < bins; bin++) {
    auto [y, x] = place_of(bin);
    corners[bin] = job.from;
    corners[bin].data =
        cell_of<char>(job.from, uint64_t{x * size} * unsigned(job.from.step), y * size);
  }
  SumOf<T> sums[bins] = {};
  unsigned invalid = 0;
  Bounds<Number<T>> bounds(job.valid);
  follow_predecessor();
#pragma unroll 1
  for (int v = 0; v < job.size; v++) {
#pragma unroll 1
    for (int u = 0; u < job.size; u++) {
      T cells[bins];
#pragma unroll
      for (int bin = 0; bin < bins; bin++)
        cells[bin] = load_cell<T>(corners[bin], u, v);
#pragma unroll
      for (int bin = 0; bin < bins; bin++)
        sums[bin] += static_cast<SumOf<T>>(static_cast<Number<T>>(cells[bin]));
      if (!job.valid.everything) {
#pragma unroll
        for (int bin = 0; bin < bins; bin++)
          invalid |= unsigned{!bounds.hold(cells[bin])} << bin;
      }
    }
  }
#pragma unroll 1
  for (int bin = 0; job.mask.data != nullptr && bin < bins; bin++) {
    auto [y, x] = place_of(bin);
    invalid |= unsigned{is_any_masked(job.mask, x * job.size, y * job.size, job.size)} << bin;
  }
#pragma unroll
  for (int bin = 0; bin < bins; bin++) {
    auto [y, x] = place_of(bin);
    if (first + bin * cell_threads < count)
      write_bin(job.to, x, y, sums[bin], (invalid >> bin & 1) == 0, marker);
  }
}

bool try_in_registers(Lane &lane, const CmFilterJob &job) {
  constexpr int threads = 256;
  bool bytes = job.from.type == CM_UINT8;
  int64_t row_bytes = job.to.width * job.size * job.from.step, across = row_bytes / 16;
  if ((!bytes && job.from.type != CM_UINT16) || (job.size != 2 && job.size != 4) ||
      !job.valid.everything || job.mask.data != nullptr || row_bytes % 16 != 0 ||
      !has_aligned_rows(job.from, 16) || !has_aligned_rows(job.to, 32 / job.size) ||
      across * job.to.height > INT32_MAX)
    return false;
  auto kernel = job.size == 2 ? shareable<bin_in_registers<uint16_t, 2>, threads>()
                              : shareable<bin_in_registers<uint16_t, 4>, threads>();
  if (bytes)
    kernel = job.size == 2 ? shareable<bin_in_registers<uint8_t, 2>, threads>()
                           : shareable<bin_in_registers<uint8_t, 4>, threads>();
  launch(lane, Start::early, kernel, {divide_up(across * job.to.height, threads), threads},
         job.from, job.to, static_cast<unsigned>(across));
  return true;
}

} // namespace

void bin(Lane &lane, const CmFilterJob &job) {
  if (try_in_registers(lane, job))
    return;
  int64_t count = job.to.width * job.to.height;
  if (job.size <= 5 && count < 1 << 30) {
    return with_type(job.from.type, [&](auto tag) {
      using T = typename decltype(tag)::Type;
      launch(lane, Start::early, shareable<bin_cells<T>, cell_threads>(),
             {divide_up(count, thread_bins<T> * cell_threads), cell_threads}, job,
             Divisor(job.to.width), cm_type_greatest(job.to.type).u);
    });
  }
  Plan plan = {};
  // Where bins begin within a group, a block needs room for the cells before its first.
  plan.bins = (span % job.size == 0 ? span : span - group + 1) / job.size;
  plan.across = static_cast<unsigned>(divide_up(job.to.width, plan.bins));
  dim3 block = block_for_rows(columns, divide_up(job.to.width * job.size, group));
  plan.whole_groups = has_aligned_rows(job.from, job.from.step == 1 ? 1 : 16);
  plan.marker = cm_type_greatest(job.to.type).u;
  with_type(job.from.type, [&](auto tag) {
    launch(lane, Start::early, shareable<bin_row<typename decltype(tag)::Type>, columns>(),
           {plan.across * divide_up(job.to.height, block.y), block}, job, plan);
  });
}

} // namespace cm::filter
