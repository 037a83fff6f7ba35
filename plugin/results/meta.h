/* Records, and the meta that carries them. The meta's structure has two GstValueArrays:
 *
 *   records       the GstStructures of every measuring element so far, in pipeline order
 *   declarations  a GstCaps per such element, on every frame, also those without a record. Caps
 *                 are shared by reference, so they cost nothing per frame, and a reader can tell
 *                 by the pointer that nothing has changed.
 *
 * A declaration has one structure, named after the element's factory:
 *
 *   element        the instance's name
 *   fields         an array of strings: all that its records can hold, in their order
 *   width, height  gint: the size of the matrix that it measured
 *   component, valid-min, valid-max   guint and doubles, as the properties; the last two only
 *                  where the element has them
 *   excluded       only with `exclude`: a GstBuffer, the bitmap of the excluded cells of the frame
 *   regions        only where the element has regions: an array of structures with `name`, and the
 *                  box in the gints `x`, `y`, `width` and `height`. One that is not the whole box
 *                  also has a GstBuffer, either `bitmap`, of the box, or `cells`, native
 *                  int32 pairs of frame x and y.
 *
 * A bitmap has rows of whole bytes, the leftmost cell in the lowest bit. */
#pragma once

#include <gst/gst.h>

#include "caps/type.h"

G_BEGIN_DECLS

#define GST_CUDA_MATRIX_META_NAME "GstMatrixMetricsMeta"

void gst_cuda_matrix_meta_register(void);

/* The two arrays; NULL on a buffer without the meta. */
const GValue *gst_cuda_matrix_meta_get_records(GstBuffer *buffer);
const GValue *gst_cuda_matrix_meta_get_declarations(GstBuffer *buffer);

/* Adds one element's declaration to a writable buffer, and moves its records there. */
void gst_cuda_matrix_meta_append(GstBuffer *buffer, GstCaps *declaration, GPtrArray *records);

/* Begins a declaration. `fields` ends with NULL, and leaves out the four that begin each record. */
GstCaps *gst_cuda_matrix_declaration_new(GstElement *element, const gchar *const *fields,
                                         guint component, gint width, gint height);

void gst_cuda_matrix_record_set_int(GstStructure *record, const gchar *field, gint64 value);
void gst_cuda_matrix_record_set_string(GstStructure *record, const gchar *field, const gchar *text);

/* Leaves the field out where there is no time. */
void gst_cuda_matrix_record_set_time(GstStructure *record, const gchar *field, GstClockTime time);

/* Leaves the field out where the value is not finite. */
void gst_cuda_matrix_record_set_double(GstStructure *record, const gchar *field, gdouble value);

/* Copies `count` values of CM_INT64 or CM_FLOAT64; leaves the field out where there are none. */
void gst_cuda_matrix_record_set_array(GstStructure *record, const gchar *field, CmType type,
                                      gconstpointer values, gsize count);

/* The same, but takes values that came from g_malloc(). */
void gst_cuda_matrix_record_take_array(GstStructure *record, const gchar *field, CmType type,
                                       gpointer values, gsize count);

G_END_DECLS
