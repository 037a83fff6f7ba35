#include "gpu/walk/tile.cuh"

#include <algorithm>

namespace cm {
namespace {

bool is_few_bands(const CmView &view, const CmRegionSet &set) {
  constexpr int most_bands = 8;
  return set.n_regions <= most_bands &&
         std::all_of(set.regions, set.regions + set.n_regions, [&](const CmRegion &region) {
           return region.form == CM_REGION_RECTANGLE && region.width == view.width;
         });
}

// Whether to read a frame's padding, rather than leave it out by walking the frame in rows.
bool is_worth_reading_through(const CmView &view) {
  constexpr int64_t sector = 32;
  int64_t row = view.width * view.step, padding = view.stride - row;
  return padding > 0 && padding <= std::max(sector, row / 7) &&
         view.step == cm_type_size(view.type) && view.stride / view.step <= INT32_MAX;
}

bool is_aligned(const CmView &view) {
  return view.step == cm_type_size(view.type) &&
         reinterpret_cast<uintptr_t>(view.data) % vector_bytes == 0 &&
         (view.height == 1 || view.stride % vector_bytes == 0);
}

Gaps gaps_of(int32_t period, int32_t width) {
  Gaps gaps{period, period - width, 0};
  for (int64_t row = 0; row < 32; row += period)
    gaps.pattern |= static_cast<unsigned>((uint64_t{1} << std::min(width, 32)) - 1) << row;
  return gaps;
}

int64_t count_bits(const Tile &tile, const uint16_t *words) {
  int64_t count = 0, last_x = int64_t{tile.x} + tile.width - 1;
  for (int64_t row = 0; row < tile.height; row++)
    for (int64_t word = tile.x / 16; word <= last_x / 16; word++) {
      unsigned bits = words[tile.first + row * tile.words_per_row + word];
      if (word == tile.x / 16)
        bits &= ~0U << (tile.x % 16);
      if (word == last_x / 16)
        bits &= (2U << (last_x % 16)) - 1;
      count += __builtin_popcount(bits);
    }
  return count;
}

} // namespace

Source StoreCopy::source(Lane &lane, const CmView &view, const CmRegionSet &set, double valid_min,
                         double valid_max) {
  const CmRegionStore &store = *set.store;
  if (store.serial != serial_) {
    serial_ = 0;
    words_ = store.n_words ? upload(lane, word_memory_, store.words, store.n_words) : nullptr;
    cells_ = store.n_cells ? upload(lane, cell_memory_, store.cells, store.n_cells) : nullptr;
    serial_ = store.serial;
  }
  return {view, cm_range_new(view.type, valid_min, valid_max), words_, cells_, nullptr, false, {}};
}

Walk::Walk(const CmView &view, const CmRegionSet &set, Flatten flatten)
    : serial_(set.serial), vector_cells_(vector_bytes / cm_type_size(view.type)),
      width_(view.width) {
  if (flatten == Flatten::never || !is_few_bands(view, set))
    return;
  if (view.height == 1 || view.stride == view.width * view.step)
    period_ = view.width;
  else if (flatten == Flatten::padded && is_worth_reading_through(view))
    period_ = view.stride / view.step;
}

bool Walk::operator==(const Walk &other) const {
  return serial_ == other.serial_ && vector_cells_ == other.vector_cells_ &&
         period_ == other.period_;
}

int64_t Walk::vectors_across(const CmRegion &box) const {
  return divide_up(int64_t{box.x % vector_cells_} + box.width, vector_cells_);
}

int64_t Walk::count_cells(const Tile &tile, const uint16_t *words) const {
  if (tile.form == CM_REGION_BITMAP)
    return count_bits(tile, words);
  int64_t cells = int64_t{tile.width} * tile.height;
  if (period_ <= width_)
    return cells;
  auto before = [&](int64_t cell) {
    return cell / period_ * width_ + std::min(cell % period_, width_);
  };
  int64_t first = tile.y * flat_width() + tile.x;
  return before(first + cells) - before(first);
}

// The end of a row, whole rows, and the start of one.
std::vector<CmRegion> Walk::flat_boxes(const CmRegion &band) const {
  std::vector<CmRegion> boxes;
  int64_t cell = band.y * period_, end = cell + (band.height - 1) * period_ + band.width;
  while (cell < end) {
    CmRegion box{};
    box.form = CM_REGION_RECTANGLE;
    box.x = static_cast<int32_t>(cell % flat_width());
    box.y = static_cast<int32_t>(cell / flat_width());
    box.width = static_cast<int32_t>(std::min(flat_width() - box.x, end - cell));
    box.height = static_cast<int32_t>(box.width == flat_width() ? (end - cell) / box.width : 1);
    box.n_cells = int64_t{box.width} * box.height;
    boxes.push_back(box);
    cell += box.n_cells;
  }
  return boxes;
}

void Walk::cut_box(const CmRegion &box, int32_t region, int64_t vectors, int64_t rows,
                   std::vector<Tile> &tiles) const {
  int64_t columns = vectors * vector_cells_;
  int64_t right = int64_t{box.x} + box.width, bottom = int64_t{box.y} + box.height;
  for (int64_t y = box.y; y < bottom; y += rows)
    for (int64_t left = box.x - box.x % vector_cells_; left < right; left += columns) {
      Tile tile{};
      tile.x = static_cast<int32_t>(std::max<int64_t>(left, box.x));
      tile.y = static_cast<int32_t>(y);
      tile.width = static_cast<int32_t>(std::min(left + columns, right) - tile.x);
      tile.height = static_cast<int32_t>(std::min(rows, bottom - y));
      tile.first = cm_region_word(&box, 0, y);
      tile.words_per_row = static_cast<int32_t>(box.words_per_row);
      tile.region = region;
      tile.form = box.form;
      tiles.push_back(tile);
    }
}

Source Walk::apply(Source source, const Tile *tiles) const {
  CmView &view = source.view;
  if (period_ != 0) {
    if (period_ != view.width)
      source.gaps = gaps_of(static_cast<int32_t>(period_), static_cast<int32_t>(view.width));
    view.height = divide_up((view.height - 1) * period_ + view.width, flat_width());
    view.width = flat_width();
    view.stride = view.width * view.step;
  }
  source.tiles = tiles;
  source.aligned = is_aligned(view);
  return source;
}

void cut_lists(const CmRegionSet &set, int64_t cells, std::vector<Tile> &tiles) {
  for (int32_t index = 0; index < set.n_regions; index++) {
    const CmRegion &region = set.regions[index];
    if (region.form != CM_REGION_LIST || region.n_cells == 0)
      continue;
    int64_t length = even_part(region.n_cells, cells);
    for (int64_t done = 0; done < region.n_cells; done += length) {
      Tile tile{};
      tile.width = static_cast<int32_t>(std::min(length, region.n_cells - done));
      tile.height = 1;
      tile.first = region.first + done;
      tile.region = index;
      tile.form = CM_REGION_LIST;
      tiles.push_back(tile);
    }
  }
}

Source Chunks::cut(Lane &lane, const Source &source, const CmRegionSet &set, int64_t cells_each,
                   Flatten flatten) {
  // Long and aligned rows are read fastest as they are.
  constexpr int64_t long_row = 1024;
  const CmView &view = source.view;
  if (flatten == Flatten::padded && is_aligned(view) && view.width * view.step >= long_row)
    flatten = Flatten::gapless;
  Walk walk(view, set, flatten);
  if (walk == walk_ && cells_each == cells_each_)
    return walk.apply(source, tiles_);

  std::vector<Tile> tiles;
  // No row of a flat walk is cut, and its padding makes no more chunks.
  int64_t walked = walk.flat_period() > view.width
                       ? divide_up(cells_each * walk.flat_period(), view.width)
                       : cells_each;
  int64_t vectors_each = divide_up(std::max(walked, walk.flat_width()), walk.vector_cells());
  walk.for_each_box(set, [&](const CmRegion &box, int32_t region) {
    int64_t vectors = even_part(walk.vectors_across(box), vectors_each);
    walk.cut_box(box, region, vectors, even_part(box.height, divide_up(vectors_each, vectors)),
                 tiles);
  });
  // Each listed cell is a load of its own.
  cut_lists(set, std::max(vectors_each, cells_each / 4), tiles);
  if (numbered_) {
    for (size_t index = 1; index < tiles.size(); index++)
      if (const Tile &before = tiles[index - 1]; before.region == tiles[index].region)
        tiles[index].output = before.output + walk.count_cells(before, set.store->words);
  }
  walk_ = Walk();
  tiles_ = upload(lane, memory_, tiles);
  count_ = static_cast<int64_t>(tiles.size());
  cells_each_ = cells_each;
  walk_ = walk;
  return walk.apply(source, tiles_);
}

} // namespace cm
