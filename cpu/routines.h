/* The inner loops, as a table for each level of vector instructions. They work on short arrays
 * that stay in the first cache, and every level gives the same bits. */
#pragma once

#include "caps/ops/dispersion.h"
#include "caps/ops/histogram.h"
#include "caps/ops/transpose.h"
#include "caps/status.h"
#include "cpu/counters.h"
#include "cpu/filter_routines.h"
#include "cpu/temporal_run.h"

enum {
  CM_BATCH = 4096,      /* the most cells in one call; the narrow sums rely on it */
  CM_COLUMN_ROWS = 256, /* the most rows that `profile` may add to the same columns */
  CM_SWEEP_ROWS = 4,
  CM_BOX_WIDTH = 512,   /* the widest rectangle that `box_stats` takes */
  CM_MOMENT_RUN = 1024, /* the most cells in a call of `moments` */
  CM_POINT_RUN = 1024,  /* the most pairs in a call of `float_pairs` */
  CM_MAX_CELL_SIZE = 8,
  CM_CACHE_LINE = 64,
};

/* Asks for memory that will soon be used, and that need not exist. Into the second cache: requests
 * of the first would hold up its own misses, which halves the speed of profiles. */
static inline __attribute__((always_inline)) void cm_fetch(const void *memory, int64_t bytes) {
  for (int64_t offset = 0; offset < bytes; offset += CM_CACHE_LINE)
    __builtin_prefetch((const void *)((uintptr_t)memory + offset), 0, 1);
}

static inline int64_t cm_min(int64_t a, int64_t b) {
  return a < b ? a : b;
}

static inline int64_t cm_max(int64_t a, int64_t b) {
  return a > b ? a : b;
}

static inline int64_t cm_divide_up(int64_t count, int64_t size) {
  return (count + size - 1) / size;
}

/* Cells of which some may be left out. Those are 0 in `cells`, and in `keep`; the others are 1 in
 * `keep`, which is NULL where all count. */
typedef struct {
  const void *cells;
  const uint8_t *keep;
  int length, count;
  CmValue min, max; /* with a count above 0 */
} CmRun;

/* The fields of CmTotals that the type has. Distances are from the run's `min`. */
typedef struct {
  CmInt128 exact_sum;
  CmUint128 exact_squares;
  double sum, distances, squares;
} CmSums;

/* CM_SWEEP_ROWS rows where they lie, and where as many bytes lie that will be read next. */
typedef struct {
  const void *cells, *ahead;
  int64_t stride;
  int width;
} CmBlock;

/* Distances are from the block's first cell. With a NaN or an infinity, the sum is not finite. */
typedef struct {
  CmValue min, max, row_sums[CM_SWEEP_ROWS];
  CmSums sums;
} CmSweep;

/* Those of one type. float16 is read as float32, so it has only the conversions. */
typedef struct {
  /* Fills `min` and `max` from all cells. One of them is NaN if a cell is. */
  void (*extremes)(CmRun *run);
  /* Leaves out what is outside the range too. The arrays must not be the run's own. */
  void (*filter)(CmRun *run, const CmRange *range, void *cells, uint8_t *keep);
  /* The index of the first cell that counts and equals the value, or -1. */
  int (*find)(const CmRun *run, CmValue value);
  /* Meanwhile fetches as many cells from `ahead` into the cache. */
  void (*sums)(const CmRun *run, double scale, const void *ahead, CmSums *sums);
  /* `extremes`, `sums` and `profile` in one pass. `columns` may be NULL. Not for 64-bit integers.
   */
  void (*sweep)(const CmBlock *block, double scale, void *columns, CmSweep *sweep);

  /* Adds cells to columns of `column_size` bytes, and returns their sum as profiles hold it. */
  CmValue (*profile)(const void *cells, int length, void *columns);
  void (*add_columns)(const void *columns, int length, CmValue *sums);
  int column_size;

  /* Sums of cell times 1, x and x². Exact types count x from 0, and the others from `first_x`. */
  void (*moments)(const void *cells, int length, double first_x, double scale, CmValue sums[3]);

  /* Writes the keys (keys.h) of the cells that count. It may write one more. */
  void (*keys)(const CmRun *run, uint64_t *keys);
  /* Counts each of them at (key - base) >> shift. */
  void (*tally)(const CmRun *run, uint64_t base, int shift, const CmCounters *counters);

  void (*to_doubles)(const void *cells, int length, double *values);
  void (*from_doubles)(const double *values, int length, void *cells);
} CmTypeRoutines;

/* Points, with all values of one coordinate side by side. */
typedef struct {
  void *coordinates; /* double, or float for `float_pairs` */
  int64_t stride, dimensions;
  const double *box; /* or NULL */
} CmPoints;

typedef struct {
  int pairs;
  double squares, largest;
} CmGaps;

