// A frame with a side so short that tiles would be mostly empty is cut into strips. A block's
// threads cover all lines of that side and a few places along the other, and move on by as many in
// each pass. The places within a radius of the strip's ends are only read.
#pragma once

#include "gpu/divisor.cuh"
#include "gpu/filter/tile.cuh"

namespace cm::filter {

constexpr int strip_threads = 256, passes = 16, strip_cells = passes * strip_threads;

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
        length(static_cast<int>(is_low ? to.width : to.height)), places(strip_threads / lines),
        radius(reach), per_pass(places), in_row(is_low ? places : lines) {}

  Grid grid() const { return {divide_up(length, passes * places - 2 * radius), strip_threads}; }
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

  __device__ bool works() const { return place_ < strips_.places && line_ < strips_.lines; }

  // Distances in the strip's image in shared memory.
  __device__ int next_line() const { return strips_.along_x ? span_ : 1; }
  __device__ int next_place() const { return strips_.along_x ? 1 : strips_.lines; }
  __device__ int next_pass() const { return strips_.places * next_place(); }
  __device__ int own() const { return line_ * next_line() + place_ * next_place(); }

  __device__ int line() const { return line_; }

  // Of the line that stands at any index, in the image.
  __device__ int start_of_line(int index) const {
    return static_cast<int>(cm_mirrored(index, strips_.lines)) * next_line();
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

  template <typename T>
  __device__ void put(const T (&values)[passes], T *image) const {
#pragma unroll
    for (int pass = 0; pass < passes; pass++)
      image[own() + pass * next_pass()] = values[pass];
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
