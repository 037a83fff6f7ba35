/* What a file format supplies. A file is a series of runs: planes of one shape that can be read in
 * any order, such as an array, a TIFF page or a model. To go back, the reader starts afresh.
 *
 * A format gives cells as they are stored, and says what the file says about them. The reader picks
 * the channel, applies the scale and marks the invalid cells. */
#pragma once

#include "plugin/files/chunks.h"
#include "plugin/files/options.h"
#include "plugin/files/shape.h"
#include "plugin/memory/invalid.h"

G_BEGIN_DECLS

/* For a run that lasts as long as its input. */
#define GST_CUDA_MATRIX_UNCOUNTED G_MAXINT64

enum { GST_CUDA_MATRIX_MAX_MARKERS = 8 };

typedef struct GstCudaMatrixReader GstCudaMatrixReader;
typedef struct GstCudaMatrixArray GstCudaMatrixArray;
typedef struct GstCudaMatrixSeries GstCudaMatrixSeries;

typedef enum {
  GST_CUDA_MATRIX_AXIS_UNNAMED,
  GST_CUDA_MATRIX_AXIS_T,
  GST_CUDA_MATRIX_AXIS_Z,
  GST_CUDA_MATRIX_AXIS_CHANNEL, /* at most one */
} GstCudaMatrixAxisKind;

typedef struct {
  GstCudaMatrixAxisKind kind;
  gint64 size;
} GstCudaMatrixAxis;

/* The planes of a run are numbered in C order over its axes: the last varies fastest. Frames are
 * numbered in the same way, without the channel's axis. */
typedef struct {
  GstCudaMatrixShape shape; /* as stored */
  gint n_axes;
  GstCudaMatrixAxis axes[GST_CUDA_MATRIX_MAX_RANK];
  gint n_samples; /* channels that lie together in each cell of a plane, as in RGB; 0 is 1 */
  gint n_alpha;   /* how many of those, the last, need not equal the others; `channel` picks them */
} GstCudaMatrixPlanes;

/* What the file says about a run. A format fills it in after it has begun the run. */
typedef struct {
  gdouble interval; /* seconds from a frame to the next; 0 where it does not say */
  /* A value is scale * stored + offset, a float64 or with `scales_to_float32` a float32. An offset
   * that only moves integers to the other signedness, such as 32768, gives those integers. */
  gdouble scale, offset;
  gboolean scales_to_float32;
  GStrv channel_names; /* for messages; the reader frees it. May be NULL or too short */
  /* Stored values that are invalid: see the functions below. */
  GstCudaMatrixInvalid invalid;
  gint n_markers;
  CmValue markers[GST_CUDA_MATRIX_MAX_MARKERS];
  gboolean is_live; /* the format itself keeps half-written frames from its readers */
} GstCudaMatrixRunFacts;

/* What a recording keeps about one frame. */
typedef struct {
  gint64 number;                /* -1 for none */
  GstClockTime time;            /* GST_CLOCK_TIME_NONE for none */
  GstCudaMatrixInvalid invalid; /* at first all valid; the reader clears it */
} GstCudaMatrixStamp;

typedef struct {
  const gchar *name;
  /* From the first bytes: 4096 of a file, at least 6 of a pipe, fewer if there are no more. */
  gboolean (*recognises)(const guint8 *head, gsize size);
  /* For a signature that may lie beyond those bytes of a file. May be NULL. */
  gboolean (*recognises_file)(GstCudaMatrixInput *input);
  gboolean has_signature; /* so sure a one that it overrules the options for headerless bytes */
  gboolean reads_pipes;
  gboolean has_axes, has_datasets; /* whether `frame_axis` and `dataset` apply */
  gsize state_size;                /* of the reader's `state`, which begins as zeros */
  /* Begins the next run with a gst_cuda_matrix_begin_...() of this header, stack.h or array.h. At
   * the end of the file it begins none, and succeeds. NULL where the build lacks the format. */
  gboolean (*next)(GstCudaMatrixReader *reader, GError **error);
  /* Reads a plane of a run that is not an array: packed rows, in native byte order. */
  gboolean (*read)(GstCudaMatrixReader *reader, gint64 plane, gpointer data, GError **error);
  /* In place of `read`, for a plane that lies in chunks; else, and after any trouble, NULL. It may
   * add to the invalid cells as `read` does. May be NULL. */
  GstCudaMatrixChunks *(*locate)(GstCudaMatrixReader *reader, gint64 plane);
  /* Called for each frame that is found, before anything is allocated for it. Fills in what it
   * knows of `stamp`, or fails if the frame is missing. May be NULL. */
  gboolean (*find)(GstCudaMatrixReader *reader, gint64 plane, GstCudaMatrixStamp *stamp,
                   GError **error);
  void (*clear)(gpointer state); /* may be NULL */
} GstCudaMatrixFileFormat;

