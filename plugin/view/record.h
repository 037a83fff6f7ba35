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
} GstCudaMatrixResults;

gboolean gst_cuda_matrix_results_are_radial(const GstCudaMatrixResults *results);

typedef struct {
  const CudaMatrixTable *table;
  gint64 row;
} GstCudaMatrixRecord;

/* Goes through the records that are drawn:
 *
 *   for (GstCudaMatrixRecords each = gst_cuda_matrix_records_begin(results, region);
 * gst_cuda_matrix_records_next(&each);)
 */
typedef struct {
  GstCudaMatrixRecord record;
  GstCudaMatrixRegionFilter regions;
  CudaMatrixColumn components;
  const gchar *component;
} GstCudaMatrixRecords;

GstCudaMatrixRecords gst_cuda_matrix_records_begin(const GstCudaMatrixResults *results,
                                                   const gchar *region);
gboolean gst_cuda_matrix_records_next(GstCudaMatrixRecords *records);

/* NaN, and NULL, where there is none. */
double gst_cuda_matrix_record_number(GstCudaMatrixRecord record, const gchar *field);
const gchar *gst_cuda_matrix_record_text(GstCudaMatrixRecord record, const gchar *field);

gboolean gst_cuda_matrix_record_is_one_of_sectors(GstCudaMatrixRecord record);

/* Its region, or its two, or its object or sector, or else its element; and then its colour. */
gchar *gst_cuda_matrix_record_name(GstCudaMatrixRecord record);

/* Red, green or blue for a record of one of them; else `other`. */
guint32 gst_cuda_matrix_record_ink(GstCudaMatrixRecord record, guint32 other);

/* The numbers of an array field; none where it is absent. */
typedef struct {
  gconstpointer values;
  gsize count;
  gboolean whole;
} GstCudaMatrixNumbers;

GstCudaMatrixNumbers gst_cuda_matrix_record_numbers(GstCudaMatrixRecord record, const gchar *field);

/* The extremes of an array field over several records; infinite where there is no number. */
void gst_cuda_matrix_records_span(const GstCudaMatrixRecord *records, guint count,
                                  const gchar *field, double *least, double *greatest);

static inline double gst_cuda_matrix_numbers_at(const GstCudaMatrixNumbers *numbers, gsize index) {
  return numbers->whole ? (double)((const gint64 *)numbers->values)[index]
                        : ((const double *)numbers->values)[index];
}

G_END_DECLS
