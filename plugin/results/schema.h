/* The columns of an element's tables: first the frame's own, then those of its operation. Frames
 * share a schema until a setting changes. It is published as the element's declaration, a GstCaps
 * whose one structure is named after the element's factory; docs/embedding.md lists its fields. */
#pragma once

#include "cpu/workers.h"
#include "plugin/results/table.h"

G_BEGIN_DECLS

enum { GST_CUDA_MATRIX_MAX_COMPONENT_NAMES = 3 };

typedef struct {
  const CmFields *fields;
  guint flags;                /* choose among the fields */
  CmType type;                /* of the frames */
  const GstStructure *origin; /* see origin.h; may be NULL */
  /* Of the measured components; none where the frames have only one. */
  const gchar *components[GST_CUDA_MATRIX_MAX_COMPONENT_NAMES];
} GstCudaMatrixSchemaRequest;

/* Immutable and reference-counted. */
typedef struct GstCudaMatrixSchema GstCudaMatrixSchema;

/* Takes the declaration's structure, which has `element`, and adds the columns to it. */
GstCudaMatrixSchema *gst_cuda_matrix_schema_new(GstStructure *declaration,
                                                const GstCudaMatrixSchemaRequest *request);
GstCudaMatrixSchema *gst_cuda_matrix_schema_ref(GstCudaMatrixSchema *schema);
void gst_cuda_matrix_schema_unref(GstCudaMatrixSchema *schema);

GstCaps *gst_cuda_matrix_schema_declaration(const GstCudaMatrixSchema *schema);

/* Whether it was made for an origin with the same fields. */
gboolean gst_cuda_matrix_schema_fits(const GstCudaMatrixSchema *schema, const GstStructure *origin);

/* What begins each record of one matrix. */
typedef struct {
  gint64 frame;
  GstClockTime pts, running_time;
  const GstStructure *origin;
  guint component; /* its place among those measured */
} GstCudaMatrixRecordHead;

/* Fills a new table, on the workers' threads too if it is large. */
GstBuffer *gst_cuda_matrix_schema_new_table(const GstCudaMatrixSchema *schema,
                                            const GstCudaMatrixRecordHead *head, const CmRows *rows,
                                            GstCudaMatrixTablePool *pool, CmWorkers *workers,
                                            GError **error);

G_END_DECLS
