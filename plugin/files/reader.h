/* Frames from a file of any format, or from a run of files, one at a time. A reader belongs to one
 * thread at a time. */
#pragma once

#include "plugin/files/format.h"

G_BEGIN_DECLS

/* Opens the first file and reads nothing yet. `location` is a file, a pipe, a folder or a glob, and
 * may end in "::DATASET". `options` may be NULL; for `cancel_fd` see input.h. */
GstCudaMatrixReader *gst_cuda_matrix_reader_new(const gchar *location,
                                                const GstCudaMatrixReadOptions *options,
                                                gint cancel_fd, GError **error);
void gst_cuda_matrix_reader_free(GstCudaMatrixReader *reader);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(GstCudaMatrixReader, gst_cuda_matrix_reader_free)

/* The present file. The pointer lasts as long as the reader. */
GstCudaMatrixInput *gst_cuda_matrix_reader_input(GstCudaMatrixReader *reader);

/* Finds a frame and gives its shape, which may differ from frame to frame. Returns GST_FLOW_OK,
 * GST_FLOW_EOS past the last frame, or GST_FLOW_ERROR; with the option `follow` it waits instead of
 * ending. Nothing of a frame's size is allocated yet, and a shape is given only where the file is
 * large enough to hold it, so the caller may allocate it. */
GstFlowReturn gst_cuda_matrix_reader_find(GstCudaMatrixReader *reader, gint64 frame,
                                          GstCudaMatrixShape *shape, GError **error);

/* Reads the frame just found, once: packed rows in native byte order. `data` is aligned. */
gboolean gst_cuda_matrix_reader_read(GstCudaMatrixReader *reader, gpointer data, GError **error);

/* Instead, where its stored cells are nothing but chunks: those, to be freed before the reader is.
 * values.h makes values of them. Else NULL. */
GstCudaMatrixChunks *gst_cuda_matrix_reader_locate(GstCudaMatrixReader *reader);

/* The invalid cells of the frame just read, until the next call. In a float frame they are NaN. */
const GstCudaMatrixInvalid *gst_cuda_matrix_reader_invalid(const GstCudaMatrixReader *reader);

/* Of the frame just found: the number and time that the file stores for it, and the seconds from
 * one frame to the next, or 0. */
const GstCudaMatrixStamp *gst_cuda_matrix_reader_stamp(const GstCudaMatrixReader *reader);
gdouble gst_cuda_matrix_reader_interval(const GstCudaMatrixReader *reader);

/* The path of its file in a folder or a glob; else NULL. */
const gchar *gst_cuda_matrix_reader_member(const GstCudaMatrixReader *reader);

typedef struct {
  gchar name[16]; /* "t", "z" or "axis_0" */
  gint64 index;
} GstCudaMatrixPlace;

/* Its place on each leading axis, where the file has several. Returns how many there are. */
gint gst_cuda_matrix_reader_places(const GstCudaMatrixReader *reader,
                                   GstCudaMatrixPlace places[GST_CUDA_MATRIX_MAX_RANK]);

/* Walks the files, not a pipe, and counts the frames that their headers promise before any damage.
 */
gint64 gst_cuda_matrix_reader_count(GstCudaMatrixReader *reader);

/* For reading a run of single frames on threads. The first says how many files there are from that
 * of the frame just found on, or 0 where the run does not look like one. The second, on any thread,
 * opens one of them alone. The third, on that reader, says whether its frame was all. The last
 * moves the run past so many files of which that was true. */
guint gst_cuda_matrix_reader_files_ahead(const GstCudaMatrixReader *reader);
GstCudaMatrixReader *gst_cuda_matrix_reader_new_ahead(const GstCudaMatrixReader *run,
                                                      guint distance);
gboolean gst_cuda_matrix_reader_is_single(GstCudaMatrixReader *reader);
void gst_cuda_matrix_reader_pass_files(GstCudaMatrixReader *reader, guint count);

G_END_DECLS
