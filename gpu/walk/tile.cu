#include "gpu/walk/tile.cuh"

#include <algorithm>

namespace cm {
namespace {

bool is_whole_frame(const CmView &view, const CmRegionSet &set) {
  return set.n_regions == 1 && set.regions[0].form == CM_REGION_RECTANGLE &&
         set.n_cells == view.width * view.height;
}

int64_t count_cells(const Tile &tile, const uint16_t *words) {
  if (tile.form != CM_REGION_BITMAP)
    return int64_t{tile.width} * tile.height;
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

// The size of the fewest equal parts of `total` that are no larger than `most`.
int64_t even_part(int64_t total, int64_t most) {
  return divide_up(total, divide_up(total, std::max<int64_t>(most, 1)));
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
  return {view, cm_range_new(view.type, valid_min, valid_max), words_, cells_, nullptr, false};
}

Walk::Walk(const CmView &view, const CmRegionSet &set, bool may_flatten)
    : serial_(set.serial), vector_cells_(vector_bytes / cm_type_size(view.type)),
      flat_(may_flatten && is_whole_frame(view, set) &&
            (view.height == 1 || view.stride == view.width * view.step)) {}

bool Walk::operator==(const Walk &other) const {
  return serial_ == other.serial_ && vector_cells_ == other.vector_cells_ && flat_ == other.flat_;
}

int64_t Walk::vectors_across(const CmRegion &box) const {
  return divide_up(int64_t{box.x % vector_cells_} + box.width, vector_cells_);
}

std::vector<CmRegion> Walk::flat_boxes(int64_t cells) const {
  std::vector<CmRegion> boxes;
  auto add = [&](int64_t y, int64_t width, int64_t height) {
    CmRegion box{};
    box.form = CM_REGION_RECTANGLE;
    box.y = static_cast<int32_t>(y);
    box.width = static_cast<int32_t>(width);
    box.height = static_cast<int32_t>(height);
    box.n_cells = width * height;
    if (box.n_cells != 0)
      boxes.push_back(box);
  };
  add(0, flat_width(), cells / flat_width());
  add(cells / flat_width(), cells % flat_width(), 1);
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
  if (flat_) {
    view.height = divide_up(view.width * view.height, flat_width());
    view.width = flat_width();
    view.stride = view.width * view.step;
  }
  source.tiles = tiles;
  source.aligned = view.step == cm_type_size(view.type) &&
                   reinterpret_cast<uintptr_t>(view.data) % vector_bytes == 0 &&
                   (view.height == 1 || view.stride % vector_bytes == 0);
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

Source Chunks::cut(Lane &lane, const Source &source, const CmRegionSet &set, int64_t cells_each) {
  Walk walk(source.view, set, true);
  if (walk == walk_ && cells_each == cells_each_)
    return walk.apply(source, tiles_);

  std::vector<Tile> tiles;
  int64_t vectors_each = divide_up(cells_each, walk.vector_cells());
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
        tiles[index].output = before.output + count_cells(before, set.store->words);
  }
  walk_ = Walk();
  tiles_ = upload(lane, memory_, tiles);
  count_ = static_cast<int64_t>(tiles.size());
  cells_each_ = cells_each;
  walk_ = walk;
  return walk.apply(source, tiles_);
}

} // namespace cm
