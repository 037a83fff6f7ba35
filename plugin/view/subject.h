/* What a picture is to show of one frame, gathered from its format, its metas and the style. */
#pragma once

#include "caps/frame.h"
#include "plugin/common/component.h"
#include "plugin/view/record.h"
#include "plugin/view/style.h"

G_BEGIN_DECLS

/* One region's records: one, or one for each colour. */
typedef struct {
  CmRecord records[GST_CUDA_MATRIX_MAX_CHOSEN_COMPONENTS];
  guint count;
} CmPlotted;

/* It borrows from the buffer and the style. */
typedef struct {
  const CmStyle *style;
  GstBuffer *buffer;
  GstCudaMatrixFrame frame;
  GstCudaMatrixComponents components; /* the picture is their mean */
  gint width, height;                 /* of those */
  double cell_aspect;                 /* a cell's width over its height */
  gint64 number;                      /* of the frame */

  CmResults *results; /* of the chosen elements */
  guint n_results;
  const CmResults *measuring; /* the first that measured the very cells drawn; may be NULL */
  CmPlotted profiles, histograms;
  gboolean has_profiles, has_histogram; /* declared, so their room is kept */
} CmSubject;

/* `count` numbers the frame where neither its records nor its offset do. The subject must be
 * cleared, also after a failure. */
gboolean cm_subject_init(CmSubject *subject, const CmStyle *style,
                         const GstCudaMatrixFormat *format, GstBuffer *frame, gint64 count,
                         GError **error);
void cm_subject_clear(CmSubject *subject);

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(CmSubject, cm_subject_clear)

/* The buffer in a field, if it is one of at least this size; else NULL. */
GstBuffer *cm_structure_bytes(const GstStructure *structure, const gchar *field, gsize least);

/* A gint field; -1 where there is none. */
gint cm_structure_int(const GstStructure *structure, const gchar *field);

G_END_DECLS
