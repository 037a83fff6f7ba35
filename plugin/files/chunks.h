/* A plane that lies in a file as chunks, each of which can be read and decoded on its own: those of
 * HDF5, or a TIFF's strips and tiles. Once they are located, any thread can read them, wherever the
 * reader has gone since. */
#pragma once

#include "caps/ops/decode.h"
#include "plugin/files/input.h"

G_BEGIN_DECLS

enum { GST_CUDA_MATRIX_MAX_THREADS = 64 };

/* The threads that decode for a reader, and the scratch memory that they use again and again. */
typedef struct GstCudaMatrixCrew GstCudaMatrixCrew;

/* 0 is a thread for each CPU. */
GstCudaMatrixCrew *gst_cuda_matrix_crew_new(guint n_threads);
void gst_cuda_matrix_crew_free(GstCudaMatrixCrew *crew);
gint gst_cuda_matrix_crew_size(const GstCudaMatrixCrew *crew);

typedef struct {
  gint64 offset; /* in the file */
  guint8 *bytes; /* instead, where they have been read already; the chunk frees them */
  gsize size, decoded_size;
  guint32 tag;       /* for the codec */
  gboolean is_plain; /* its bytes are its cells */
  /* One that several planes draw on keeps its cells, from when the first needs them. */
  gboolean is_kept;
  GMutex lock;
  guint8 *cells;
} GstCudaMatrixChunk;

/* All zeros, with one reference. */
GstCudaMatrixChunk *gst_cuda_matrix_chunk_new(void);
void gst_cuda_matrix_chunk_unref(GstCudaMatrixChunk *chunk);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(GstCudaMatrixChunk, gst_cuda_matrix_chunk_unref)

/* Rows of a decoded chunk, and their place in the plane. All but `height` count bytes. */
typedef struct {
  GstCudaMatrixChunk *chunk;
  gsize from, from_stride, to;
  gsize width, height;
} GstCudaMatrixPiece;

/* One chunk's decoding. No two that run at once for a plane have the same `thread`. */
typedef struct {
  const GstCudaMatrixChunk *chunk;
  guint8 *bytes;
  guint8 *cells;
  guint8 *spare; /* as large as `cells`, where the codec asks for it */
  gint thread;
} GstCudaMatrixDecoding;

typedef struct {
  /* Fills all the cells. The status says what is wrong with "it". */
  bool (*decode)(gpointer data, const GstCudaMatrixDecoding *decoding, CmStatus *status);
  gpointer data;
  GDestroyNotify free;
  gboolean needs_spare;
} GstCudaMatrixCodec;

typedef struct {
  GstCudaMatrixCrew *crew; /* which must outlast this */
  gint fd;
  gchar *name;    /* begins every error, such as: Frame 12 of "run.h5" */
  gsize stride;   /* of the plane */
  GArray *pieces; /* which do not overlap */
  GstCudaMatrixCodec codec;
  GstCudaMatrixRecoding recoding; /* of the decoded cells */
  /* The plane is one chunk, which can be handed on as it is. */
  gboolean is_encoded;
  CmEncoding encoding;
} GstCudaMatrixChunks;

/* Takes the name, and opens `fd` again. NULL where the process may open no more files. */
GstCudaMatrixChunks *gst_cuda_matrix_chunks_new(GstCudaMatrixCrew *crew, gint fd, gchar *name,
                                                gsize stride);
void gst_cuda_matrix_chunks_free(GstCudaMatrixChunks *self);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(GstCudaMatrixChunks, gst_cuda_matrix_chunks_free)

/* Adds a reference to the piece's chunk. */
void gst_cuda_matrix_chunks_add(GstCudaMatrixChunks *self, GstCudaMatrixPiece piece);

/* Reads and decodes the pieces into their plane, on the crew's threads. */
gboolean gst_cuda_matrix_chunks_read(const GstCudaMatrixChunks *self, guint8 *plane,
                                     GError **error);

/* The chunk of the first piece. */
const GstCudaMatrixChunk *gst_cuda_matrix_chunks_first(const GstCudaMatrixChunks *self);

/* Reads that chunk's bytes as they are stored; with `is_shared`, on the crew's threads. */
gboolean gst_cuda_matrix_chunks_read_stored(const GstCudaMatrixChunks *self, guint8 *bytes,
                                            gboolean is_shared, GError **error);

G_END_DECLS
