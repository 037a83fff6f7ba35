// Sorts the keys of each sample, which lie one sample after another.
#pragma once

#include <vector>

#include "gpu/lane.cuh"

namespace cm {

// A segment of a sample: what one block sorts, and then writes in each merge.
struct SortTask {
  int64_t start, length; // of the sample
  int64_t first;         // of the segment, in the sample
};

// Sorts each segment where it lies.
template <typename Key>
void sort_segments(Lane &lane, Key *keys, const SortTask *tasks, int64_t n_tasks);

// The other two return where the result is: in `keys` or in `spare`.

// Merges sorted runs of `run_length`, which is whole segments. All samples go at once, in a launch
// for each doubling up to the `longest` one.
template <typename Key>
Key *merge_runs(Lane &lane, Key *keys, Key *spare, const SortTask *tasks, int64_t n_tasks,
                int64_t run_length, int64_t longest);

// CUB's, by the lowest `bits`, for one sample after another. `starts` ends with the last one's end.
uint32_t *radix_sort(Lane &lane, uint32_t *keys, uint32_t *spare,
                     const std::vector<int64_t> &starts, int bits, Scratch &work);

} // namespace cm
