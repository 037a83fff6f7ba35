// Any direction, for the planes that suit neither square tiles nor aligned chunks. A block copies a
// rectangle into shared memory, rearranges it there cell by cell, and copies that out. The host
// shapes the rectangles after the plane, so a short side leaves none of them empty.
#pragma once

#include <algorithm>

#include "gpu/transpose/image.cuh"

namespace cm {

// Of the output.
struct Rectangle {
  int x, y, width, height;
};

struct Staging {
  Layout from, to;
  int from_width, from_height;
  int width, height;           // of the output that the tiles cover
  int tile_width, tile_height; // of the output
  int overlap;                 // further columns of a tile, with which its rows can end at a sector
  Divisor tiles_across;
  int parts; // 2 where a block trades a tile with its mirror image
  bool swap_axes;
  Mirror mirror;
  // The threads of a block stand in a grid, which moves along a tile's longer side first.
  int threads_across, threads_down;
  Divisor neighbours; // the threads in a line of that grid
  bool lines_across;
};

// One side of a tile, as a thread walks it. The steps are bytes in the images.
struct Walk {
  int first, count, threads, from_step, to_step;
};

template <typename C>
__device__ void rearrange(const char *from, char *to, Walk outer, Walk inner, unsigned order) {
  constexpr int batch = C::size / sizeof(typename C::Unit) > 2 ? 2 : 8;
  auto read = [&](const char *address) {
    C cell = *reinterpret_cast<const C *>(address);
    if constexpr (C::size == 4)
      cell = bits_as<C>(__byte_perm(bits_as<unsigned>(cell), 0, order));
    return cell;
  };
  int from_step = inner.threads * inner.from_step, to_step = inner.threads * inner.to_step;
#pragma unroll 1
  for (int line = outer.first; line < outer.count; line += outer.threads) {
    const char *source = from + line * outer.from_step + inner.first * inner.from_step;
    char *target = to + line * outer.to_step + inner.first * inner.to_step;
    int left = inner.count - inner.first;
#pragma unroll 1
    for (; left > (batch - 1) * inner.threads; left -= batch * inner.threads) {
      C cells[batch];
#pragma unroll
      for (int i = 0; i < batch; i++, source += from_step)
        cells[i] = read(source);
#pragma unroll
      for (int i = 0; i < batch; i++, target += to_step)
        *reinterpret_cast<C *>(target) = cells[i];
    }
#pragma unroll 1
    for (; left > 0; left -= inner.threads, source += from_step, target += to_step)
      *reinterpret_cast<C *>(target) = read(source);
  }
}

// The input that makes a rectangle of the output.
__device__ inline Rectangle source_of(const Staging &plan, Rectangle tile) {
  if (plan.swap_axes)
    tile = {tile.y, tile.x, tile.height, tile.width};
  return {plan.mirror.x ? plan.from_width - tile.x - tile.width : tile.x,
          plan.mirror.y ? plan.from_height - tile.y - tile.height : tile.y, tile.width,
          tile.height};
}

template <typename C>
__device__ void rearrange_tile(const Staging &plan, Rectangle tile, const char *from, char *to) {
  Rectangle source = source_of(plan, tile);
  int right = C::size, down = plan.from.pitch;
  if (plan.mirror.x) {
    from += (source.width - 1) * right;
    right = -right;
  }
  if (plan.mirror.y) {
    from += (source.height - 1) * down;
    down = -down;
  }
  auto [line, place] = plan.neighbours.divide(threadIdx.x);
  Walk x = {plan.lines_across ? place : line, tile.width, plan.threads_across,
            plan.swap_axes ? down : right, C::size};
  Walk y = {plan.lines_across ? line : place, tile.height, plan.threads_down,
            plan.swap_axes ? right : down, plan.to.pitch};
  if (x.first >= x.threads || y.first >= y.threads)
    return;
  bool wide = plan.tile_width * plan.threads_down > plan.tile_height * plan.threads_across;
  rearrange<C>(from, to, wide ? y : x, wide ? x : y, plan.mirror.byte_order());
}

template <typename C>
__device__ __forceinline__ void turn_staged(const Staging &plan) {
  extern __shared__ uint4 rooms[];
  auto [row, column] = plan.tiles_across.divide(blockIdx.x);
  Rectangle own = {column * plan.tile_width, row * plan.tile_height, 0, 0};
  own.width = min(plan.tile_width + plan.overlap, plan.width - own.x);
  own.height = min(plan.tile_height, plan.height - own.y);
  auto tile_of = [&](int part) { return part == 0 ? own : source_of(plan, own); };
  auto image_of = [&](const Layout &layout, int offset, Rectangle cells) {
    return Image(layout, reinterpret_cast<char *>(rooms) + offset, int64_t{cells.x} * C::size,
                 cells.y, cells.width * C::size, cells.height);
  };
  auto input = [&](int part) {
    return image_of(plan.from, part * plan.from.size, source_of(plan, tile_of(part)));
  };
  auto output = [&](int part) {
    return image_of(plan.to, plan.parts * plan.from.size + part * plan.to.size, tile_of(part));
  };

  follow_predecessor();
#pragma unroll 1
  for (int part = 0; part < plan.parts; part++)
    input(part).queue_loads();
  await_tiles();
#pragma unroll 1
  for (int part = 0; part < plan.parts; part++)
    rearrange_tile<C>(plan, own, input(part).first(), output(part).first());
  __syncthreads();
#pragma unroll 1
  for (int part = 0; part < plan.parts; part++)
    output(part).store(plan.overlap != 0 && column != 0,
                       plan.overlap != 0 ? plan.tile_width * C::size : 1 << 30);
}

// A tile takes the whole of a swap's short side, and whole rows of a mirror where they fit.
inline void shape_tiles(Staging &plan, int cell_size) {
  // In bytes of one image. Larger tiles pay where their runs would be short.
  bool has_short_runs = plan.swap_axes && std::min(plan.width, plan.height) * cell_size > 80;
  int budget = plan.parts == 2 ? 12 << 10 : has_short_runs ? 24 << 10 : 16 << 10;
  int unit = cell_size == 3 ? vector_size : sector_size / cell_size; // of a swap's long side
  // The rows that fit, with the most padding that they can have in either image.
  auto rows_that_fit = [&](int64_t width, int64_t stride) {
    int64_t bytes = width * cell_size;
    return budget /
           (stride < bytes + sector_size ? std::max(bytes, stride) : bytes + 3 * vector_size);
  };
  int64_t width = plan.width, height = plan.height;
  if (!plan.swap_axes) {
    width = std::min<int64_t>(width, divide_up(even_part(width, budget / cell_size), 32) * 32);
    int64_t stride = std::max(plan.from.rows.stride, plan.to.rows.stride);
    height = std::max<int64_t>(1, rows_that_fit(width, stride));
  } else if (width < height) {
    height = std::max<int64_t>(unit, rows_that_fit(width, plan.to.rows.stride) / unit * unit);
  } else {
    width = std::max<int64_t>(unit, rows_that_fit(height, plan.from.rows.stride) / unit * unit);
  }
  plan.tile_width = static_cast<int>(std::min<int64_t>(width, plan.width));
  plan.tile_height = static_cast<int>(std::min<int64_t>(height, plan.height));
}

// The turns that the banks need for one access of a warp, whose threads stand in lines of `length`.
inline int bank_conflicts(int length, int place_step, int line_step) {
  int words[32], turns[32] = {};
  for (int thread = 0; thread < 32; thread++) {
    int word = (thread % length * place_step + thread / length * line_step) / 4, bank = word % 32;
    turns[bank] += turns[bank] == 0 || words[bank] != word;
    words[bank] = word;
  }
  return *std::max_element(turns, turns + 32);
}

// The grid spans a tile's short side. In a swap, a warp lies along the axis with fewer conflicts.
inline void place_threads(Staging &plan, int cell_size) {
  int width = plan.tile_width + plan.overlap, height = plan.tile_height;
  plan.lines_across = true;
  if (plan.swap_axes ? width >= height : height < 32) {
    plan.threads_down = static_cast<int>(even_part(height, plan.swap_axes ? 64 : 8));
    plan.threads_across = move_threads / plan.threads_down;
  } else {
    plan.threads_across = static_cast<int>(even_part(width, 64));
    plan.threads_down = move_threads / plan.threads_across;
  }
  if (plan.swap_axes) {
    int across = plan.threads_across, down = plan.threads_down;
    plan.lines_across = bank_conflicts(across, plan.from.pitch, cell_size) +
                            bank_conflicts(across, cell_size, plan.to.pitch) <=
                        bank_conflicts(down, cell_size, plan.from.pitch) +
                            bank_conflicts(down, plan.to.pitch, cell_size);
  }
  plan.neighbours = Divisor(plan.lines_across ? plan.threads_across : plan.threads_down);
}

// Not for a swap in place, nor for the middle row of a vertical mirror in place.
template <typename C>
void launch_staged(Lane &lane, const CmPlane &from, const CmPlane &to, bool swap_axes,
                   Mirror mirror) {
  Staging plan = {};
  plan.from.rows = rows_of(from);
  plan.to.rows = rows_of(to);
  plan.from_width = static_cast<int>(from.width);
  plan.from_height = static_cast<int>(from.height);
  plan.width = static_cast<int>(to.width);
  plan.height = static_cast<int>(to.height);
  plan.swap_axes = swap_axes;
  plan.mirror = mirror;
  plan.parts = 1;
  shape_tiles(plan, C::size);
  bool in_place = from.data == to.data;
  if (in_place && (mirror.y || plan.tile_width < plan.width)) {
    plan.parts = 2;
    if (mirror.y)
      plan.height /= 2;
    else
      plan.width -= plan.width / 2;
    if (plan.height == 0)
      return;
    shape_tiles(plan, C::size);
  }
  if (!in_place && (plan.to.rows.alignment() | plan.tile_width * C::size) % sector_size != 0)
    plan.overlap = divide_up(sector_size - 1, C::size);
  if (plan.tile_width + plan.overlap >= plan.width) {
    plan.tile_width = plan.width;
    plan.overlap = 0;
  }
  int width = plan.tile_width + plan.overlap, height = plan.tile_height;
  plan.to = Layout(to, width * C::size, height, false);
  plan.from = swap_axes ? Layout(from, height * C::size, width, true)
                        : Layout(from, width * C::size, height, true);
  place_threads(plan, C::size);
  plan.tiles_across = Divisor(divide_up(plan.width, plan.tile_width));
  int64_t blocks = plan.tiles_across.value() * divide_up(plan.height, height);
  launch(lane, Start::early, shareable<turn_staged<C>, move_threads>(),
         {blocks, move_threads, plan.parts * (plan.from.size + plan.to.size)}, plan);
}

} // namespace cm
