/* The invalid cells of an element that computes: those that a frame comes with, those that the
 * properties `valid-min`, `valid-max` and `exclude` add, and those that its job finds. */
#pragma once

#include "plugin/base/persistent.h"
#include "plugin/memory/invalid.h"

G_BEGIN_DECLS

/* The union of two bitmaps, which is made again only when one of them changes. */
typedef struct {
  GstCudaMatrixBitmap parts[2], both;
} GstCudaMatrixUnion;

typedef struct {
  /* Under the element's object lock. */
  gdouble valid_min, valid_max;
  gchar *exclude;
  gboolean exclude_is_read;

  /* The streaming thread's. */
  GstCudaMatrixInvalid own; /* by the properties */
  gchar *read_path;
  gint read_width, read_height;
  GstCudaMatrixUnion input;
  GstCudaMatrixBitmap placed;
  GstCudaMatrixPersistent *placed_bits;

  /* The pushing thread's. */
  GstCudaMatrixUnion output;
} GstCudaMatrixValidity;

/* The properties' ids, counted from the element's `first`. */
enum {
  GST_CUDA_MATRIX_PROP_VALID_MIN,
  GST_CUDA_MATRIX_PROP_VALID_MAX,
  GST_CUDA_MATRIX_PROP_EXCLUDE,
};

void gst_cuda_matrix_validity_install(GObjectClass *klass, guint first);
void gst_cuda_matrix_validity_init(GstCudaMatrixValidity *validity);
void gst_cuda_matrix_validity_finalize(GstCudaMatrixValidity *validity);

/* Both with the object lock. */
void gst_cuda_matrix_validity_set(GstCudaMatrixValidity *validity, guint id, const GValue *value);
void gst_cuda_matrix_validity_get(const GstCudaMatrixValidity *validity, guint id, GValue *value);

/* Takes over the properties for matrices of a size. The file is read each time its property is
 * set; where the same one can no longer be, this warns and keeps what it has. */
gboolean gst_cuda_matrix_validity_configure(GstCudaMatrixValidity *validity, gpointer element,
                                            gint width, gint height, GError **error);

/* After streaming has ended: keeps only the properties. */
void gst_cuda_matrix_validity_stop(GstCudaMatrixValidity *validity);

/* Overwrites `invalid` with all that is known of a component of the slot's frame. */
gboolean gst_cuda_matrix_validity_of_input(GstCudaMatrixValidity *validity, GstCudaMatrixSlot *slot,
                                           guint component, GstCudaMatrixInvalid *invalid,
                                           GError **error);

/* A mask's bytes as a uint8 view that the slot's job can read. They cross the link once. */
gboolean gst_cuda_matrix_validity_place(GstCudaMatrixValidity *validity, GstCudaMatrixSlot *slot,
                                        const GstCudaMatrixBitmap *mask, CmView *view,
                                        GError **error);

/* Adds the bitmap that a job has reported, which is only read. Frames with the same invalid cells
 * get the same mask, so that downstream need not look at it again. */
void gst_cuda_matrix_validity_add_found(GstCudaMatrixValidity *validity, GstCudaMatrixBitmap *mask,
                                        const guint8 *found, gint width, gint height);

G_END_DECLS
