/* The named regions of a frame, compiled for its size. */
#pragma once

#include "caps/table.h"
#include "plugin/regions/spec.h"

G_BEGIN_DECLS

/* Immutable and reference-counted. */
typedef struct {
  gint width, height;
  const CmRegionSet *set;
  GString *names;       /* each with its terminator */
  GArray *name_offsets; /* of gint64, as in CmTexts */
  GArray *backgrounds;  /* of gint: a region's index or -1; NULL where no region has one */
  /* The fields `regions` and `excluded` of a declaration; the second may be NULL. */
  GValue shapes;
  GstBuffer *excluded;
} GstCudaMatrixRegions;

/* Parses `regions` and reads its files and the mask `exclude`. Both may be NULL or empty. `element`
 * posts the warnings. */
GstCudaMatrixRegions *gst_cuda_matrix_regions_new(gpointer element, const gchar *regions,
                                                  const gchar *exclude, gint width, gint height,
                                                  GError **error);

/* A region of interest, clipped to the frame. It has no padding, so arrays compare as bytes. */
typedef struct {
  GQuark type;
  gint id;
  CmBox box;
} GstCudaMatrixRoi;

/* The layout's regions, and then an array of GstCudaMatrixRoi. Nothing is compiled again. */
GstCudaMatrixRegions *gst_cuda_matrix_regions_extend(const GstCudaMatrixRegions *layout,
                                                     const GArray *rois, GError **error);

/* A new set: `set`, and then those. */
const CmRegionSet *gst_cuda_matrix_set_with_rois(const CmRegionSet *set, const GArray *rois,
                                                 GError **error);

/* Makes `*holder` a reference to `layout`. Either may be NULL. */
void gst_cuda_matrix_regions_replace(GstCudaMatrixRegions **holder, GstCudaMatrixRegions *layout);

static inline const gchar *gst_cuda_matrix_regions_name(const GstCudaMatrixRegions *layout,
                                                        gint region) {
  return layout->names->str + g_array_index(layout->name_offsets, gint64, region);
}

static inline CmTexts gst_cuda_matrix_regions_names(const GstCudaMatrixRegions *layout) {
  return (CmTexts){layout->names->str, (const int64_t *)layout->name_offsets->data,
                   layout->name_offsets->len - 1};
}

static inline gint gst_cuda_matrix_regions_background(const GstCudaMatrixRegions *layout,
                                                      gint region) {
  const GArray *backgrounds = layout->backgrounds;
  return backgrounds && (guint)region < backgrounds->len ? g_array_index(backgrounds, gint, region)
                                                         : -1;
}

G_END_DECLS
