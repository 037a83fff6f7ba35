/* What a picture is to show of one frame, gathered from its format, its meta and the style. */
#pragma once

#include "caps/format.h"
#include "plugin/view/style.h"

G_BEGIN_DECLS

/* It borrows from the buffer and the style. */
typedef struct {
  const CmStyle *style;
  const GValue *declarations, *records;
  guint component;
  gint width, height; /* of that component */
  CmType type;
  double cell_aspect; /* a cell's width over its height */
  gint64 number;      /* of the frame */
  GstClockTime time;

  /* Each may be NULL. All but `figures` are of an element that measured this very matrix. */
  const GstStructure *declaration;
  const GstStructure *profiles, *histogram, *figures;
  gboolean has_profiles, has_histogram, has_figures; /* declared, so their room is kept */
} CmSubject;

/* `count` numbers the frame where neither its records nor its offset do. */
gboolean cm_subject_init(CmSubject *subject, const CmStyle *style,
                         const GstCudaMatrixFormat *format, GstBuffer *frame, gint64 count,
                         GError **error);

/* Whether a declaration is of a chosen element that measured a matrix of this size, so that its
 * coordinates hold in the picture; and whether a record is of such an element. */
gboolean cm_subject_is_declared_by(const CmSubject *subject, const GstStructure *declaration);
gboolean cm_subject_is_measured_by(const CmSubject *subject, const GstStructure *record);

/* The buffer in a field, if it is one of at least this size; else NULL. */
GstBuffer *cm_structure_bytes(const GstStructure *structure, const gchar *field, gsize least);

G_END_DECLS
