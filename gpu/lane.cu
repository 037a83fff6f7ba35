#include "gpu/lane.cuh"

#include <algorithm>
#include <utility>

namespace cm {
namespace {

thread_local Lane *lane_in_scope;

} // namespace

LaneScope::LaneScope(Lane &lane) : outer_(lane_in_scope) {
  if (!lane.is_member)
    context_.emplace(lane.device);
  lane_in_scope = &lane;
}

LaneScope::~LaneScope() {
  lane_in_scope = outer_;
}

void Scratch::grow(size_t size) {
  constexpr size_t unit = 256;
  // What has grown once follows the frames, as regions from metas do: leave it room.
  size = (std::max<size_t>(memory_ ? size + size / 2 : size, 1) + unit - 1) / unit * unit;
  lane_in_scope->renew(memory_, std::exchange(size_, 0), kind_, size);
  size_ = size;
}

} // namespace cm
