/* The named regions of a frame, compiled for its size. */
#pragma once

#include "plugin/regions/spec.h"

G_BEGIN_DECLS

/* Immutable and reference-counted. */
typedef struct {
  gint width, height;
  const CmRegionSet *set;
  GPtrArray *names;
  GArray *backgrounds; /* of gint: a region's index or -1; NULL where no region has one */
  /* The fields `regions` and `excluded` of a declaration; the second may be NULL. */
  GValue shapes;
  GstBuffer *excluded;
} GstCudaMatrixRegions;

/* Parses `regions` and reads its files and the mask `exclude`. Both may be NULL or empty. */
GstCudaMatrixRegions *gst_cuda_matrix_regions_new(const gchar *regions, const gchar *exclude,
                                                  gint width, gint height, GError **error);

/* A region of interest, clipped to the frame. It has no padding, so arrays compare as bytes. */
typedef struct {
  GQuark type;
  gint id;
  CmBox box;
} GstCudaMatrixRoi;

/* The layout's regions, and then an array of GstCudaMatrixRoi. Nothing is compiled again. */
GstCudaMatrixRegions *gst_cuda_matrix_regions_extend(const GstCudaMatrixRegions *layout,
                                                     const GArray *rois, GError **error);

/* Makes `*holder` a reference to `layout`. Either may be NULL. */
void gst_cuda_matrix_regions_replace(GstCudaMatrixRegions **holder, GstCudaMatrixRegions *layout);

static inline const gchar *gst_cuda_matrix_regions_name(const GstCudaMatrixRegions *layout,
                                                        gint region) {
  return layout->names->pdata[region];
}

static inline gint gst_cuda_matrix_regions_background(const GstCudaMatrixRegions *layout,
                                                      gint region) {
  const GArray *backgrounds = layout->backgrounds;
  return backgrounds && (guint)region < backgrounds->len ? g_array_index(backgrounds, gint, region)
                                                         : -1;
}

G_END_DECLS
