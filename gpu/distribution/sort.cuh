// CUB's sorts, behind a header that is quick to compile.
#pragma once

#include <vector>

#include "gpu/lane.cuh"

namespace cm {

// A 64-bit key, with its sample above it.
struct alignas(16) WideKey {
  uint64_t value, sample;
};

struct SortMemory {
  Scratch spare_keys, work;
};

// Sorts by the lowest `bits` each run of keys from one of `starts` to the next. Returns where the
// result is: in `keys` or in `memory`.
template <typename Key>
Key *radix_sort(Lane &lane, Key *keys, const std::vector<int64_t> &starts, int bits,
                SortMemory &memory);

// In place.
template <typename Key>
void merge_sort(Lane &lane, Key *keys, int64_t count, SortMemory &memory);

} // namespace cm
