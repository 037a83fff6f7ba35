/* The base of the elements that measure regions. It has the properties `regions`, `roi-meta`,
 * `exclude`, `valid-min` and `valid-max`, and keeps the compiled regions. */
#pragma once

#include "plugin/base/meter.h"
#include "plugin/regions/named.h"

G_BEGIN_DECLS

/* The cells and the values that count in one frame. A job keeps it; zeroed, it is empty. */
typedef struct {
  GstCudaMatrixRegions *layout;
  const CmRegionSet *set; /* the layout's, perhaps without the frame's invalid cells */
  gint n_named;           /* the regions that come before those from `roi-meta` */
  gboolean roi_meta;
  gdouble valid_min, valid_max;
} GstCudaMatrixSelection;

void gst_cuda_matrix_selection_clear(GstCudaMatrixSelection *selection);

#define GST_TYPE_CUDA_MATRIX_REGIONAL (gst_cuda_matrix_regional_get_type())
G_DECLARE_DERIVABLE_TYPE(GstCudaMatrixRegional, gst_cuda_matrix_regional, GST, CUDA_MATRIX_REGIONAL,
                         GstCudaMatrixMeter)

/* All run on the streaming thread. */
struct _GstCudaMatrixRegionalClass {
  GstCudaMatrixMeterClass parent_class;

  /* Takes over the element's own properties, in place of the base's `configure`. */
  gboolean (*configure)(GstCudaMatrixRegional *self, const GstCudaMatrixFormat *format,
                        GError **error);
  /* Optional: the flags that choose among the operation's fields. */
  guint (*field_flags)(GstCudaMatrixRegional *self, const GstCudaMatrixRegions *layout);
};

/* While submitting: replaces `selection` by what the properties choose of a matrix. */
gboolean gst_cuda_matrix_regional_select(GstCudaMatrixRegional *self, const GstCudaMatrixSlot *slot,
                                         const GstCudaMatrixMeasured *matrix,
                                         GstCudaMatrixSelection *selection, GError **error);

/* After that: takes the invalid cells that came with the frame out of it. */
gboolean gst_cuda_matrix_regional_leave_out(GstCudaMatrixRegional *self,
                                            const GstCudaMatrixInvalid *invalid,
                                            GstCudaMatrixSelection *selection, GError **error);

/* While configuring: checks the properties `NAME-min` and `NAME-max`. Crossed bounds are an error
 * before the first frame. Later they are a warning, since an application moves one at a time. */
gboolean gst_cuda_matrix_regional_check_bounds(GstCudaMatrixRegional *self, const gchar *name,
                                               gdouble low, gdouble high, GError **error);

/* A live property that takes any double, the infinities included. */
GParamSpec *gst_cuda_matrix_regional_bound(const gchar *name, const gchar *nick, const gchar *blurb,
                                           gdouble initial);

G_END_DECLS