struct GstCudaMatrixReader {
  GstCudaMatrixInput input;
  GstCudaMatrixReadOptions options;
  const GstCudaMatrixFileFormat *format;
  gpointer state;
  gint64 n_runs;           /* begun so far in this file */
  GstCudaMatrixCrew *crew; /* NULL until there are chunks */

  /* The present run. */
  GstCudaMatrixShape shape; /* as stored */
  GstCudaMatrixPlanes planes;
  GstCudaMatrixRunFacts facts;
  gint64 first_frame, n_frames; /* in this file */
  GstCudaMatrixArray *array;

  /* The frame that was found. */
  gint64 found; /* within the run */
  GstCudaMatrixStamp stamp;
  guint8 *frame_mask;
  GstCudaMatrixInvalid invalid; /* once it is read */

  /* With the option `follow`. */
  gboolean is_unsettled; /* someone may have been writing the file when it was opened */
  gboolean is_last;      /* no file followed it then */
  gboolean may_come;     /* set with an error that says that the frame is not there */

  /* Among several files. */
  GstCudaMatrixSeries *series;
  GHashTable *members, *parts; /* identities of files: those that were opened, and those they use */
};

#define GST_CUDA_MATRIX_READER_FAIL(reader, error, ...)                                            \
  (gst_cuda_matrix_input_fail(&(reader)->input, error, __VA_ARGS__), FALSE)

/* The same where the file is sound and a property does not fit it. */
#define GST_CUDA_MATRIX_READER_REFUSE(reader, error, ...)                                          \
  (gst_cuda_matrix_input_refuse(&(reader)->input, error, __VA_ARGS__), FALSE)

/* Both fail on a shape that is empty or past the limits, unless there are no frames. The first is
 * for one unnamed axis, and no channels. */
gboolean gst_cuda_matrix_begin_run(GstCudaMatrixReader *reader, GstCudaMatrixShape shape,
                                   gint64 n_frames, GError **error);
gboolean gst_cuda_matrix_begin_planes(GstCudaMatrixReader *reader,
                                      const GstCudaMatrixPlanes *planes, GError **error);

/* Each says, of a run that has begun, that stored values are invalid: those outside the bounds,
 * which may be infinite; and those equal to a marker. A double is rounded to a float type, and
 * marks nothing where an integer type lacks it. Markers past the limit fail. */
void gst_cuda_matrix_limit_values(GstCudaMatrixReader *reader, gdouble least, gdouble greatest);
gboolean gst_cuda_matrix_add_marker(GstCudaMatrixReader *reader, gdouble marker, GError **error);
gboolean gst_cuda_matrix_add_exact_marker(GstCudaMatrixReader *reader, CmValue marker,
                                          GError **error);

/* A byte for each cell, in packed rows and at first 0, which the format sets where the cell is
 * invalid in the frame that it reads, from within `read`. NULL with an error. The reader owns it.
 */
guint8 *gst_cuda_matrix_frame_mask(GstCudaMatrixReader *reader, GError **error);

/* A time between frames, whose unit is named as files name it, or not at all for seconds. 0 where
 * it is no such time. */
gdouble gst_cuda_matrix_seconds_of(gdouble time, const gchar *unit);

/* Says, from within `next`, that the file takes frames from another, so that no sink replaces that
 * one, and a glob or a folder that has both gives them once. Fails where it has given them already.
 */
gboolean gst_cuda_matrix_add_part(GstCudaMatrixReader *reader, const gchar *path, GError **error);

/* For the frame that was found: no chunks yet, in a file that is open as `fd`. NULL where the
 * process may open no more files. */
GstCudaMatrixChunks *gst_cuda_matrix_begin_chunks(GstCudaMatrixReader *reader, gint fd,
                                                  const gchar *path, gsize stride);

/* Whether the offset only moves integers to the other signedness. */
gboolean gst_cuda_matrix_flips_sign(const GstCudaMatrixReader *reader);

/* The size of the channel's axis; 1 where there is none. */
gint64 gst_cuda_matrix_channel_planes(const GstCudaMatrixPlanes *planes);

/* The plane that holds a frame, at a place on the channel's axis. */
gint64 gst_cuda_matrix_plane_of(const GstCudaMatrixPlanes *planes, gint64 frame, gint64 channel);

/* Floats are signed. FALSE where there is no such type. */
gboolean gst_cuda_matrix_find_type(gboolean is_float, gboolean is_signed, gint64 size,
                                   CmType *type);

G_END_DECLS
