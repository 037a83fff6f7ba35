/* What a user says about a file beyond its name. */
#pragma once

#include <glib.h>

#include "caps/type.h"

G_BEGIN_DECLS

/* All zeros recognises the file by its content. */
typedef struct {
  gchar *dataset; /* borrowed */
  guint frame_axis;
  gboolean has_frame_axis; /* also where it is 0, which says that an array is no colour picture */
  gboolean has_channel;
  guint channel;
  gboolean as_labels; /* a palette picture gives its indices, even where its colours are greys */
  gboolean follow;    /* the run is still being written */
  guint n_threads;
  /* Headerless bytes: */
  gboolean has_type;
  CmType type;
  gint width, height;
  gint64 header_size;
  gboolean big_endian;
} GstCudaMatrixReadOptions;

G_END_DECLS
