// Points of any type and dimension, in double.
#pragma once

#include <math_constants.h>

#include "gpu/pairdist/tally.cuh"

namespace cm {

// A set of points with each axis in a row of its own, padded with NaN to whole runs.
struct Axes {
  double *cells;
  int64_t pitch;
  bool periodic;
};

struct DoublePoints {
  Axes now, then;
  int dimensions;
  Cutoffs cutoffs;
  double box[CM_PAIRDIST_MAX_BOX], box_reciprocals[CM_PAIRDIST_MAX_BOX];

  // From point i to the run of points at j. Nothing is fused, so a distance has SciPy's bits, and
  // falls on the same side of a cutoff.
  __device__ void squared_distances(const Axes &axes, unsigned i, unsigned j,
                                    double (&squared)[double_run]) const {
    const double *axis = axes.cells;
    for (int k = 0; k < dimensions; k++, axis += axes.pitch) {
      double own = __ldg(axis + i), apart[double_run];
#pragma unroll
      for (int c = 0; c < double_run; c += 2) {
        double2 others = __ldg(reinterpret_cast<const double2 *>(axis + j + c));
        apart[c] = own - others.x;
        apart[c + 1] = own - others.y;
      }
      if (axes.periodic) {
#pragma unroll
        for (double &length : apart)
          length -= box[k] * rint(length * box_reciprocals[k]);
      }
#pragma unroll
      for (int c = 0; c < double_run; c++)
        squared[c] += apart[c] * apart[c];
    }
  }
};

template <typename T>
__device__ double load_coordinate(const CmView &view, int64_t axis, int64_t point) {
  auto value_at = [&](int64_t y) {
    CmValue value;
    if constexpr (is_float<T>)
      value.f = static_cast<double>(load_cell<T>(view, axis, y));
    else
      value.u = load_cell<T>(view, axis, y);
    return value;
  };
  return cm_coordinate(type_of<T>, value_at(point), value_at(0));
}

// The grid's two rows take the frame and the reference.
__device__ __forceinline__ void split_axes(const CmView &view, const CmView &reference, double *now,
                                           double *then, int64_t pitch) {
  const CmView from = blockIdx.y == 0 ? view : reference;
  int64_t index = int64_t{blockIdx.x} * pair_threads + threadIdx.x;
  int64_t axis = index / pitch, point = index % pitch;
  if (axis >= from.width)
    return;
  double coordinate = CUDART_NAN;
  if (point < from.height)
    with_cell_type(from.type, [&](auto tag) {
      coordinate = load_coordinate<typename decltype(tag)::Type>(from, axis, point);
    });
  (blockIdx.y == 0 ? now : then)[index] = coordinate;
}

__device__ __forceinline__ void compare_double_points(const DoublePoints &points, Triangle triangle,
                                                      Meeting meeting) {
  Tally tally = Tally::none();
  // Beyond it no root is needed; the margin covers the rounding of the root and of this square.
  double reach = points.cutoffs.upper * points.cutoffs.upper * (1 + 0x1p-40) + 0x1p-1000;
  triangle.for_each_tile([&](unsigned band, unsigned left, unsigned right) {
    unsigned i = band + threadIdx.x;
    for (unsigned j = left; j < right && i < triangle.count; j += double_run) {
      double now[double_run] = {}, then[double_run] = {};
      bool wanted = false;
      points.squared_distances(points.then, i, j, then);
#pragma unroll
      for (int c = 0; c < double_run; c++)
        wanted |= j + c > i && then[c] <= reach;
      if (!wanted)
        continue;
      points.squared_distances(points.now, i, j, now);
#pragma unroll
      for (int c = 0; c < double_run; c++) {
        if (j + c > i && then[c] <= reach)
          tally.add(sqrt(now[c]), sqrt(then[c]), points.cutoffs, i, j + c);
      }
    }
  });
  if (meeting.merge(tally))
    meeting.publish(tally);
}

} // namespace cm
