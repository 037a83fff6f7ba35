/* The named regions of a frame, compiled for its size. */
#pragma once

#include "caps/table.h"
#include "plugin/base/persistent.h"
#include "plugin/regions/spec.h"

G_BEGIN_DECLS

/* The regions from `first` up to `end`. */
typedef struct {
  gint first, end;
} GstCudaMatrixRegionSpan;

/* Reference-counted, and immutable once it has its set. */
typedef struct {
  gint width, height;
  const CmRegionSet *set;
  GString *names;       /* each with its terminator */
  GArray *name_offsets; /* of gint64, as in CmTexts */
  GArray *backgrounds;  /* of gint: a region's index or -1; NULL where no region has one */
  /* The fields `regions` and `excluded` of a declaration; the second may be NULL. */
  GValue shapes;
  GstBuffer *excluded;

  /* Shared, and NULL where no region has weights: the matrix of a CmWeightedSumsJob. */
  GstCudaMatrixPersistent **weights;
  GArray *weight_images; /* of gint: a row of it or -1, up to the last region that has one */

  gchar *files;       /* the fingerprint of those that it was compiled from, or NULL */
  GArray *from_files; /* of GstCudaMatrixRegionSpan, for each spec with a path */
} GstCudaMatrixRegions;

/* These six fill a new layout. */
GstCudaMatrixRegions *gst_cuda_matrix_regions_new(gint width, gint height);
/* Fails where `more` regions would be too many. */
gboolean gst_cuda_matrix_regions_check_room(const GstCudaMatrixRegions *layout, gint64 more,
                                            GError **error);
void gst_cuda_matrix_regions_add_name(GstCudaMatrixRegions *layout, const gchar *name);
/* Gives the region that is named next a row of the weights. */
void gst_cuda_matrix_regions_weigh_next(GstCudaMatrixRegions *layout, gint image);
/* Takes the matrix's data, which came from g_malloc(). */
void gst_cuda_matrix_regions_take_weights(GstCudaMatrixRegions *layout, CmView *matrix);
/* Takes references to another's excluded cells and weights. */
void gst_cuda_matrix_regions_share_files(GstCudaMatrixRegions *layout,
                                         const GstCudaMatrixRegions *other);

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

/* A region's item of `backgrounds` or of `weight_images`. */
static inline gint gst_cuda_matrix_regions_link(const GArray *links, gint region) {
  return links && (guint)region < links->len ? g_array_index(links, gint, region) : -1;
}

G_END_DECLS
