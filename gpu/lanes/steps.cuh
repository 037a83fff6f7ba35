// What a member of a group has recorded.
#pragma once

#include <variant>
#include <vector>

#include "gpu/lanes/queue.cuh"

namespace cm::steps {

// The latest work that something must follow, in the schedule of a flush.
struct Place {
  int level = -1;
  int launch = -1; // its index in the level, where all of that work is one launch
};

// A member's mark. Before its flush it has no moment.
struct Pending : Mark {
  bool is_placed = false;
  Place place;
};

struct Run {
  Launch launch;
  size_t arguments; // where they are in the record's bytes
};

struct Upload {
  void *to;
  size_t from, bytes; // in the record's bytes
};

struct Clear {
  void *memory;
  size_t bytes;
};

struct Signal {
  std::shared_ptr<Pending> mark;
};

// Of the same group.
struct Await {
  std::shared_ptr<Pending> mark;
};

using InTurn = std::function<void(cudaStream_t)>;

// A moment or a stream is awaited.
using Step = std::variant<Run, CmCopy, Upload, Clear, InTurn, Signal, Await, Moment, cudaStream_t>;

struct Record {
  Moment after; // the end of the member's earlier work
  std::vector<Step> steps;
  std::vector<char> bytes;

  size_t keep(const void *data, size_t size) {
    static_assert(__STDCPP_DEFAULT_NEW_ALIGNMENT__ >= argument_alignment);
    size_t at = (bytes.size() + argument_alignment - 1) / argument_alignment * argument_alignment;
    bytes.resize(at);
    bytes.insert(bytes.end(), static_cast<const char *>(data),
                 static_cast<const char *>(data) + size);
    return at;
  }
};

} // namespace cm::steps
