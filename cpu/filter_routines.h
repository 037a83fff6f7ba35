/* The filters' part of a level's table. They work on whole blocks of cells, so every line that they
 * read or write has room for one more block than its length. */
#pragma once

#include "caps/ops/median.h"

enum { CM_FILTER_BLOCK = 64 };

/* On lines of floats, or of doubles. */
typedef struct {
  /* The sum of some lines, each times its weight, over the divisor. */
  void (*weigh)(const void *const *lines, const double *weights, int count, double divisor,
                int length, void *to);
  /* Writes a value over the cells whose flag is set. */
  void (*overwrite)(const uint8_t *flags, double value, int length, void *line);
  /* The line of 0 where a flag is set, and else of 1. */
  void (*shares)(const uint8_t *flags, int length, void *to);
  void (*divide)(const void *divisors, int length, void *line);
  /* From three lines, each two cells longer than `length`. */
  void (*laplacian)(const void *const *lines, int length, void *to);
  void (*sobel)(const void *const *lines, int length, void *to);
} CmRealRoutines;

/* On lines of keys of one width. */
typedef struct {
  /* These two keep to the length, and `to` may be `from`. */
  void (*to_keys)(const CmKeys *order, const void *from, int length, void *to);
  void (*from_keys)(const CmKeys *order, const void *from, int length, void *to);
  /* From `size` lines, each `size` - 1 cells longer than `length`. */
  void (*medians)(const void *const *lines, int size, int length, void *to);
} CmKeyRoutines;

typedef struct {
  /* From integers of up to 16 bits, or float32. It keeps to the length. */
  void (*to_floats)(CmType type, const void *cells, int length, float *to);
  CmRealRoutines floats, doubles;
  CmKeyRoutines keys[4]; /* by the logarithm of their width */
  /* Adds a line of cells, not float16, to partial sums for bins of a size, or begins those. They
   * take up to 16 bytes for a cell. These two keep to the length. */
  void (*add_line)(CmType type, const void *cells, int length, int size, bool first, void *sums);
  /* Completes the bins, in the type `result`. */
  void (*add_bins)(CmType type, const void *sums, int size, int bins, CmType result, void *to);
} CmFilterRoutines;
