// One of a group's streams, which carries one flush at a time.
#pragma once

#include "gpu/lanes/schedule.cuh"
#include "gpu/lanes/stream.cuh"

namespace cm {

class Channel {
public:
  // All of this wants the context current.
  explicit Channel(const CmDevice *device);

  Event &event() const { return *event_; }
  Moment end_of_next() const { return {event_, event_->recorded() + 1}; }

  // The last flush must have finished.
  void send(const std::vector<Level> &levels);
  // After a failure: leaves nothing running.
  void drain() const;

private:
  void make_room(const std::vector<Level> &levels);
  const char *stage(const void *data, size_t size);
  void stage_arguments(const std::vector<Level> &levels);
  void send_transfers(const Level &level);
  void send_launch(const Sharing &sharing);

  const CmDevice *device_;
  // The arguments of shared launches, and small uploads, go up from here.
  std::shared_ptr<void> pinned_, arguments_;
  size_t room_ = 0, staged_ = 0, launched_ = 0;  // bytes of those
  const steps::Record *just_launched_ = nullptr; // alone, as the last thing in the stream
  std::vector<CmCopy> copies_;
  std::shared_ptr<Event> event_;
  Stream stream_;
};

} // namespace cm
