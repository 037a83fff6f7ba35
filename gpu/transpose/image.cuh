// Copies a rectangle of a plane to or from its image in shared memory. Each row of the image lies
// within a vector as it does in the plane, so both ways move whole vectors at any alignment.
#pragma once

#include "gpu/divisor.cuh"
#include "gpu/transpose/rows.cuh"

namespace cm {

// How a plane's rectangles lie in their images.
struct Layout {
  Rows rows;
  int pitch;           // of the image
  bool joined;         // the rows move as one run
  Divisor run_vectors; // the most in a run
  int size;            // of the image

  Layout() = default;

  // For rectangles of up to `height` rows of `bytes`. Only a plane that is read may have padding
  // within a run.
  Layout(const CmPlane &plane, int bytes, int height, bool is_read) : rows(rows_of(plane)) {
    bool whole_rows = bytes == plane.width * plane.cell_size;
    bool close = whole_rows && height > 1 && rows.stride < bytes + sector_size;
    joined = close && (is_read || rows.stride == bytes);
    // Else the rows share no vector, and begin in different banks.
    int vectors = static_cast<int>(divide_up(bytes + vector_size - 1, vector_size)) | 1;
    pitch =
        static_cast<int>(close ? rows.stride : vectors * vector_size + rows.stride % vector_size);
    int run = joined ? height * pitch : bytes;
    bool aligned = !joined && (rows.alignment() | bytes) % vector_size == 0 && whole_rows;
    run_vectors = Divisor(divide_up(run + (aligned ? 0 : vector_size - 1), vector_size));
    size = static_cast<int>(divide_up(height * pitch, vector_size) + 2) * vector_size;
  }
};

class Image {
public:
  // Of `height` rows of `bytes`, which begin `left` bytes into row `top`.
  __device__ Image(const Layout &layout, char *room, int64_t left, int top, int bytes, int height)
      : layout_(layout), corner_(layout.rows[top] + left),
        first_(room + reinterpret_cast<uintptr_t>(corner_) % vector_size),
        runs_(layout.joined ? 1 : height),
        run_bytes_(layout.joined ? (height - 1) * layout.pitch + bytes : bytes) {}

  __device__ char *first() const { return first_; }

  __device__ void queue_loads() const {
    for_each_vector([&](char *global, char *shared, int at) {
      at -= past(global, vector_size);
      if (at < run_bytes_)
        queue_vector(shared + at, global + at);
    });
  }

  // Each run is cut at its first sector if `cuts_head`, and at the first from byte `cut_tail` on.
  __device__ void store(bool cuts_head, int cut_tail) const {
    auto begin_of = [&](const char *run) { return cuts_head ? short_of(run, sector_size) : 0; };
    auto end_of = [&](const char *run) {
      return min(run_bytes_, cut_tail + short_of(run + cut_tail, sector_size));
    };
    for_each_vector([&](char *global, char *shared, int at) {
      at += short_of(global, cuts_head ? sector_size : vector_size);
      if (at + vector_size <= end_of(global))
        put<uint4>(global, shared, at);
    });
#pragma unroll 1
    for (int run = static_cast<int>(threadIdx.x); run < runs_; run += move_threads) {
      char *global = corner_ + run * layout_.rows.stride;
      store_ends<uint8_t, uint16_t, uint32_t, uint64_t>(global, first_ + run * layout_.pitch,
                                                        begin_of(global), end_of(global));
    }
  }

private:
  // The bytes since the last multiple of `boundary`, and up to the next.
  __device__ static int past(const char *address, int boundary) {
    return static_cast<int>(reinterpret_cast<uintptr_t>(address)) & (boundary - 1);
  }

  __device__ static int short_of(const char *address, int boundary) {
    return -past(address, boundary) & (boundary - 1);
  }

  template <typename Word>
  __device__ static void put(char *global, const char *shared, int at) {
    *reinterpret_cast<Word *>(global + at) = *reinterpret_cast<const Word *>(shared + at);
  }

  // What lies outside the whole vectors of a run: up to one word of each size at either end.
  template <typename Word, typename... Wider>
  __device__ static void store_ends(char *global, const char *shared, int begin, int end) {
    constexpr int size = sizeof(Word);
    if (begin < end && past(global + begin, 2 * size) != 0) {
      put<Word>(global, shared, begin);
      begin += size;
    }
    if (begin < end && past(global + end, 2 * size) != 0) {
      end -= size;
      put<Word>(global, shared, end);
    }
    if constexpr (sizeof...(Wider) != 0)
      store_ends<Wider...>(global, shared, begin, end);
  }

  // Calls `visit` with the start of a run on both sides, and a multiple of the vector's size.
  template <typename Visit>
  __device__ void for_each_vector(Visit visit) const {
    unsigned count = runs_ * layout_.run_vectors.value();
#pragma unroll 2
    for (unsigned i = threadIdx.x; i < count; i += move_threads) {
      auto [run, vector] = layout_.run_vectors.divide(i);
      visit(corner_ + run * layout_.rows.stride, first_ + run * layout_.pitch,
            vector * vector_size);
    }
  }

  const Layout &layout_;
  char *corner_, *first_;
  int runs_, run_bytes_;
};

} // namespace cm
