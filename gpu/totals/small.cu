// The totals of many small regions, from their cells to host memory in one kernel. A warp takes a
// region, where a block would spend longer on merging its threads' totals than on reading.
#include "gpu/totals/report.cuh"
#include "gpu/totals/scalar.cuh"

namespace cm {
namespace {

// The lanes take the region's list, or the cells of its box, in turn.
__device__ void add_region(const Source &source, const CmRegion &region, ScalarTally &tally) {
  constexpr int batch = 4;
  bool listed = region.form == CM_REGION_LIST;
  int count = static_cast<int>(cells_visited(region));
  // Dividing by it is exact for counts as small as these.
  float per_width = 1.0F / static_cast<float>(max(region.width, 1));
  for (int first = lane_index(); first < count; first += batch * warp_lanes) {
    CmCell cells[batch];
    CmValue values[batch];
    bool members[batch];
#pragma unroll
    for (int i = 0; i < batch; i++) {
      int index = min(first + i * warp_lanes, count - 1);
      int row = static_cast<int>((static_cast<float>(index) + 0.5F) * per_width);
      cells[i] = listed ? source.cells[region.first + index]
                        : CmCell{region.x + (index - row * region.width), region.y + row};
      members[i] = first + i * warp_lanes < count &&
                   (region.form != CM_REGION_BITMAP ||
                    cm_region_has(&region, source.words, cells[i].x, cells[i].y));
    }
    load_values(source.view, cells, values);
#pragma unroll
    for (int i = 0; i < batch; i++)
      if (members[i] && cm_range_holds(source.view.type, &source.valid, values[i]))
        tally.add(values[i], cells[i]);
  }
}

// As merge_block(), for the threads of one warp.
__device__ void merge_warp(const CmTotals &mine, Merging merging, bool moments, BlockSlots &shared,
                           Slot *to) {
  Slots own{shared + threadIdx.x, block_threads};
  Slots all{own.first - lane_index(), block_threads};
  store_terms(mine, merging.type, own);
  __syncwarp();
#pragma unroll
  for (int term = 0; term < term_moments; term++)
    merge_term(term, merging, all, warp_lanes, {to, 1});
  __syncwarp();
  if (!moments)
    return;
  store_moments(mine, merging.type, own);
  __syncwarp();
#pragma unroll
  for (int moment = 0; moment < CM_MOMENT_COUNT; moment++)
    merge_sums(!cm_type_is_exact(merging.type), all.of(moment), warp_lanes,
               to + term_moments + moment);
  __syncwarp();
}

__global__ void __launch_bounds__(block_threads, 2)
    tally_small_regions(const __grid_constant__ Finish finish) {
  __shared__ BlockSlots shared;
  __shared__ Slot merged_by_warp[block_warps][term_count];
  __shared__ CmTotals totals_by_warp[block_warps];
  int64_t place = finish.n_tiled + grid_warp_index();
  if (place >= finish.n_regions)
    return;
  const Pass &pass = finish.pass;
  int32_t index = finish.order[place];
  const CmRegion region = pass.spans[index].region;
  Slot *merged = merged_by_warp[warp_index()];
  CmTotals &totals = totals_by_warp[warp_index()];
  clear_totals(totals, lane_index());

  ScalarTally tally(pass, index);
  add_region(pass.source, region, tally);
  merge_warp(tally.totals(), tally.merging(), pass.moments, shared, merged);
  locate(finish, region, merged[term_min].extreme, 0, totals.min, totals.min_at);
  locate(finish, region, merged[term_max].extreme, UINT64_MAX, totals.max, totals.max_at);
  if (lane_index() < pass.terms())
    report_term(lane_index(), finish.frame.type, merged, totals);
  __syncwarp();
  publish_totals(finish, index, totals, lane_index());
}

} // namespace

void launch_small_regions(Lane &lane, const Finish &finish) {
  launch(lane, tally_small_regions,
         {divide_up(finish.n_regions - finish.n_tiled, block_warps), block_threads}, finish);
}

} // namespace cm