enum { CM_WINDOW_RUN = 256, CM_WINDOW_ROW = CM_WINDOW_RUN + CM_DISPERSION_MAX_WINDOW + 1 };

/* The rows of the windows around at most CM_WINDOW_RUN `centres`. Each has CM_WINDOW_ROW numbers
 * from the first window's left edge on. A cell that counts has the flag 1; the others are 0 in
 * both.
 */
typedef struct {
  const double *values[CM_DISPERSION_MAX_WINDOW], *flags[CM_DISPERSION_MAX_WINDOW];
  const double *centres;
} CmWindowRows;

/* The last steps of a map to integers of `size` bytes, which one pass can take. */
typedef struct {
  double scale, offset;
  int32_t least, greatest;
  int size;
} CmQuantizing;

typedef struct {
  CmTypeRoutines types[CM_TYPE_COUNT];

  /* Fills the totals that stats need, as if every cell were valid. For a rectangle of a plain view
   * of 8-bit or 16-bit cells. Returns false where it cannot, and has then written nothing. */
  bool (*box_stats)(const CmView *view, const CmRegion *box, CmTotals *totals);
  /* Where that could, adds the count and the moments of the cells that are `least` or more. */
  void (*box_weights)(const CmView *view, const CmRegion *box, int64_t least, CmTotals *totals);

  /* Copies the values of a part of a row to an array of the view's type. */
  void (*gather)(const CmView *view, int64_t x, int64_t y, int length, void *cells);
  void (*halves_to_floats)(const uint16_t *halves, int length, float *floats);
  /* A byte for each of the 16 bits of each word. */
  void (*spread_bits)(const uint16_t *words, int n_words, uint8_t *flags);

  /* Values outside the bins go to one more counter after them. `keep` may be NULL. */
  void (*count_bins)(const double *values, const uint8_t *keep, int length, const CmBins *bins,
                     uint32_t *counts);

  /* A bit for each cell inside the range, in whole words. Not for float16. */
  void (*mark_range)(CmType type, const void *cells, int length, const CmRange *range,
                     uint64_t *bits);
  /* Clears the bits of the centres that fail the test. */
  void (*mark_strong)(const CmDispersion *test, const CmWindowRows *rows, int length,
                      uint64_t *bits);

  /* The steps of a map. `to` may be `from`. */
  void (*subtract)(const double *from, const double *terms, int length, double *to);
  void (*multiply)(const double *from, const double *factors, int length, double *to);
  void (*scale_offset)(const double *from, double scale, double offset, int length, double *to);
  void (*clamp)(const double *from, double min, double max, int length, double *to);
  bool (*all_finite)(const double *values, int length);
  /* Here it may not. */
  void (*modulo)(const double *from, double modulus, int length, double *to);
  /* Nor here. `from` is float32 or float64. Fails, with any cells in `to`, where a value is not
   * within int32 before its clamp. */
  bool (*quantize)(const CmQuantizing *steps, CmType type, const void *from, int length, void *to);

  const CmFilterRoutines *filters;
  void (*combine)(const CmTemporalPlan *plan, CmTemporalRun *run);

  /* From point i to `length` points from j. */
  void (*distances)(const CmPoints *points, int64_t i, int64_t j, int length, double *distances);
  /* Writes |distance - reference|, or -1 for a pair that is left out. */
  CmGaps (*gaps)(const double *distances, const double *references, int length, double lower,
                 double upper, double *gaps);
  /* Both at once, for finite points of three floats, with no box and no cutoff. */
  CmGaps (*float_pairs)(const CmPoints *points, const CmPoints *references, int64_t i, int64_t j,
                        int length, float *gaps);

  /* Cell (x, y) of `from` becomes cell (y, x) at `to`. Either stride may be negative. */
  void (*transpose)(const CmPlane *from, void *to, int64_t to_stride);
  void (*reverse)(const void *from, int length, int cell_size, CmLumaPair luma_pair, void *to);
  /* From bitshuffle's planes, each of `columns` bytes. */
  void (*unshuffle)(const uint8_t *planes, int64_t columns, int cell_size, uint8_t *cells);
  /* One row of packed pixels, of a CmEncoding. */
  void (*unpack)(int encoding, const uint8_t *row, int64_t length, uint16_t *pixels);
  /* A copy that spares the cache. Other threads see it after this thread's `end_streaming`. */
  void (*stream)(void *to, const void *from, size_t bytes);
  void (*end_streaming)(void);
} CmRoutines;

extern const CmRoutines cm_routines_plain, cm_routines_avx2, cm_routines_avx512, cm_routines_neon;

typedef struct {
  const char *name;
  const CmRoutines *routines;
  bool (*runs_here)(void); /* NULL: always */
} CmLevel;

/* The best level that the processor has and the environment allows. */
const CmLevel *cm_level_choose(CmStatus *status);
