// Each region's totals and profiles, from one read of the frame.
#pragma once

#include "gpu/totals/planner.cuh"

namespace cm {

class Totals {
public:
  // Queues the work and points the job's totals and profiles at where they will be. Returns a copy
  // of the totals in device memory where one is `wanted_on_device`.
  const CmTotals *launch(Lane &lane, const Source &source, CmReduceJob &job, bool wanted_on_device);

private:
  // How the regions were cut; see Planner.
  struct Plan {
    Purpose purpose;
    const Tile *tiles = nullptr;
    const Span *spans = nullptr;
    const int32_t *order = nullptr; // null where all regions are merged
    int32_t n_merged = 0, n_small = 0;
    const Piece *pieces = nullptr;
    const ListPiece *list_pieces = nullptr;
    int64_t n_box_tiles = 0, n_tiles = 0, n_pieces = 0, n_list_pieces = 0;
    int64_t plane_size = 0;
  };

  void replan(Lane &lane, const CmRegionSet &set, const Purpose &purpose);
  void sort_lists_by_column(Lane &lane, const CmRegionSet &set);
  const uint32_t *places_of(Lane &lane, const CmRegionStore &store);

  Plan plan_;
  Scratch tiles_, spans_, order_, pieces_, list_pieces_;
  uint64_t by_column_serial_ = 0;
  const CmCell *by_column_ = nullptr;
  Scratch by_column_memory_;
  uint64_t places_serial_ = 0;
  Scratch places_;
  Mirrored<CmAnchor> anchors_;
  Scratch partials_, planes_[3], device_totals_;
  Scratch totals_{CM_MEMORY_PINNED}, sums_{CM_MEMORY_PINNED}, counts_{CM_MEMORY_PINNED};
};

} // namespace cm
