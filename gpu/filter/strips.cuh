// A frame with a side so short that tiles would be mostly empty is cut into strips. A block's
// threads cover all lines of that side and a few places along the other, and move on by as many in
// each pass. The places within a radius of the strip's ends are only read. Windows that overlap
// share their work in a thread's run: as many neighbours along its line as there are passes.
#pragma once

#include "gpu/divisor.cuh"
#include "gpu/filter/tile.cuh"
#include "gpu/walk/warp.cuh"

namespace cm::filter {

// A run is read in pairs. Where it has an odd number of them, and a line an odd number of runs,
// both runs and lines begin in different banks of shared memory.
constexpr int strip_threads = 256, passes = 18, strip_cells = passes * strip_threads;

// The strip's cells in shared memory, line after line. The margins are read for results that are
// not kept.
template <typename T, int margin>
struct Image {
  static_assert(margin % 2 == 0);
  struct alignas(2 * sizeof(T)) Pair {
    T first, second;
  };
  alignas(Pair) T room[margin + strip_cells + margin];

  __device__ T &operator[](int index) { return room[margin + index]; }

  // From an even index.
  template <int count>
  __device__ void read(int first, T (&cells)[count]) const {
    const auto *own = reinterpret_cast<const Pair *>(room + margin + first);
#pragma unroll
    for (int i = 0; i < count / 2; i++) {
      Pair pair = own[i];
      cells[2 * i] = pair.first;
      cells[2 * i + 1] = pair.second;
    }
  }

  __device__ void write(int first, const T (&cells)[passes]) {
    auto *own = reinterpret_cast<Pair *>(room + margin + first);
#pragma unroll
    for (int i = 0; i < passes / 2; i++)
      own[i] = {cells[2 * i], cells[2 * i + 1]};
  }
};

// The most lines of the filters whose radius may be more than 1.
constexpr int most_lines = 64;

// Whether their tiles would be at least half empty.
inline bool is_slender(const CmView &to) {
  return (to.width <= most_lines && to.height > columns) ||
         (to.height <= rows / 2 && to.width > columns);
}

struct Strips {
  bool along_x;
  int lines, length, places;
  int radius;       // no more than the length
  Divisor per_pass; // `places`
  Divisor in_row;   // the threads in a row of the frame

  Strips(const CmView &to, bool is_low, int reach)
      : along_x(is_low), lines(static_cast<int>(is_low ? to.height : to.width)),
        length(static_cast<int>(is_low ? to.width : to.height)),
        places((strip_threads / lines - 1) | 1), radius(reach), per_pass(places),
        in_row(is_low ? places : lines) {}

  Grid grid() const {
    return {divide_up(length, passes * places - 2 * radius),
            static_cast<unsigned>(divide_up(int64_t{lines} * places, warp_lanes) * warp_lanes)};
  }
};

// One thread's cells of its block's strip, one for each pass.
class Strip {
public:
  __device__ explicit Strip(const Strips &strips)
      : strips_(strips), span_(passes * strips.places),
        start_(static_cast<int>(blockIdx.x) * (span_ - 2 * strips.radius) - strips.radius),
        last_(static_cast<int>(min(int64_t{strips.length} - 1 - start_, int64_t{span_}))) {
    auto [row, column] = strips.in_row.divide(threadIdx.x);
    place_ = strips.along_x ? column : row;
    line_ = strips.along_x ? row : column;
  }

  __device__ bool works() const {
    return static_cast<int>(threadIdx.x) < strips_.places * strips_.lines;
  }

  // Indexes in the image: of the thread's cell in a pass, and of the first of its run.
  __device__ int own(int pass) const { return line_ * span_ + at(pass); }
  __device__ static int run() { return static_cast<int>(threadIdx.x) * passes; }

  __device__ int line() const { return line_; }
  __device__ int line_of_run() const { return strips_.per_pass.divide(threadIdx.x).quotient; }

  // Of the line that stands at any index, in the image.
  __device__ int start_of_line(int index) const {
    return static_cast<int>(cm_mirrored(index, strips_.lines)) * span_;
  }

  __device__ bool has_line(int distance) const {
    return line_ + distance >= 0 && line_ + distance < strips_.lines;
  }

