// Sorts the steps of many members into levels. A step's level is one more than that of the work
// which it must follow, so the steps of a level can run in any order, or as one launch.
#pragma once

#include "gpu/lanes/steps.cuh"

namespace cm {

// The frames that share a launch.
struct Sharing {
  const Launch *launch;
  const steps::Record *record;         // of the first
  std::vector<const void *> arguments; // of each
};

struct Transfer {
  CmCopy copy; // from null, for zeros
  const steps::Record *record;
  bool is_recorded; // its source lies in that
};

struct Level {
  std::vector<Moment> moments; // both to be awaited first
  std::vector<cudaStream_t> streams;
  std::vector<Transfer> transfers;
  std::vector<Sharing> launches;
  std::vector<const steps::InTurn *> calls;
};

// The result points into the records.
std::vector<Level> schedule(const steps::Record *records, size_t count);

} // namespace cm
