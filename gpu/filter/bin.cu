// A block makes a part of one row of bins. Each thread sums eight columns down that row, and then
// the columns of each bin are added up in shared memory.
#include "gpu/filter/bin.cuh"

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

// Returns which of the columns from `x` have an invalid cell.
template <typename T>
__device__ unsigned sum_columns(const CmFilterJob &job, bool at_once, int64_t x, int64_t top,
                                Group<SumOf<T>> &sums) {
  Bounds<T> bounds(job.valid);
  unsigned invalid = 0;
  auto add = [&](const Group<T> &cells) {
#pragma unroll
    for (int k = 0; k < group; k++)
      sums.of[k] += static_cast<SumOf<T>>(static_cast<typename Bounds<T>::Number>(cells.of[k]));
    if (!job.valid.everything) {
#pragma unroll
      for (int k = 0; k < group; k++)
        invalid |= unsigned{!bounds.hold(cells.of[k])} << k;
    }
  };
  int row = 0;
  if (at_once) {
    using Word = std::conditional_t<sizeof(T) == 1, uint2, uint4>;
    constexpr int words = sizeof(Group<T>) / sizeof(Word);
#pragma unroll 1
    for (; row + 2 <= job.size; row += 2) {
      Word loaded[2][words];
#pragma unroll
      for (int i = 0; i < 2 * words; i++) {
        const T *cells = cell_of<T>(job.from, x, top + row + i / words);
        loaded[i / words][i % words] = __ldg(reinterpret_cast<const Word *>(cells) + i % words);
      }
      Group<T> pair[2];
      memcpy(static_cast<void *>(pair), loaded, sizeof pair);
      add(pair[0]);
      add(pair[1]);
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

template <typename T>
__global__ void __launch_bounds__(columns) bin_row(const CmFilterJob job, const Plan plan) {
  using Sum = SumOf<T>;
  __shared__ Group<Sum> sums[columns];
  __shared__ uint8_t invalid_columns[columns];
  int64_t y = blockIdx.x / plan.across, first = blockIdx.x % plan.across * int64_t{plan.bins};
  int bins = static_cast<int>(min(job.to.width - first, int64_t{plan.bins}));
  int lead = static_cast<int>(first * job.size % group);
  int own = static_cast<int>(threadIdx.x) * group;
  unsigned invalid = 0;
  if (own < lead + bins * job.size) {
    int64_t x = first * job.size - lead + own;
    Group<Sum> column_sums = {};
    invalid = sum_columns<T>(job, plan.whole_groups && x + group <= job.from.width, x, y * job.size,
                             column_sums);
    sums[threadIdx.x] = column_sums;
    invalid_columns[threadIdx.x] = invalid;
  }
  bool has_invalid = __syncthreads_or(invalid != 0);

#pragma unroll 1
  for (int i = static_cast<int>(threadIdx.x); i < bins; i += columns) {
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
__global__ void bin_in_registers(const CmView from, const CmView to, unsigned across) {
  using Result = std::conditional_t<sizeof(T) == 1, uint16_t, uint32_t>;
  constexpr int cells = sizeof(uint4) / sizeof(T), bins = cells / size;
  using Stored = std::conditional_t<size == 2, uint4, uint2>;
  unsigned thread = blockIdx.x * blockDim.x + threadIdx.x;
  int64_t x = thread % across, y = thread / across;
  if (y >= to.height)
    return;
  uint4 words[size];
#pragma unroll
  for (int row = 0; row < size; row++)
    words[row] = __ldg(cell_of<uint4>(from, x, y * size + row));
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

bool has_aligned_rows(const CmView &view, int bytes) {
  return cm_view_is_plain(&view) &&
         (reinterpret_cast<uintptr_t>(view.data) | view.stride) % bytes == 0;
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
  auto kernel = job.size == 2 ? bin_in_registers<uint16_t, 2> : bin_in_registers<uint16_t, 4>;
  if (bytes)
    kernel = job.size == 2 ? bin_in_registers<uint8_t, 2> : bin_in_registers<uint8_t, 4>;
  launch(lane, kernel, {divide_up(across * job.to.height, threads), threads}, job.from, job.to,
         static_cast<unsigned>(across));
  return true;
}

} // namespace

void bin(Lane &lane, const CmFilterJob &job) {
  if (try_in_registers(lane, job))
    return;
  Plan plan = {};
  // Where bins begin within a group, a block needs room for the cells before its first.
  plan.bins = (span % job.size == 0 ? span : span - group + 1) / job.size;
  plan.across = static_cast<unsigned>(divide_up(job.to.width, plan.bins));
  plan.whole_groups = has_aligned_rows(job.from, job.from.step == 1 ? 8 : 16);
  plan.marker = cm_type_greatest(job.to.type).u;
  with_type(job.from.type, [&](auto tag) {
    launch(lane, bin_row<typename decltype(tag)::Type>, {plan.across * job.to.height, columns}, job,
           plan);
  });
}

} // namespace cm::filter
