#include "cpu/objects/components.h"

/* What a stretch costs, in the sense of cm_parallel_for(). */
enum { STRETCH_BYTES = 128 };

typedef struct {
  const CmObjectsJob *job;
  CmBitmap bitmap;
  CmComponents *components;
} Labelling;

static void count_band(void *data, int64_t band, int thread) {
  const Labelling *labelling = data;
  const CmBands *bands = &labelling->components->bands;
  int64_t n_words = labelling->bitmap.words_per_row;
  for (int64_t y = band * bands->rows; y < cm_band_end(bands, &labelling->job->view, band); y++) {
    const uint64_t *words = labelling->bitmap.words + y * n_words;
    uint32_t count = 0;
    for (int64_t i = 0; i < n_words; i++) {
      if (words[i])
        count += (uint32_t)__builtin_popcountll(words[i] &
                                                ~(words[i] << 1 | (i ? words[i - 1] >> 63 : 0)));
    }
    labelling->components->row_starts[y + 1] = count;
  }
}

/* Where a bit differs from the one before, a stretch begins or ends, in turn. */
static void list_row(const Labelling *labelling, int64_t y) {
  int64_t n_words = labelling->bitmap.words_per_row;
  const uint64_t *words = labelling->bitmap.words + y * n_words;
  CmStretch *stretches = labelling->components->stretches;
  uint32_t first = labelling->components->row_starts[y];
  uint32_t end = labelling->components->row_starts[y + 1];
  uint64_t before = 0, turn = 2 * (uint64_t)first;
  for (int64_t i = 0; turn < 2 * (uint64_t)end && i < n_words; i++) {
    for (uint64_t changes = words[i] ^ (words[i] << 1 | before); changes; changes &= changes - 1) {
      CmStretch *stretch = &stretches[turn / 2];
      *(turn++ % 2 ? &stretch->end : &stretch->first) =
          (int32_t)(64 * i + __builtin_ctzll(changes));
    }
    before = words[i] >> 63;
  }
  if (turn % 2)
    stretches[end - 1].end = (int32_t)labelling->job->view.width;
  for (uint32_t i = first; i < end; i++)
    stretches[i].part = stretches[i].head = i;
}

static inline uint32_t find_head(CmStretch *stretches, uint32_t index) {
  while (stretches[index].head != index)
    index = stretches[index].head = stretches[stretches[index].head].head;
  return index;
}

/* Joins the parts of a row's stretches with those that they touch in the row above. */
static void join_row(const Labelling *labelling, int64_t y) {
  CmStretch *stretches = labelling->components->stretches;
  const uint32_t *starts = labelling->components->row_starts + y;
  const uint32_t upper_end = starts[0], lower_end = starts[1];
  const int64_t reach = labelling->job->diagonal;
  for (uint32_t upper = starts[-1], lower = upper_end; upper < upper_end && lower < lower_end;) {
    const CmStretch *a = &stretches[upper], *b = &stretches[lower];
    if (a->first < b->end + reach && b->first < a->end + reach) {
      uint32_t one = find_head(stretches, a->part), other = find_head(stretches, b->part);
      stretches[one > other ? one : other].head = one < other ? one : other;
    }
    bool upper_ends_first = a->end < b->end;
    upper += upper_ends_first;
    lower += !upper_ends_first;
  }
}

static void label_band(void *data, int64_t band, int thread) {
  const Labelling *labelling = data;
  const CmView *view = &labelling->job->view;
  const CmComponents *components = labelling->components;
  CmStretch *stretches = components->stretches;
  int64_t top = band * components->bands.rows, end = cm_band_end(&components->bands, view, band);
  for (int64_t y = top; y < end; y++) {
    list_row(labelling, y);
    if (y > top)
      join_row(labelling, y);
  }
  for (int64_t y = top; y < end; y++) {
    bool outer_row = y == 0 || y == view->height - 1;
    for (uint32_t i = components->row_starts[y], last = components->row_starts[y + 1]; i < last;
         i++) {
      CmStretch *stretch = &stretches[i];
      stretch->part = stretches[stretch->head].part;
      stretch->cells = stretch->on_edge = 0;
      CmStretch *part = &stretches[stretch->part];
      part->cells += (uint32_t)(stretch->end - stretch->first);
      part->on_edge |= outer_row | (stretch->first == 0) | (stretch->end == view->width);
    }
  }
}

static void join_bands(const Labelling *labelling, uint32_t count) {
  const CmBands *bands = &labelling->components->bands;
  CmStretch *stretches = labelling->components->stretches;
  for (int64_t band = 1; band < bands->count; band++)
    join_row(labelling, band * bands->rows);
  for (uint32_t i = 0; bands->count > 1 && i < count; i++) {
    CmStretch *tail = &stretches[i];
    if (tail->part != i || tail->head == i)
      continue;
    tail->head = stretches[tail->head].head;
    stretches[tail->head].cells += tail->cells;
    stretches[tail->head].on_edge |= tail->on_edge;
  }
}

static void choose_objects(CmObjectsJob *job, CmComponents *components, uint32_t count) {
  job->summary.objects = job->summary.foreground = components->tails = 0;
  for (uint32_t i = 0; i < count; i++) {
    CmStretch *part = &components->stretches[i];
    if (part->part != i)
      continue;
    if (part->head != i) {
      bool kept = components->stretches[part->head].slot != CM_NO_SLOT;
      part->slot = kept ? (uint32_t)components->tails++ : CM_NO_SLOT;
    } else if (cm_objects_keeps(job, part->cells, part->on_edge)) {
      part->slot = (uint32_t)job->summary.objects++;
      job->summary.foreground += part->cells;
    } else {
      part->slot = CM_NO_SLOT;
    }
  }
}

bool cm_components_find(const CmExecutor *executor, CmObjectsJob *job, CmBitmap bitmap,
                        CmComponents *components) {
  Labelling labelling = {job, bitmap, components};
  int64_t height = job->view.height, bitmap_bytes = 8 * bitmap.words_per_row * height;
  cm_parallel_for(executor, bitmap_bytes, components->bands.count, count_band, &labelling);
  components->row_starts[0] = 0;
  for (int64_t y = 0; y < height; y++)
    components->row_starts[y + 1] += components->row_starts[y];
  uint32_t count = components->row_starts[height];
  components->stretches = cm_scratch(executor, CM_SCRATCH_KEYS, count * sizeof(CmStretch));
  if (!components->stretches)
    return false;
  cm_parallel_for(executor, bitmap_bytes + (int64_t)count * STRETCH_BYTES, components->bands.count,
                  label_band, &labelling);
  join_bands(&labelling, count);
  choose_objects(job, components, count);
  return true;
}
