/* Results as columns. A field is declared once, and gives the column, the header, the message, the
 * gate's check and the manual's table. Columns are laid out as Apache Arrow lays them out. */
#pragma once

#include "caps/type.h"

CM_BEGIN_DECLS

typedef enum {
  CM_COLUMN_INT64,
  CM_COLUMN_UINT64,
  CM_COLUMN_FLOAT64,
  CM_COLUMN_TEXT, /* each row holds the index of one of the column's texts */
  CM_COLUMN_INT64_ARRAY,
  CM_COLUMN_FLOAT64_ARRAY,
  /* Only in a field: what these stand for depends on the type of the frame. */
  CM_COLUMN_CELL,      /* holds any of its values exactly */
  CM_COLUMN_SUM,       /* int64 for the exact types, else float64 */
  CM_COLUMN_SUM_ARRAY, /* the same */
} CmColumnType;

typedef struct {
  const char *name;
  CmColumnType type;
  unsigned needs;      /* the operation's flags, all of which must be on for it to be there */
  const char *group;   /* the table of the manual that has it */
  const char *meaning; /* its entry there; NULL where it shares that of the field before */
} CmField;

typedef struct {
  const CmField *fields;
  int count;
} CmFields;

CM_SHARED CmColumnType cm_column_type(CmColumnType declared, CmType frame) {
  if (declared == CM_COLUMN_SUM)
    return cm_type_is_exact(frame) ? CM_COLUMN_INT64 : CM_COLUMN_FLOAT64;
  if (declared == CM_COLUMN_SUM_ARRAY)
    return cm_type_is_exact(frame) ? CM_COLUMN_INT64_ARRAY : CM_COLUMN_FLOAT64_ARRAY;
  if (declared != CM_COLUMN_CELL)
    return declared;
  if (cm_type_is_float(frame))
    return CM_COLUMN_FLOAT64;
  return frame == CM_UINT64 ? CM_COLUMN_UINT64 : CM_COLUMN_INT64;
}

/* A column while it is filled. Every row begins as present, and must be given a value or left out.
 * Threads may fill runs of rows that begin at multiples of 8. */
typedef struct {
  uint8_t *validity; /* NULL where the field is not in the table */
  union {
    CmValue *values;
    int32_t *indices;
  };
  int64_t *offsets; /* arrays: where each row's values begin; the last row's end is set already */
} CmColumn;

CM_SHARED void cm_column_mark_absent(const CmColumn *column, int64_t row) {
  column->validity[row >> 3] &= (uint8_t) ~(1u << (row & 7));
}

/* An absent whole number reads as 0. */
CM_SHARED void cm_column_set_int(const CmColumn *column, int64_t row, int64_t value, bool present) {
  column->values[row].i = present ? value : 0;
  if (!present)
    cm_column_mark_absent(column, row);
}

/* A value that is not finite is absent, and reads as NaN. */
CM_SHARED void cm_column_set_double(const CmColumn *column, int64_t row, double value) {
  bool present = __builtin_isfinite(value);
  column->values[row].f = present ? value : __builtin_nan("");
  if (!present)
    cm_column_mark_absent(column, row);
}

/* Texts, each with its terminator, one after another. */
typedef struct {
  const char *bytes;
  const int64_t *offsets; /* where each begins, and where the last ends */
  int64_t count;
} CmTexts;

/* What a column needs beside a place for each row. */
typedef struct {
  int64_t n_values; /* arrays: those of all rows */
  CmTexts texts;
} CmColumnExtent;

enum { CM_MAX_FIELDS = 64 };

/* The rows that an operation makes of a finished job. Arrays go by the index of a field. */
typedef struct {
  int64_t count;
  CmColumnExtent extents[CM_MAX_FIELDS];
  /* Fills the rows from `first` up to `end`. Several threads may call it at once. */
  void (*fill)(void *source, const CmColumn *columns, int64_t first, int64_t end);
  void *source;
} CmRows;

CM_END_DECLS
