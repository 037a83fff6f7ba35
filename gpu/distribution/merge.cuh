// The merge of two sorted runs of keys, cut into segments that a block takes through shared memory,
// and those into short stretches for each thread (the merge path of Green, McColl and Bader).
#pragma once

#include "gpu/cell.cuh"
#include "gpu/walk/warp.cuh"

namespace cm {

// An odd number of keys for each thread spreads them over the banks.
constexpr int merge_threads = 256, thread_keys = 17, segment_keys = merge_threads * thread_keys;

template <typename Key>
struct Run {
  const Key *keys;
  int64_t length;

  __device__ Run after(int64_t count) const { return {keys + count, length - count}; }
};

// Run by a whole warp: how many of the first `merged` keys of two runs are a's, which go first
// among equals. Each round looks at a place for each lane.
template <typename Key>
__device__ int64_t split_runs(Run<Key> a, Run<Key> b, int64_t merged) {
  int64_t low = max(int64_t{0}, merged - b.length), high = min(merged, a.length);
  while (low < high) {
    int64_t gap = divide_up(high - low, warp_lanes), place = low + gap * lane_index();
    bool taken = place < high && a.keys[place] <= b.keys[merged - place - 1];
    int passed = __popc(__ballot_sync(all_lanes, taken));
    high = min(high, low + passed * gap);
    low = passed != 0 ? low + (passed - 1) * gap + 1 : low;
  }
  return low;
}

// Lives in shared memory.
template <typename Key>
struct Segment {
  Key keys[segment_keys + 1]; // a's, b's, and one that is read but not used
  int64_t splits[2];

  // Run by the whole block: fetches `count` keys of the merge, from the `first`.
  __device__ void fetch(Run<Key> a, Run<Key> b, int64_t first, int count) {
    if (warp_index() < 2)
      if (int64_t split = split_runs(a, b, first + warp_index() * count); lane_index() == 0)
        splits[warp_index()] = split;
    __syncthreads();
    int of_a = count_of_a();
    const Key *from_a = a.keys + splits[0], *from_b = b.keys + (first - splits[0]) - of_a;
    Key loaded[thread_keys];
#pragma unroll
    for (int i = 0; i < thread_keys; i++) {
      int index = min(i * merge_threads + static_cast<int>(threadIdx.x), count - 1);
      loaded[i] = (index < of_a ? from_a : from_b)[index];
    }
#pragma unroll
    for (int i = 0; i < thread_keys; i++)
      if (int index = i * merge_threads + static_cast<int>(threadIdx.x); index < count)
        keys[index] = loaded[i];
    __syncthreads();
  }

  __device__ int count_of_a() const {
    return static_cast<int>(splits[1] - splits[0]);
  }
};

// One thread's way through a segment of `count` keys, from the `first` of their merge.
template <typename Key>
class Merger {
public:
  __device__ Merger(const Segment<Key> &segment, int count, int first)
      : keys_(segment.keys), end_a_(segment.count_of_a()), end_b_(count) {
    int low = max(0, first - (end_b_ - end_a_)), high = min(first, end_a_);
    while (low < high)
      if (int middle = (low + high) / 2; keys_[middle] <= keys_[end_a_ + first - middle - 1])
        low = middle + 1;
      else
        high = middle;
    a_ = low;
    b_ = end_a_ + first - low;
    head_a_ = keys_[a_];
    head_b_ = keys_[b_];
  }

  // Past the end, the keys mean nothing.
  __device__ Key next() {
    bool from_a = a_ < end_a_ && (b_ >= end_b_ || head_a_ <= head_b_);
    Key key = from_a ? head_a_ : head_b_;
    a_ += from_a ? 1 : 0;
    b_ += from_a ? 0 : 1;
    Key head = keys_[from_a ? a_ : min(b_, end_b_)];
    head_a_ = from_a ? head : head_a_;
    head_b_ = from_a ? head_b_ : head;
    return key;
  }

private:
  const Key *keys_;
  int end_a_, end_b_, a_, b_;
  Key head_a_, head_b_;
};

} // namespace cm
