/* MRC2014 and CCP4 maps: a frame for each section, in the order of the file, as mrcfile has them.
 */
#include <string.h>

#include "plugin/files/array.h"
#include "plugin/files/formats/foreign.h"

/* The header's words of four bytes, and the places of two of its texts. */
enum { NX, NY, NZ, MODE, MZ = 9, SPACE_GROUP = 22, EXTENDED_SIZE, IMOD_STAMP = 38, IMOD_FLAGS };
enum { MAP_AT = 208, MACHINE_STAMP_AT = 212, HEADER_SIZE = 1024 };
enum { IMOD = 1146047817, IMOD_SIGNED_BYTES = 1, RGB_MODE = 16, GREATEST_MODE = 101 };
enum { FIRST_VOLUME_STACK = 401, LAST_VOLUME_STACK = 630 };

/* Only one byte order gives a known mode; for mode 0, the stamp or the smaller width tells. */
static gboolean is_big_endian(const guint8 *header) {
  if (GST_READ_UINT32_LE(header + 4 * MODE) != 0)
    return GST_READ_UINT32_BE(header + 4 * MODE) <= GREATEST_MODE;
  if (header[MACHINE_STAMP_AT] == 0x11 || header[MACHINE_STAMP_AT] == 0x44)
    return header[MACHINE_STAMP_AT] == 0x11;
  return GST_READ_UINT32_BE(header) < GST_READ_UINT32_LE(header);
}

static gint32 word(const guint8 *header, gsize index) {
  const guint8 *bytes = header + 4 * index;
  return (gint32)(is_big_endian(header) ? GST_READ_UINT32_BE(bytes) : GST_READ_UINT32_LE(bytes));
}

static gboolean is_plausible(const guint8 *head, gsize size) {
  return size >= MACHINE_STAMP_AT + 4 && (guint32)word(head, MODE) <= GREATEST_MODE;
}

static gboolean recognises(const guint8 *head, gsize size) {
  return is_plausible(head, size) && memcmp(head + MAP_AT, "MAP", 3) == 0;
}

/* Files from before 2000, and those of some microscopes, lack the signature. */
static gboolean recognises_file(GstCudaMatrixInput *input) {
  gsize size;
  if (!gst_cuda_matrix_has_extension(input->path, "mrc mrcs st ali rec map ccp4"))
    return FALSE;
  const guint8 *head = gst_cuda_matrix_input_peek(input, 0, HEADER_SIZE, &size, NULL);
  return head && is_plausible(head, size);
}

static gboolean find_type(const guint8 *header, CmType *type) {
  static const struct {
    gint32 mode;
    CmType type;
  } modes[] = {{0, CM_INT8},   {1, CM_INT16},    {2, CM_FLOAT32},
               {6, CM_UINT16}, {12, CM_FLOAT16}, {RGB_MODE, CM_UINT8}};
  for (gsize i = 0; i < G_N_ELEMENTS(modes); i++) {
    if (modes[i].mode != word(header, MODE))
      continue;
    gboolean says_unsigned =
        word(header, IMOD_STAMP) == IMOD && !(word(header, IMOD_FLAGS) & IMOD_SIGNED_BYTES);
    *type = modes[i].type == CM_INT8 && says_unsigned ? CM_UINT8 : modes[i].type;
    return TRUE;
  }
  return FALSE;
}

static void add_axis(GstCudaMatrixArrayLayout *layout, GstCudaMatrixAxisKind kind, gint64 size) {
  layout->kinds[layout->rank] = kind;
  layout->sizes[layout->rank++] = size;
}

static gboolean next(GstCudaMatrixReader *reader, GError **error) {
  guint8 header[HEADER_SIZE];
  if (reader->n_runs > 0)
    return TRUE;
  if (!gst_cuda_matrix_input_read(&reader->input, 0, header, sizeof header, error))
    return FALSE;
  GstCudaMatrixArrayLayout layout = {.offset = (gint64)HEADER_SIZE + word(header, EXTENDED_SIZE),
                                     .big_endian = is_big_endian(header),
                                     .is_frames = TRUE};
  if (!find_type(header, &layout.type))
    return GST_CUDA_MATRIX_READER_FAIL(
        reader, error,
        "MRC mode %d (complex, or packed in 4 bits) is not supported; convert it "
        "with IMOD's newstack or clip",
        word(header, MODE));
  gint64 n_sections = word(header, NZ), depth = word(header, MZ), end;
  if (word(header, NX) < 0 || word(header, NY) < 0 || n_sections < 0 || layout.offset < HEADER_SIZE)
    return GST_CUDA_MATRIX_READER_FAIL(reader, error, "its MRC header has a negative size");
  gint32 group = word(header, SPACE_GROUP);
  if (group >= FIRST_VOLUME_STACK && group <= LAST_VOLUME_STACK && depth > 0 &&
      n_sections % depth == 0) {
    add_axis(&layout, GST_CUDA_MATRIX_AXIS_UNNAMED, n_sections / depth);
    add_axis(&layout, GST_CUDA_MATRIX_AXIS_Z, depth);
  } else {
    add_axis(&layout, GST_CUDA_MATRIX_AXIS_UNNAMED, n_sections);
  }
  add_axis(&layout, GST_CUDA_MATRIX_AXIS_UNNAMED, word(header, NY));
  add_axis(&layout, GST_CUDA_MATRIX_AXIS_UNNAMED, word(header, NX));
  if (word(header, MODE) == RGB_MODE)
    add_axis(&layout, GST_CUDA_MATRIX_AXIS_CHANNEL, 3);
  return gst_cuda_matrix_begin_array(reader, &layout, &end, error);
}

const GstCudaMatrixFileFormat gst_cuda_matrix_mrc_format = {
    .name = "MRC",
    .recognises = recognises,
    .recognises_file = recognises_file,
    .has_signature = TRUE,
    .has_axes = TRUE,
    .next = next,
};
