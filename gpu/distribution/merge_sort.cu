// CUB's sorts of a whole array take a dozen launches for each sample, or keys twice as wide that
// carry their sample. Here its block sort is followed by merges that know the samples' bounds.
#include <cub/block/block_merge_sort.cuh>

#include <utility>

#include "gpu/distribution/merge.cuh"
#include "gpu/distribution/sort.cuh"
#include "gpu/launch.cuh"

namespace cm {
namespace {

template <typename Key>
struct Sorting {
  const SortTask *tasks;
  const Key *from;
  Key *to;
  int64_t run_length; // of the runs in `from`
};

__device__ int keys_in(const SortTask &task) {
  return static_cast<int>(min(task.length - task.first, int64_t{segment_keys}));
}

// Writes the block's keys, of which each thread holds a stretch, by way of `shared`.
template <typename Key>
__device__ void store_keys(const Key (&own)[thread_keys], Key *shared, Key *to, int count) {
  int thread = static_cast<int>(threadIdx.x);
  __syncthreads();
#pragma unroll
  for (int i = 0; i < thread_keys; i++)
    shared[thread * thread_keys + i] = own[i];
  __syncthreads();
#pragma unroll
  for (int i = 0; i < thread_keys; i++)
    if (int index = i * merge_threads + thread; index < count)
      to[index] = shared[index];
}

template <typename Key>
__global__ void __launch_bounds__(merge_threads) sort_segments(const Sorting<Key> job) {
  using BlockSort = cub::BlockMergeSort<Key, merge_threads, thread_keys>;
  __shared__ union {
    typename BlockSort::TempStorage sort;
    Key keys[segment_keys];
  } shared;
  SortTask task = job.tasks[blockIdx.x];
  int count = keys_in(task);
  admit_successor();
  await_predecessor();
  Key own[thread_keys];
#pragma unroll
  for (int i = 0; i < thread_keys; i++) {
    int index = i * merge_threads + static_cast<int>(threadIdx.x);
    own[i] = index < count ? job.from[task.start + task.first + index] : ~Key{0};
  }
  BlockSort(shared.sort).Sort(own, [](Key a, Key b) { return a < b; });
  store_keys(own, shared.keys, job.to + task.start + task.first, count);
}

template <typename Key>
__global__ void __launch_bounds__(merge_threads) merge_runs(const Sorting<Key> job) {
  __shared__ Segment<Key> segment;
  SortTask task = job.tasks[blockIdx.x];
  int count = keys_in(task);
  int64_t merged = task.first % (2 * job.run_length), left = task.length - (task.first - merged);
  Run<Key> a{job.from + task.start + task.first - merged, min(left, job.run_length)};
  Run<Key> b{a.keys + a.length, min(left - a.length, job.run_length)};
  admit_successor();
  await_predecessor();
  segment.fetch(a, b, merged, count);
  Merger<Key> merger(segment, count, min(static_cast<int>(threadIdx.x) * thread_keys, count));
  Key own[thread_keys];
#pragma unroll
  for (Key &key : own)
    key = merger.next();
  store_keys(own, segment.keys, job.to + task.start + task.first, count);
}

} // namespace

template <typename Key>
Key *merge_sort(Lane &lane, Key *keys, Key *spare, const SortTask *tasks, int64_t n_tasks,
                int64_t longest) {
  Grid grid{n_tasks, merge_threads};
  launch(lane, Start::early, sort_segments<Key>, grid, Sorting<Key>{tasks, keys, keys, 0});
  for (int64_t length = segment_keys; length < longest; length *= 2) {
    launch(lane, Start::early, merge_runs<Key>, grid, Sorting<Key>{tasks, keys, spare, length});
    std::swap(keys, spare);
  }
  return keys;
}

template uint32_t *merge_sort(Lane &, uint32_t *, uint32_t *, const SortTask *, int64_t, int64_t);
template uint64_t *merge_sort(Lane &, uint64_t *, uint64_t *, const SortTask *, int64_t, int64_t);

} // namespace cm
