/* What a format of recordings supplies. Its file is whole after each single write, and counts only
 * frames that are in it. docs/recording.md has the layouts, which no release may stop reading. */
#pragma once

#include "plugin/files/format.h"
#include "plugin/files/writers/compression.h"
#include "plugin/files/writers/destination.h"

G_BEGIN_DECLS

typedef struct {
  GstCudaMatrixDestination *destination;
  GstCudaMatrixCompression compression; /* never auto */
  GstCudaMatrixShape shape;
  gint64 n_frames;
  GstCudaMatrixInvalid invalid; /* of the last frame */
  gpointer state;               /* the format's, which begins as zeros */
} GstCudaMatrixRecording;

typedef struct {
  const gchar *extensions; /* with spaces between them */
  gboolean compresses;
  gsize state_size;
  /* Makes the file a recording of no frames, in its shape. May be called again until one comes. */
  gboolean (*begin)(GstCudaMatrixRecording *recording, GError **error);
  /* The cells are packed, and have the recording's compression. Not called again after a failure.
   */
  gboolean (*append)(GstCudaMatrixRecording *recording, gconstpointer cells, gsize size,
                     const GstCudaMatrixStamp *stamp, GError **error);
  /* Leaves no more in the file than it needs, also after a failure. Frames may still follow. */
  gboolean (*trim)(GstCudaMatrixRecording *recording, GError **error);
  void (*clear)(gpointer state); /* may be NULL */
} GstCudaMatrixWriterFormat;

G_END_DECLS
