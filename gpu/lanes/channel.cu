#include "gpu/lanes/channel.cuh"

#include <algorithm>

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

void Channel::send_transfers(const Level &level) {
  for (const Transfer &transfer : level.transfers) {
    CmCopy &copy = copies_.emplace_back(transfer.copy);
    if (is_staged(transfer)) {
      copy.from = stage(copy.from, copy.bytes);
      staged_ = aligned(staged_);
    }
  }
  if (!copies_.empty())
    gather(device_, stream_, copies_);
  copies_.clear();
}

void Channel::send(const std::vector<Level> &levels) {
  make_room(levels);
  for (const Level &level : levels) {
    for (const Sharing &sharing : level.launches) {
      for (size_t i = 0; sharing.arguments.size() > 1 && i < sharing.arguments.size(); i++)
        stage(sharing.arguments[i], sharing.launch->size);
      staged_ = aligned(staged_);
    }
  }
  if (staged_ != 0) // with the first level's transfers
    copies_.push_back({arguments_.get(), pinned_.get(), staged_, 1, 0, 0});

  const char *arguments = static_cast<const char *>(arguments_.get());
  const steps::Record *just_launched = nullptr; // alone, as the last thing in the stream
  for (const Level &level : levels) {
    if (!copies_.empty() || !level.transfers.empty() || !level.moments.empty() ||
        !level.streams.empty())
      just_launched = nullptr;
    for (const Moment &moment : level.moments)
      stream_.await(moment);
    for (cudaStream_t other : level.streams)
      stream_.await(other);
    send_transfers(level);
    for (const Sharing &sharing : level.launches) {
      Launch launch = *sharing.launch;
      auto count = static_cast<int>(sharing.arguments.size());
      // The kernel before it may be another frame's, or the one that brings its arguments.
      if (launch.start == Start::early && (count > 1 || sharing.record != just_launched))
        launch.start = Start::in_turn;
      count > 1 ? stream_.launch_shared(launch, arguments, count)
                : stream_.launch(launch, sharing.arguments[0]);
      arguments += size_of_arguments(sharing);
      just_launched = count > 1 ? nullptr : sharing.record;
    }
    for (const steps::InTurn *call : level.calls) {
      (*call)(stream_.handle());
      just_launched = nullptr;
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
