/* Seeded inputs that lean towards extremes. Each adds what it chose to the job's parameters. */
#pragma once

#include "tests/kernels/trial.h"

uint64_t random_bits(Trial *trial);
/* From 0 to `count` - 1. */
int64_t random_below(Trial *trial, int64_t count);
/* From 0 up to 1. */
double random_unit(Trial *trial);
bool one_in(Trial *trial, int count);
CmType random_type(Trial *trial);

#define RANDOM_OF(trial, values) ((values)[random_below(trial, sizeof(values) / sizeof *(values))])

typedef struct {
  int64_t width, height;
} Size;

Size random_size(Trial *trial);

typedef enum { LAYOUT_PACKED, LAYOUT_PADDED, LAYOUT_ANY } Layout;

/* Filled with random bytes, as is what lies around its cells. */
Frame random_frame(Trial *trial, const char *name, CmType type, Size size, Layout layout);
Frame random_bytes(Trial *trial, CmView view, int64_t offset, size_t size);
/* Gives the cells values of one of several kinds. Float64 stays within 2^±`exponents`. */
void fill_frame(Trial *trial, const Frame *frame, int exponents);
/* Puts NaN and infinities into some cells of a float type. */
void spoil_frame(Trial *trial, const Frame *frame);
void set_cell(const CmView *view, int64_t x, int64_t y, CmValue value);

/* Exact for every type. */
long double number_of(CmType type, CmValue value);
long double cell_number(const CmView *view, int64_t x, int64_t y);
/* A finite number at or near one of the frame's. */
double random_level(Trial *trial, const CmView *view);
void random_bounds(Trial *trial, const char *name, const CmView *view, double *low, double *high);

/* For cm_region_set_free(). */
const CmRegionSet *random_regions(Trial *trial, Size size, int least, int most);

typedef struct {
  long double value;
  CmCell at;
} Sample;

/* A region's valid cells in row order. */
Sample *valid_samples(const CmView *view, const CmRegionSet *set, int64_t index, double low,
                      double high, int64_t *count);
void sort_samples(Sample *samples, int64_t count);
