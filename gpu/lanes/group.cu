#include "gpu/lanes/group.cuh"

#include <algorithm>
#include <utility>

#include "gpu/lanes/allocations.cuh"
#include "gpu/lanes/channel.cuh"

namespace cm {
namespace {

// What a flush takes from a member. It has a lock of its own, so that the thread that records
// frames and the one that waits for them seldom meet.
struct Backlog {
  bool has_steps() const {
    std::lock_guard<std::mutex> guard(lock);
    return !record.steps.empty();
  }

  mutable std::mutex lock; // taken after the group's
  steps::Record record;
  std::vector<struct GroupMark *> marks; // among its steps
  Moment taken;              // the end of the last flush that took any; written under both locks
  bool is_submitted = false; // under the group's `submitting`
};

struct GroupMark final : steps::Pending {
  Moment sent() override;

  std::weak_ptr<Group> group;
  Backlog *backlog = nullptr; // until a flush takes it; under the group's `submitting`
};

} // namespace

class Group {
public:
  explicit Group(CmDevice *owner)
      : device(owner), on_device(owner, CM_MEMORY_DEVICE), pinned(owner, CM_MEMORY_PINNED) {}

  CmDevice *const device;
  Arena on_device, pinned;
  std::mutex submitting; // never held across a call to the driver

  // Both under `submitting`.
  void submit(Backlog &backlog) {
    if (!backlog.is_submitted && backlog.has_steps()) {
      submitted_.push_back(&backlog);
      backlog.is_submitted = true;
    }
  }

  void withdraw(Backlog &backlog) {
    submitted_.erase(std::remove(submitted_.begin(), submitted_.end(), &backlog), submitted_.end());
    for (GroupMark *mark : backlog.marks)
      mark->backlog = nullptr;
  }

  void flush() {
    std::lock_guard<std::mutex> guard(sending_);
    if (has_failed_)
      throw Failure(failure_);
    if (std::lock_guard<std::mutex> brief(submitting); submitted_.empty())
      return;
    if (guarded(device, &failure_.status, [&] { send(); }))
      return;
    has_failed_ = true;
    quietly(device, [&] {
      for (const auto &channel : channels_)
        channel->drain();
    });
    throw Failure(failure_);
  }

  // Another thread may be in the middle of its flush.
  void await_sending(const Moment &moment) {
    if (moment.is_recorded())
      return;
    std::lock_guard<std::mutex> guard(sending_);
    if (!moment.is_recorded())
      throw Failure(failure_);
  }

private:
  // Moves it to the end of the list, which is in the order of their last use.
  Channel &idle_channel() {
    auto has_ended = [](const auto &channel) {
      return channel->event().is_known_past(channel->event().recorded());
    };
    auto latest = std::find_if(channels_.rbegin(), channels_.rend(), has_ended);
    if (latest == channels_.rend() && channels_.size() < CM_MAX_FLUSHES)
      return *channels_.emplace_back(std::make_unique<Channel>(device));
    auto chosen = latest != channels_.rend() ? std::prev(latest.base()) : channels_.begin();
    Event &event = (*chosen)->event();
    if (!has_ended(*chosen))
      event.wait(event.recorded());
    std::rotate(chosen, chosen + 1, channels_.end());
    return *channels_.back();
  }

  // Swaps the submitted records for empty ones, and returns how many there were.
  size_t take(const Moment &end) {
    std::lock_guard<std::mutex> guard(submitting);
    records_.resize(std::max(records_.size(), submitted_.size()));
    size_t count = 0;
    for (Backlog *backlog : submitted_) {
      std::lock_guard<std::mutex> own(backlog->lock);
      backlog->record.after = std::exchange(backlog->taken, end);
      std::swap(backlog->record, records_[count++]);
      for (GroupMark *mark : backlog->marks) {
        mark->moment = end;
        mark->backlog = nullptr;
      }
      backlog->marks.clear();
      backlog->is_submitted = false;
    }
    submitted_.clear();
    return count;
  }

  void send() {
    Channel &channel = idle_channel();
    size_t count = take(channel.end_of_next());
    channel.send(schedule(records_.data(), count));
    for (size_t i = 0; i < count; i++) {
      records_[i].steps.clear();
      records_[i].bytes.clear();
    }
  }

  std::vector<Backlog *> submitted_;

