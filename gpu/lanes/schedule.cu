#include "gpu/lanes/schedule.cuh"

#include <algorithm>
#include <utility>

namespace cm {
namespace {

using namespace steps;

bool can_join(const Sharing &sharing, const Launch &launch) {
  const Entries &entries = sharing.launch->entries;
  const Grid &a = sharing.launch->grid, &b = launch.grid;
  return entries.shared == launch.entries.shared && entries.state == launch.entries.state &&
         a.blocks == b.blocks && a.rows == b.rows && a.shared_bytes == b.shared_bytes &&
         a.threads.x == b.threads.x && a.threads.y == b.threads.y && a.threads.z == b.threads.z &&
         sharing.launch->start == launch.start;
}

// Places one record's steps. Each operator returns false where its step must wait for another's.
class Cursor {
public:
  Cursor(std::vector<Level> &levels, const Record &record) : levels_(&levels), record_(&record) {
    (*this)(record.after);
  }

  // Returns whether it got to the end.
  bool advance() {
    while (next_ < record_->steps.size() && std::visit(*this, record_->steps[next_]))
      next_++;
    return next_ == record_->steps.size();
  }

  bool operator()(const Run &run) {
    const Launch &launch = run.launch;
    bool follows_in_launch = launch.entries.state != nullptr && after_.launch >= 0 && !awaits_ &&
                             can_join(latest_launch(), launch);
    if (!follows_in_launch) {
      std::vector<Sharing> &launches = enter_next_level().launches;
      auto joined = launch.entries.shared == nullptr
                        ? launches.end()
                        : std::find_if(launches.begin(), launches.end(),
                                       [&](const Sharing &each) { return can_join(each, launch); });
      after_.launch = static_cast<int>(joined - launches.begin());
      if (joined == launches.end())
        launches.push_back({&launch, record_, {}});
    }
    latest_launch().arguments.push_back(&record_->bytes[run.arguments]);
    return true;
  }

  bool operator()(const CmCopy &copy) { return transfer(copy); }

  bool operator()(const Upload &upload) {
    return transfer({upload.to, &record_->bytes[upload.from], upload.bytes, 1, 0, 0}, true);
  }

  bool operator()(const Clear &clear) {
    return transfer({clear.memory, nullptr, clear.bytes, 1, 0, 0});
  }

  bool operator()(const InTurn &call) {
    enter_next_level().calls.push_back(&call);
    return true;
  }

  bool operator()(const Signal &signal) {
    signal.mark->is_placed = true;
    signal.mark->place = awaits_ ? Place{after_.level, -1} : after_;
    return true;
  }

  bool operator()(const Await &await) {
    const Pending &mark = *await.mark;
    if (mark.moment.is_recorded()) // by an earlier flush
      return (*this)(mark.moment);
    if (!mark.is_placed)
      return false;
    if (mark.place.level > after_.level)
      after_ = mark.place;
    else if (mark.place.level == after_.level && mark.place.launch != after_.launch)
      after_.launch = -1;
    return true;
  }

  bool operator()(const Moment &moment) {
    if (!moment.is_known_past())
      await(next_level().moments, moment,
            [&](const Moment &each) { return each.event == moment.event; });
    return true;
  }

  bool operator()(cudaStream_t stream) {
    await(next_level().streams, stream, [&](cudaStream_t each) { return each == stream; });
    return true;
  }

private:
  Level &next_level() {
    size_t index = after_.level + 1;
    levels_->resize(std::max(levels_->size(), index + 1));
    return (*levels_)[index];
  }

  Level &enter_next_level() {
    Level &level = next_level();
    after_ = {after_.level + 1, -1};
    awaits_ = false;
    return level;
  }

  Sharing &latest_launch() { return (*levels_)[after_.level].launches[after_.launch]; }

  bool transfer(const CmCopy &copy, bool is_recorded = false) {
    enter_next_level().transfers.push_back({copy, record_, is_recorded});
    return true;
  }

  template <typename T, typename Same>
  void await(std::vector<T> &awaited, const T &more, Same same) {
    awaits_ = true;
    if (std::none_of(awaited.begin(), awaited.end(), same))
      awaited.push_back(more);
  }

  std::vector<Level> *levels_;
  const Record *record_;
  size_t next_ = 0;
  Place after_;
  bool awaits_ = false; // something from outside, at the start of the next level
};

} // namespace

// A fence is signalled before it is awaited, so each round gets further. One is mostly enough.
std::vector<Level> schedule(const Record *records, size_t count) {
  std::vector<Level> levels;
  std::vector<Cursor> held_up;
  for (const Record *record = records; record < records + count; record++) {
    Cursor cursor(levels, *record);
    if (!cursor.advance())
      held_up.push_back(cursor);
  }
  while (!held_up.empty()) {
    std::vector<Cursor> round = std::exchange(held_up, {});
    for (Cursor &cursor : round) {
      if (!cursor.advance())
        held_up.push_back(cursor);
    }
  }
  return levels;
}

} // namespace cm
