// Sorts runs of up to longest_run() keys in three launches, whatever their values.
#pragma once

#include <vector>

#include "gpu/lane.cuh"

namespace cm {

// What one block of a sample sort works on: a run, and one of its tiles or buckets.
struct RunPart {
  int64_t start;                     // of the run's keys
  int64_t first_bucket, first_bound; // of its splitters, and of its tiles' bounds
  int length, buckets, tiles;        // of the run
  int index;
};

class SampleSorter {
public:
  template <typename Key>
  static int64_t longest_run();

  // Cuts each sample into runs of `run_length`. `starts` ends with the last sample's end.
  template <typename Key>
  void plan(Lane &lane, const std::vector<int64_t> &starts, int64_t run_length);

  // Leaves each run sorted in `to`, and `keys` in another order. The last kernel admits its
  // successor early.
  template <typename Key>
  void sort(Lane &lane, Key *keys, Key *to);

private:
  struct Parts {
    Scratch memory;
    const RunPart *on_device = nullptr;
    int64_t count = 0;
  };

  Parts runs_, tiles_, buckets_;
  int64_t n_bounds_ = 0;
  unsigned seed_ = 0;
  Scratch splitters_, bounds_;
};

} // namespace cm