  std::mutex sending_; // guards the rest, and is taken before `submitting`
  std::vector<std::unique_ptr<Channel>> channels_;
  std::vector<steps::Record> records_;
  bool has_failed_ = false;
  Failure failure_{};
};

namespace {

// Flushes a backlog where it must, and returns `end` as it then is.
Moment sent_until(Group &group, const std::function<Backlog *()> &untaken, const Moment &end) {
  std::unique_lock<std::mutex> guard(group.submitting);
  if (Backlog *backlog = untaken()) {
    group.submit(*backlog);
    guard.unlock();
    group.flush();
    guard.lock();
  }
  Moment moment = end;
  guard.unlock();
  group.await_sending(moment);
  return moment;
}

Moment GroupMark::sent() {
  std::shared_ptr<Group> alive = group.lock();
  return alive ? sent_until(
                     *alive, [&] { return backlog; }, moment)
               : Moment{};
}

class Member final : public Queue {
public:
  explicit Member(const std::shared_ptr<Group> &group)
      : Queue(group->device, true), group_(group) {}

  ~Member() override {
    CmStatus ignored;
    caught(&ignored, [&] { finish(); });
    std::lock_guard<std::mutex> guard(group_->submitting);
    group_->withdraw(backlog_);
  }

  void submit() {
    std::lock_guard<std::mutex> guard(group_->submitting);
    group_->submit(backlog_);
  }

  bool has_finished() const {
    std::lock_guard<std::mutex> guard(backlog_.lock);
    return backlog_.record.steps.empty() && backlog_.taken.is_known_past();
  }

  void launch(const Launch &launch, const void *arguments) override {
    std::lock_guard<std::mutex> guard(backlog_.lock);
    steps::Record &record = backlog_.record;
    record.steps.emplace_back(steps::Run{launch, record.keep(arguments, launch.size)});
  }

  using Lane::copy;

  void copy(const CmCopy &copy) override { record(copy); }

  void upload(void *to, const void *from, size_t bytes) override {
    std::lock_guard<std::mutex> guard(backlog_.lock);
    steps::Record &record = backlog_.record;
    record.steps.emplace_back(steps::Upload{to, record.keep(from, bytes), bytes});
  }

  void clear(void *memory, size_t bytes) override { record(steps::Clear{memory, bytes}); }

  void in_turn(steps::InTurn queue) override { record(std::move(queue)); }

  void finish() override {
    if (!has_finished()) {
      Moment end = sent_until(
          *group_, [&] { return backlog_.has_steps() ? &backlog_ : nullptr; }, backlog_.taken);
      ContextScope scope(device);
      end.event->wait(end.number);
    }
    retired_.clear();
  }

  // Old pieces stay in the count, since they mostly stay in their slab.
  void renew(std::shared_ptr<void> &memory, size_t, CmMemoryKind kind, size_t size) override {
    ContextScope scope(device);
    if (memory)
      retired_.push_back(std::move(memory));
    memory = (kind == CM_MEMORY_DEVICE ? group_->on_device : group_->pinned).take(size);
    scratch_size += size;
  }

  std::shared_ptr<Mark> signal() override {
    auto mark = std::make_shared<GroupMark>();
    mark->group = group_;
    mark->backlog = &backlog_;
    std::lock_guard<std::mutex> guard(backlog_.lock);
    backlog_.record.steps.emplace_back(steps::Signal{mark});
    backlog_.marks.push_back(mark.get());
    return mark;
  }

  void await(const std::shared_ptr<Mark> &mark) override {
    auto ours = std::dynamic_pointer_cast<GroupMark>(mark);
    if (!ours || ours->group.lock() != group_)
      return record(mark->sent());
    std::lock_guard<std::mutex> guard(group_->submitting);
    if (ours->backlog == nullptr ? ours->moment.is_known_past() : ours->backlog == &backlog_)
      return;
    if (ours->backlog != nullptr) // so that no flush takes this step without that one
      group_->submit(*ours->backlog);
    record(steps::Await{ours});
  }

  void await_stream(cudaStream_t stream) override { record(stream); }

private:
  template <typename Step>
  void record(Step &&step) {
    std::lock_guard<std::mutex> guard(backlog_.lock);
    backlog_.record.steps.emplace_back(std::in_place_type<std::decay_t<Step>>,
                                       std::forward<Step>(step));
  }

  std::shared_ptr<Group> group_;
  Backlog backlog_;
  std::vector<std::shared_ptr<void>> retired_; // scratch that queued work may still use
};

} // namespace

std::shared_ptr<Group> new_group(CmDevice *device) {
  return std::make_shared<Group>(device);
}

std::unique_ptr<Queue> new_member(const std::shared_ptr<Group> &group) {
  return std::make_unique<Member>(group);
}

void submit(Queue &member) {
  static_cast<Member &>(member).submit();
}

void flush(Group &group) {
  group.flush();
}

bool has_finished(const Queue &member) {
  return static_cast<const Member &>(member).has_finished();
}

} // namespace cm
