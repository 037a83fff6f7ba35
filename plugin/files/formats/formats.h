/* The table of the formats that are read. foreign.h has those that are refused. */
#pragma once

#include "plugin/files/format.h"

G_BEGIN_DECLS

/* The format of the reader's input, by its options and first bytes. The error of a file that is
 * not read says what it is and how to convert it. */
const GstCudaMatrixFileFormat *gst_cuda_matrix_format_recognise(GstCudaMatrixReader *reader,
                                                                GError **error);

/* The format that a file's extension stands for, in any case; NULL unless it is one that is read.
 */
const GstCudaMatrixFileFormat *gst_cuda_matrix_format_of_extension(const gchar *path);

/* The name of that format, such as "FITS", also of one that is known and not read; else NULL. */
const gchar *gst_cuda_matrix_format_name_of_extension(const gchar *path);

G_END_DECLS
