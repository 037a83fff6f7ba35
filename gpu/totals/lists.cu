// The pass over listed cells. It waits on scattered loads, so one kernel serves all types.
#include "gpu/totals/scalar.cuh"

namespace cm {
namespace {

struct Lists {
  Pass pass;
  int64_t first_tile;
};

__device__ __forceinline__ void tally_lists(const Lists &lists) {
  constexpr int batch = 4;
  __shared__ WarpSlots shared;
  admit_successor();
  const Pass &pass = lists.pass;
  const Source &source = pass.source;
  int64_t index = lists.first_tile + blockIdx.x;
  const Tile tile = source.tiles[index];

  ScalarTally tally(pass, tile.region);
  for (int first = static_cast<int>(threadIdx.x); first < tile.width;
       first += batch * block_threads) {
    CmCell cells[batch];
    CmValue values[batch];
#pragma unroll
    for (int i = 0; i < batch; i++)
      cells[i] = source.cells[tile.first + min(first + i * block_threads, tile.width - 1)];
    load_values(source.view, cells, values);
#pragma unroll
    for (int i = 0; i < batch; i++)
      if (first + i * block_threads < tile.width &&
          cm_range_holds(source.view.type, &source.valid, values[i]))
        tally.add(values[i], cells[i]);
  }
  merge_warp(tally.totals(), tally.merging(), pass.moments, shared.own());
  shared.merge(block_warps, tally.merging(), 0, pass.terms(),
               {pass.partials.first + index, pass.partials.pitch}, [](int) {});
}

struct ListProfiles {
  Pass pass;
  const CmCell *by_column;
  const ListPiece *pieces;
};

// How many of the sorted `cells` lie before a row or column.
__device__ int64_t cells_before(const CmCell *cells, const ListPiece &piece, int64_t line) {
  int64_t low = 0, high = piece.n_cells;
  while (low < high) {
    int64_t middle = (low + high) / 2;
    if ((piece.columns ? cells[middle].x : cells[middle].y) < line)
      low = middle + 1;
    else
      high = middle;
  }
  return low;
}

template <typename Sum>
__device__ void sum_lines(const Pass &pass, const CmCell *cells, const ListPiece &piece) {
  // Sparse lines hold few cells, so a warp takes several.
  constexpr int lanes = 4;
  const Source &source = pass.source;
  int thread = static_cast<int>(threadIdx.x);
  for (int first = 0; first < piece.length; first += block_threads / lanes) {
    int entry = first + thread / lanes;
    int64_t end = cells_before(cells, piece, int64_t{piece.start} + entry + 1);
    Line<Sum> line{};
    for (int64_t index = cells_before(cells, piece, int64_t{piece.start} + entry) + thread % lanes;
         index < end && entry < piece.length; index += lanes) {
      CmValue value = load_value(source.view, cells[index]);
      if (cm_range_holds(source.view.type, &source.valid, value)) {
        add_to_sum(line, source.view.type, value);
        line.count++;
      }
    }
    auto write = [&](Plane plane, auto mine) {
      auto sum = warp_sum(mine, lanes);
      if (pass.planes[plane] != nullptr && thread % lanes == 0 && entry < piece.length)
        pass.planes[plane][piece.output + entry] = widen(sum);
    };
    write(plane_sums, line.sum);
    write(plane_counts, line.count);
    write(plane_highs, line.highs);
  }
}

__device__ __forceinline__ void profile_lists(const ListProfiles &job) {
  admit_successor();
  ListPiece piece = job.pieces[blockIdx.x];
  const CmCell *cells = (piece.columns ? job.by_column : job.pass.source.cells) + piece.first_cell;
  if (cm_type_is_float(job.pass.source.view.type))
    sum_lines<double>(job.pass, cells, piece);
  else
    sum_lines<int64_t>(job.pass, cells, piece);
}

} // namespace

void launch_lists(Lane &lane, const Pass &pass, int64_t first, int64_t count) {
  launch(lane, shareable<tally_lists, block_threads, 2>(), {count, block_threads},
         Lists{pass, first});
}

void launch_list_profiles(Lane &lane, const Pass &pass, const CmCell *by_column,
                          const ListPiece *pieces, int64_t count) {
  launch(lane, shareable<profile_lists, block_threads>(), {count, block_threads},
         ListProfiles{pass, by_column, pieces});
}

} // namespace cm
