/* The records that a picture is drawn from. */
#pragma once

#include "plugin/results/region_filter.h"

G_BEGIN_DECLS

/* One element's table, and how it bears on the picture. */
typedef struct {
  CudaMatrixTable table;
  const gchar *component; /* unless NULL, only its records are drawn */
  gboolean in_place;      /* its coordinates are those of the picture's frame */
  gboolean same_values;   /* and so are the values that it measured */
} CmResults;

typedef struct {
  const CudaMatrixTable *table;
  gint64 row;
} CmRecord;

/* Goes through the records that are drawn:
 *
 *   for (CmRecords each = cm_records_begin(results, region); cm_records_next(&each);)
 */
typedef struct {
  CmRecord record;
  GstCudaMatrixRegionFilter regions;
  CudaMatrixColumn components;
  const gchar *component;
} CmRecords;

CmRecords cm_records_begin(const CmResults *results, const gchar *region);
gboolean cm_records_next(CmRecords *records);

/* NaN, and NULL, where there is none. */
double cm_record_number(CmRecord record, const gchar *field);
const gchar *cm_record_text(CmRecord record, const gchar *field);

/* Its region, or its two, or else its element; and then its colour. */
gchar *cm_record_name(CmRecord record);

/* Red, green or blue for a record of one of them; else `other`. */
guint32 cm_record_ink(CmRecord record, guint32 other);

/* The numbers of an array field; none where it is absent. */
typedef struct {
  gconstpointer values;
  gsize count;
  gboolean whole;
} CmNumbers;

CmNumbers cm_record_numbers(CmRecord record, const gchar *field);

static inline double cm_numbers_at(const CmNumbers *numbers, gsize index) {
  return numbers->whole ? (double)((const gint64 *)numbers->values)[index]
                        : ((const double *)numbers->values)[index];
}

G_END_DECLS
