#include "gpu/lanes/channel.cuh"

#include <algorithm>
#include <cstring>

#include "gpu/lanes/allocations.cuh"
#include "gpu/lanes/gather.cuh"

namespace cm {
namespace {

size_t aligned(size_t size) {
  return (size + argument_alignment - 1) / argument_alignment * argument_alignment;
}

bool is_staged(const Transfer &transfer) {
  return transfer.is_recorded && transfer.copy.bytes <= 32 << 10;
}

size_t size_of_arguments(const Sharing &sharing) {
  size_t count = sharing.arguments.size();
  return count > 1 ? aligned(count * sharing.launch->size) : 0;
}

} // namespace

Channel::Channel(const CmDevice *device)
    : device_(device), event_(std::make_shared<Event>(device)), stream_(device) {}

void Channel::make_room(const std::vector<Level> &levels) {
  size_t needed = 0;
  for (const Level &level : levels) {
    for (const Sharing &sharing : level.launches)
      needed += size_of_arguments(sharing);
    for (const Transfer &transfer : level.transfers)
      needed += is_staged(transfer) ? aligned(transfer.copy.bytes) : 0;
  }
  staged_ = 0;
  if (needed <= room_)
    return;
  room_ = std::max<size_t>(2 * needed, 128 << 10);
  pinned_ = shared_memory(device_, CM_MEMORY_PINNED, room_);
  arguments_ = shared_memory(device_, CM_MEMORY_DEVICE, room_);
}

const char *Channel::stage(const void *data, size_t size) {
  char *place = static_cast<char *>(pinned_.get()) + staged_;
  memcpy(place, data, size);
  staged_ += size;
  return place;
}

// They go up with the first level's transfers.
void Channel::stage_arguments(const std::vector<Level> &levels) {
  for (const Level &level : levels) {
    for (const Sharing &sharing : level.launches) {
      if (sharing.arguments.size() == 1)
        continue;
      for (const void *arguments : sharing.arguments)
        stage(arguments, sharing.launch->size);
      staged_ = aligned(staged_);
    }
  }
  if (staged_ != 0)
    copies_.push_back({arguments_.get(), pinned_.get(), staged_, 1, 0, 0});
  launched_ = 0;
}

void Channel::send_transfers(const Level &level) {
  for (const Transfer &transfer : level.transfers) {
    CmCopy &copy = copies_.emplace_back(transfer.copy);
    if (is_staged(transfer)) {
      copy.from = stage(copy.from, copy.bytes);
      staged_ = aligned(staged_);
    }
  }
  if (copies_.empty())
    return;
  // Kernels await their predecessor before they read a frame, but not before they read their plans.
  bool is_one_frame = copies_.size() == 1 && level.transfers.size() == 1 &&
                      !level.transfers[0].is_recorded && copies_[0].from != nullptr;
  bool by_kernel = gather(device_, stream_, copies_);
  just_launched_ = is_one_frame && by_kernel ? level.transfers[0].record : nullptr;
  copies_.clear();
}

void Channel::send_launch(const Sharing &sharing) {
  Launch launch = *sharing.launch;
  auto count = static_cast<int>(sharing.arguments.size());
  const steps::Record *alone = count == 1 ? sharing.record : nullptr;
  // The kernel before it may be another frame's, or the one that brings its arguments.
  if (launch.start == Start::early && (alone == nullptr || alone != just_launched_))
    launch.start = Start::in_turn;
  if (alone != nullptr)
    stream_.launch(launch, sharing.arguments[0]);
  else
    stream_.launch_shared(launch, static_cast<char *>(arguments_.get()) + launched_, count);
  launched_ += size_of_arguments(sharing);
  just_launched_ = alone;
}

void Channel::send(const std::vector<Level> &levels) {
  make_room(levels);
  stage_arguments(levels);
  just_launched_ = nullptr;
  for (const Level &level : levels) {
    if (!level.moments.empty() || !level.streams.empty())
      just_launched_ = nullptr;
    for (const Moment &moment : level.moments)
      stream_.await(moment);
    for (cudaStream_t other : level.streams)
      stream_.await(other);
    send_transfers(level);
    for (const Sharing &sharing : level.launches)
      send_launch(sharing);
    for (const steps::InTurn *call : level.calls) {
      (*call)(stream_.handle());
      just_launched_ = nullptr;
    }
  }
  event_->expect();
  event_->record(stream_.handle());
}

void Channel::drain() const {
  cudaStreamSynchronize(stream_.handle());
  cudaGetLastError();
}

} // namespace cm
