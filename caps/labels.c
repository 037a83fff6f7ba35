#include "caps/labels.h"

#include <math.h>
#include <stdlib.h>

#include "caps/grow.h"

typedef struct {
  CmLabelling *found;
  int64_t run_capacity;
  /* For label images: an open hash table of 1 + the index of each label, at most half full. */
  int32_t *table;
  int table_bits;
  int32_t limit;
} Scan;

static int compare_runs(const void *a, const void *b) {
  const CmLabelRun *left = a, *right = b;
  return left->y != right->y ? left->y - right->y : left->x - right->x;
}

void cm_runs_sort(CmLabelRun *runs, int64_t count) {
  if (count > 1)
    qsort(runs, (size_t)count, sizeof *runs, compare_runs);
}

static int32_t *slot_of(const Scan *scan, int64_t label) {
  uint64_t slot = ((uint64_t)label * UINT64_C(0x9e3779b97f4a7c15)) >> (64 - scan->table_bits);
  while (scan->table[slot] && scan->found->labels[scan->table[slot] - 1] != label)
    slot = (slot + 1) & ((UINT64_C(1) << scan->table_bits) - 1);
  return &scan->table[slot];
}

static bool is_label(CmType type, CmValue value) {
  if (cm_type_is_float(type))
    return value.f == floor(value.f) && fabs(value.f) < 0x1p63;
  return type != CM_UINT64 || value.i >= 0;
}

static bool find_label(Scan *scan, CmType type, CmValue value, CmLabelRun *run, CmStatus *status) {
  if (!is_label(type, value))
    return cm_fail(status, CM_ERROR_INPUT,
                   "the value %g at x=%d, y=%d is no label: labels are whole numbers below 2^63",
                   cm_value_to_double(type, value), run->x, run->y);
  int64_t label = cm_type_is_float(type) ? (int64_t)value.f : value.i;
  int32_t *slot = slot_of(scan, label);
  if (!*slot) {
    if (scan->found->n_labels == scan->limit)
      return cm_fail(status, CM_ERROR_INPUT, "the image has more labels than the limit of %d",
                     scan->limit);
    scan->found->labels[scan->found->n_labels] = label;
    *slot = ++scan->found->n_labels;
  }
  run->region = *slot - 1;
  return true;
}

/* 0 for the background, and equal for cells of the same region. */
static CmValue key_at(const Scan *scan, const CmView *image, int64_t x, int64_t y) {
  CmValue value = cm_view_get(image, x, y);
  bool set = cm_type_is_float(image->type) ? value.f != 0 : value.u != 0;
  return set && scan->table ? value : (CmValue){.u = set};
}

static bool add_run(Scan *scan, CmType type, CmValue key, CmLabelRun run, CmStatus *status) {
  CmLabelling *found = scan->found;
  if ((scan->table && !find_label(scan, type, key, &run, status)) ||
      !cm_grow(&found->runs, &scan->run_capacity, found->n_runs + 1, sizeof run, status))
    return false;
  found->runs[found->n_runs++] = run;
  return true;
}

static bool scan_image(Scan *scan, const CmView *image, CmStatus *status) {
  for (int32_t y = 0; y < image->height; y++) {
    for (int32_t x = 0, end = 1; x < image->width; x = end) {
      CmValue key = key_at(scan, image, x, y);
      for (end = x + 1; end < image->width && key_at(scan, image, end, y).u == key.u;)
        end++;
      if (key.u && !add_run(scan, image->type, key, (CmLabelRun){x, y, end - x, 0}, status))
        return false;
    }
  }
  return true;
}

static int compare_labels(const void *a, const void *b) {
  int64_t left = *(const int64_t *)a, right = *(const int64_t *)b;
  return (left > right) - (left < right);
}

static bool sort_labels(Scan *scan, CmStatus *status) {
  CmLabelling *found = scan->found;
  int64_t *sorted = cm_zeroed(found->n_labels, sizeof *sorted, status);
  int32_t *ranks = cm_zeroed(found->n_labels, sizeof *ranks, status);
  bool done = sorted && ranks;
  if (done) {
    for (int32_t i = 0; i < found->n_labels; i++)
      sorted[i] = found->labels[i];
    qsort(sorted, (size_t)found->n_labels, sizeof *sorted, compare_labels);
    for (int32_t i = 0; i < found->n_labels; i++)
      ranks[*slot_of(scan, sorted[i]) - 1] = i;
    for (int64_t i = 0; i < found->n_runs; i++)
      found->runs[i].region = ranks[found->runs[i].region];
  }
  free(ranks);
  free(found->labels);
  found->labels = sorted;
  return done;
}

bool cm_labelling_from_mask(CmLabelling *labelling, const CmView *mask, CmStatus *status) {
  Scan scan = {.found = labelling};
  *labelling = (CmLabelling){.labels = cm_zeroed(1, sizeof(int64_t), status), .n_labels = 1};
  if (!labelling->labels)
    return false;
  labelling->labels[0] = 1;
  return scan_image(&scan, mask, status);
}

bool cm_labelling_from_labels(CmLabelling *labelling, const CmView *image, int32_t limit,
                              CmStatus *status) {
  int64_t cells = image->width * image->height, most = cells < limit ? cells : limit;
  Scan scan = {.found = labelling, .table_bits = 1, .limit = limit};
  while (INT64_C(1) << scan.table_bits < 2 * most)
    scan.table_bits++;
  scan.table = cm_zeroed(INT64_C(1) << scan.table_bits, sizeof *scan.table, status);
  *labelling = (CmLabelling){.labels = cm_zeroed(most, sizeof(int64_t), status)};
  bool done = scan.table && labelling->labels && scan_image(&scan, image, status) &&
              sort_labels(&scan, status);
  free(scan.table);
  return done;
}

void cm_labelling_clear(CmLabelling *labelling) {
  free(labelling->runs);
  free(labelling->labels);
  *labelling = (CmLabelling){0};
}
