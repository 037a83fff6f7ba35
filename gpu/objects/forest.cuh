// Union-find over stretches: foreground cells side by side in a row of a tile.
#pragma once

#include "gpu/objects/tiles.cuh"

namespace cm::objects {

constexpr int most_tile_stretches = tile_side * tile_side / 2;

__device__ inline unsigned stretch_starts(unsigned word) {
  return word & ~(word << 1);
}

__device__ inline unsigned first_stretch(unsigned word) {
  return word & ~(word + (word & -word));
}

// Which of a word's stretches, from 0, holds one of its set bits.
__device__ inline int stretch_at(unsigned word, unsigned bit) {
  return __popc(stretch_starts(word) & ((2U << bit) - 1)) - 1;
}

// A link names a stretch by the place of its first cell, in the high bits, and by its index. Links
// only ever point to earlier places, so every walk ends, and a set's root has its first cell.
// `Links` has parent(link), and entry(link), where that is stored.
template <typename Links, typename Link>
__device__ Link find_root(const Links &links, Link link) {
  for (Link parent = links.parent(link); parent != link; parent = links.parent(link)) {
    Link grandparent = links.parent(parent);
    if (grandparent == parent)
      return parent;
    *static_cast<volatile Link *>(links.entry(link)) = grandparent;
    link = grandparent;
  }
  return link;
}

// Only a root is ever hooked. Where another thread came first, this goes on from an earlier place.
template <typename Links, typename Link>
__device__ void unite(const Links &links, Link a, Link b) {
  for (a = find_root(links, a), b = find_root(links, b); a != b;) {
    Link later = max(a, b), earlier = min(a, b);
    Link found = atomicCAS(links.entry(later), later, earlier);
    if (found == later)
      return;
    a = find_root(links, found);
    b = find_root(links, earlier);
  }
}

// What is set only in the first stretch of each part, an object's share of a tile. A root comes to
// have that of its whole object.
struct alignas(8) Extent {
  uint32_t cells;
  uint32_t mark; // not 0 on the frame's edge; in a root that has been judged, the object's slot
};

struct alignas(16) Stretch {
  Count link;
  Extent extent;
};

constexpr uint32_t no_slot = UINT32_MAX;

// Zeros at the start of each frame. Each pair is raised by one atomic.
struct alignas(8) Progress {
  uint32_t stretches, tiles; // those with a stretch
  uint32_t objects, foreground;
};

// A tile with a stretch.
struct Occupied {
  uint32_t tile : 30;
  uint32_t seams : 2; // those that may join stretches: the top one in the low bit, then the left
};

struct Forest {
  Tiles tiles;
  uint32_t *firsts;   // of each word in a tile with a stretch: the index of its first
  Occupied *occupied; // those tiles, in any order
  Stretch *stretches;
  uint32_t capacity;
  Progress *progress;

  // Where it is not, nothing more is done, and the frame runs again with more room.
  __device__ bool is_whole() const { return progress->stretches <= capacity; }

  __device__ Count *entry(Count link) const { return &stretches[static_cast<uint32_t>(link)].link; }
  __device__ Count parent(Count link) const { return *static_cast<volatile Count *>(entry(link)); }
  __device__ Count root_of(uint32_t index) const { return find_root(*this, parent(index)); }
};

// Adds two numbers to a pair of counters, of which the first does not overflow. Returns that pair
// as it was.
__device__ inline uint2 raise_pair(uint32_t *pair, uint32_t first, uint32_t second) {
  Count before = atomicAdd(reinterpret_cast<Count *>(pair), Count{second} << 32 | first);
  return {static_cast<uint32_t>(before), static_cast<uint32_t>(before >> 32)};
}

} // namespace cm::objects
