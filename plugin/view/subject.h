/* What a picture is to show of one frame, gathered from its format, its metas and the style. */
#pragma once

#include "caps/frame.h"
#include "plugin/common/component.h"
#include "plugin/view/record.h"
#include "plugin/view/style.h"

G_BEGIN_DECLS

/* One region's records: one, or one for each colour. */
typedef struct {
  GstCudaMatrixRecord records[GST_CUDA_MATRIX_MAX_CHOSEN_COMPONENTS];
  guint count;
} GstCudaMatrixPlotted;

/* It borrows from the buffer and the style. */
typedef struct {
  const GstCudaMatrixStyle *style;
  GstBuffer *buffer;
  GstCudaMatrixFrame frame;
  GstCudaMatrixComponents components; /* the picture is their mean */
  gint width, height;                 /* of those */
  double cell_aspect;                 /* a cell's width over its height */
  gint64 number;                      /* of the frame */

  GstCudaMatrixResults *results; /* of the chosen elements */
  guint n_results;
  const GstCudaMatrixResults
      *measuring; /* the first that measured the very cells drawn; may be NULL */
  GstCudaMatrixPlotted profiles, histograms;
  gboolean has_profiles, has_histogram; /* declared, so their room is kept */
  const GstCudaMatrixResults *radial;   /* the first with a radial profile; may be NULL */
  gboolean has_margin_text;             /* figures, or a legend */
} GstCudaMatrixSubject;

/* `count` numbers the frame where neither its records nor its offset do. The subject must be
 * cleared, also after a failure. */
gboolean gst_cuda_matrix_subject_init(GstCudaMatrixSubject *subject,
                                      const GstCudaMatrixStyle *style,
                                      const GstCudaMatrixFormat *format, GstBuffer *frame,
                                      gint64 count, GError **error);
void gst_cuda_matrix_subject_clear(GstCudaMatrixSubject *subject);

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(GstCudaMatrixSubject, gst_cuda_matrix_subject_clear)

/* The buffer in a field, if it is one of at least this size; else NULL. */
GstBuffer *gst_cuda_matrix_structure_bytes(const GstStructure *structure, const gchar *field,
                                           gsize least);

/* A gint field; -1 where there is none. */
gint gst_cuda_matrix_structure_int(const GstStructure *structure, const gchar *field);

G_END_DECLS
