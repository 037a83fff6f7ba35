// CUB's sorts of a whole array take a dozen launches for each sample, or keys twice as wide that
// carry their sample. These kernels know the samples' bounds.
#include <utility>

#include "gpu/distribution/block_sort.cuh"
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

template <typename Key>
__device__ __forceinline__ void sort_segment(const Sorting<Key> &job) {
  static_assert(segment_keys <= BlockSort<Key>::most);
  SortTask task = job.tasks[blockIdx.x];
  Key *keys = job.to + task.start + task.first;
  admit_successor();
  await_predecessor();
  block_sort<Key>().sort(
      keys_in(task), [&](int index) { return keys[index]; }, keys);
}

template <typename Key>
__device__ __forceinline__ void merge_segment(const Sorting<Key> &job) {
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
  __syncthreads();
#pragma unroll
  for (int i = 0; i < thread_keys; i++)
    segment.keys[threadIdx.x * thread_keys + i] = own[i];
  __syncthreads();
#pragma unroll
  for (int i = 0; i < thread_keys; i++)
    if (int index = i * merge_threads + static_cast<int>(threadIdx.x); index < count)
      job.to[task.start + task.first + index] = segment.keys[index];
}

} // namespace

template <typename Key>
void sort_segments(Lane &lane, Key *keys, const SortTask *tasks, int64_t n_tasks) {
  launch(lane, Start::early, shareable<sort_segment<Key>, sorting_threads, 2>(),
         {n_tasks, sorting_threads, sizeof(BlockSort<Key>)}, Sorting<Key>{tasks, keys, keys, 0});
}

template <typename Key>
Key *merge_runs(Lane &lane, Key *keys, Key *spare, const SortTask *tasks, int64_t n_tasks,
                int64_t run_length, int64_t longest) {
  for (; run_length < longest; run_length *= 2) {
    launch(lane, Start::early, shareable<merge_segment<Key>, merge_threads>(),
           {n_tasks, merge_threads}, Sorting<Key>{tasks, keys, spare, run_length});
    std::swap(keys, spare);
  }
  return keys;
}

template void sort_segments(Lane &, uint32_t *, const SortTask *, int64_t);
template void sort_segments(Lane &, uint64_t *, const SortTask *, int64_t);
template uint32_t *merge_runs(Lane &, uint32_t *, uint32_t *, const SortTask *, int64_t, int64_t,
                              int64_t);
template uint64_t *merge_runs(Lane &, uint64_t *, uint64_t *, const SortTask *, int64_t, int64_t,
                              int64_t);

} // namespace cm
