/* Caps as a set of choices: the formats or types that each structure allows. */
#pragma once

#include "caps/format.h"

G_BEGIN_DECLS

typedef struct {
  CmType type;                     /* of one sample */
  const GstVideoFormatInfo *video; /* NULL but for video */
} GstCudaMatrixChoice;

typedef gboolean (*GstCudaMatrixChoiceTest)(const GstCudaMatrixChoice *choice, gpointer data);

/* Those frames of `caps` that the plugin reads and the test passes. Takes the caps. */
GstCaps *gst_cuda_matrix_caps_select(GstCaps *caps, GstCudaMatrixChoiceTest test, gpointer data);

/* The same for the types in a mask, which has bit 1 << type for each. */
GstCaps *gst_cuda_matrix_caps_select_types(GstCaps *caps, guint types);

/* The mask of the types that caps allow. */
guint gst_cuda_matrix_caps_types(GstCaps *caps);

/* Sets a field to another structure's value for it, or removes it where that has none. */
void gst_cuda_matrix_copy_field(GstStructure *to, const gchar *to_field, const GstStructure *from,
                                const gchar *from_field);

G_END_DECLS