  __device__ bool has_place(int pass) const { return start_ >= -at(pass) && at(pass) <= last_; }

  // A bit for each pass whose result it writes.
  __device__ unsigned made() const {
    auto before = [&](int end) {
      return (1U << strips_.per_pass.divide(end - place_ + strips_.places - 1).quotient) - 1;
    };
    return works() ? before(min(last_ + 1, span_ - strips_.radius)) & ~before(strips_.radius) : 0;
  }

  template <typename T>
  __device__ void load(const CmView &from, T (&cells)[passes]) const {
    CmView column = as_column(from);
    if (start_ >= 0 && last_ == span_) {
      column = at_passes(column);
#pragma unroll
      for (int pass = 0; pass < passes; pass++, column.data = cell_of<char>(column, 0, 1))
        cells[pass] = load_cell<T>(column, 0, 0);
      return;
    }
#pragma unroll
    for (int pass = 0; pass < passes; pass++)
      cells[pass] = load_cell<T>(column, 0, mirrored(pass));
  }

  __device__ unsigned masked(const CmView &mask) const {
    unsigned bits = 0;
#pragma unroll 4
    for (int pass = 0; mask.data != nullptr && pass < passes; pass++) {
      unsigned x = strips_.along_x ? mirrored(pass) : line_;
      unsigned y = strips_.along_x ? line_ : mirrored(pass);
      bits |= (*cell_of<uint8_t>(mask, x / 8, y) >> x % 8 & 1U) << pass;
    }
    return bits;
  }

  template <typename Real>
  __device__ unsigned read_reals(const CmFilterJob &job, Real blank, Real (&values)[passes]) const {
    return filter::read_reals(
        job, blank, values, [&](auto &cells) { load(job.from, cells); },
        [&] { return masked(job.mask); });
  }

  template <typename T, int margin>
  __device__ void put(const T (&values)[passes], Image<T, margin> &image) const {
    T *cell = &image[own(0)];
#pragma unroll
    for (int pass = 0; pass < passes; pass++, cell += strips_.places)
      *cell = values[pass];
  }

  // The thread's run in the line before, its own and the next, each with two more cells at each
  // end.
  template <typename T>
  __device__ void read_around(const Image<T, 2> &image, T (&runs)[3][passes + 4]) const {
    const int line = line_of_run();
    image.read(run() - 2 - (line > 0 ? span_ : 0), runs[0]);
    image.read(run() - 2, runs[1]);
    image.read(run() - 2 + (line + 1 < strips_.lines ? span_ : 0), runs[2]);
  }

  // The whole block replaces the image by the results of its runs.
  template <typename T, int margin>
  __device__ void put_run(const T (&results)[passes], Image<T, margin> &image) const {
    __syncthreads();
    if (works())
      image.write(run(), results);
    __syncthreads();
  }

  // The whole block turns those into the results of each thread's passes.
  template <typename T, int margin>
  __device__ void deal_out(T (&results)[passes], Image<T, margin> &image) const {
    put_run(results, image);
    const T *cell = &image[works() ? own(0) : 0];
#pragma unroll
    for (int pass = 0; pass < passes; pass++, cell += strips_.places)
      results[pass] = *cell;
  }

  // The thread's results as a column, with a row for each pass.
  __device__ CmView results_in(const CmView &to) const {
    return at_passes(as_column(to));
  }

private:
  __device__ int at(int pass) const {
    return place_ + pass * strips_.places;
  }

  __device__ unsigned mirrored(int pass) const {
    int place = start_ + min(at(pass), max(2 * last_ + 1 - at(pass), last_ - strips_.radius));
    return place < 0 ? ~place : place;
  }

  __device__ CmView as_column(CmView view) const {
    view.data =
        static_cast<char *>(view.data) + line_ * (strips_.along_x ? view.stride : view.step);
    view.stride = strips_.along_x ? view.step : view.stride;
    return view;
  }

  __device__ CmView at_passes(CmView column) const {
    column.data = cell_of<char>(column, 0, int64_t{start_} + place_);
    column.stride *= strips_.places;
    column.height = passes;
    return column;
  }

  const Strips &strips_;
  int span_, start_;
  int last_; // of the strip's places, that lies in the frame
  int place_, line_;
};

} // namespace cm::filter
