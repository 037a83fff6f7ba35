/* The base of the elements that measure regions. It has the properties `regions`, `roi-meta`,
 * `exclude`, `valid-min` and `valid-max`, and keeps the compiled regions and the declaration. */
#pragma once

#include "plugin/base/meter.h"
#include "plugin/regions/named.h"

G_BEGIN_DECLS

/* The cells and the values that count in one frame. */
typedef struct {
  GstCudaMatrixRegions *layout; /* borrowed: a job takes its own reference */
  gint n_named;                 /* the regions that come before those from `roi-meta` */
  gboolean roi_meta;
  gdouble valid_min, valid_max;
} GstCudaMatrixSelection;

#define GST_TYPE_CUDA_MATRIX_REGIONAL (gst_cuda_matrix_regional_get_type())
G_DECLARE_DERIVABLE_TYPE(GstCudaMatrixRegional, gst_cuda_matrix_regional, GST, CUDA_MATRIX_REGIONAL,
                         GstCudaMatrixMeter)

/* All run on the streaming thread. */
struct _GstCudaMatrixRegionalClass {
  GstCudaMatrixMeterClass parent_class;

  /* Takes over the element's own properties, in place of the base's `configure`. */
  gboolean (*configure)(GstCudaMatrixRegional *self, const GstCudaMatrixFormat *format,
                        GError **error);
  /* Adds the static names of all the fields that a record can hold, in their order. */
  void (*list_fields)(GstCudaMatrixRegional *self, const GstCudaMatrixRegions *layout,
                      GPtrArray *fields);
  /* In place of the meter's `submit`. */
  gboolean (*submit)(GstCudaMatrixRegional *self, GstCudaMatrixSlot *slot, const CmView *view,
                     const GstCudaMatrixSelection *selection, GError **error);
};

/* While configuring: checks the properties `NAME-min` and `NAME-max`. Crossed bounds are an error
 * before the first frame. Later they are a warning, since an application moves one at a time. */
gboolean gst_cuda_matrix_regional_check_bounds(GstCudaMatrixRegional *self, const gchar *name,
                                               gdouble low, gdouble high, GError **error);

/* A live property that takes any double, the infinities included. */
GParamSpec *gst_cuda_matrix_regional_bound(const gchar *name, const gchar *nick, const gchar *blurb,
                                           gdouble initial);

G_END_DECLS
