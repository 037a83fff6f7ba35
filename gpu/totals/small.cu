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

struct SmallRegions {
  Pass pass;
  Subset regions;
};

__device__ __forceinline__ void tally_small_regions(const SmallRegions &job) {
  __shared__ Report reports[block_warps];
  if (grid_warp_index() >= job.regions.count)
    return;
  const Pass &pass = job.pass;
  int32_t index = job.regions[grid_warp_index()];
  const CmRegion region = pass.spans[index].region;
  Report &report = reports[warp_index()];
  clear_totals(report.totals, lane_index());

  ScalarTally tally(pass, index);
  add_region(pass.source, region, tally);
  merge_warp(tally.totals(), tally.merging(), pass.moments, {report.merged, 1});
  __syncwarp();
  locate(pass, pass.frame.type, region, term_min, report);
  locate(pass, pass.frame.type, region, term_max, report);
  if (lane_index() < pass.terms())
    report_term(lane_index(), pass.frame.type, report);
  __syncwarp();
  publish_totals(pass, index, report.totals, lane_index());
}

} // namespace

void launch_small_regions(Lane &lane, const Pass &pass, Subset regions) {
  launch(lane, shareable<tally_small_regions, block_threads, 2>(),
         {divide_up(regions.count, block_warps), block_threads}, SmallRegions{pass, regions});
}

} // namespace cm
