#include "plugin/files/formats/tiff/gdal.h"

#include <float.h>
#include <math.h>
#include <string.h>

#include "plugin/files/formats/keys.h"
#include "plugin/files/formats/tiff/xml.h"

typedef struct {
  GstCudaMatrixReader *reader;
  gdouble *target; /* of the present item's text */
} Items;

static void on_begin(gpointer user, const gchar *name, GHashTable *attributes) {
  Items *items = user;
  GstCudaMatrixRunFacts *facts = &items->reader->facts;
  const gchar *role = gst_cuda_matrix_keys_text(attributes, "role");
  items->target = NULL;
  if (gst_cuda_matrix_keys_number(attributes, "sample") != items->reader->options.channel)
    return;
  if (g_str_equal(role, "scale") || g_str_equal(role, "offset"))
    items->target = *role == 's' ? &facts->scale : &facts->offset;
}

static void on_text(gpointer user, const gchar *name, const gchar *text) {
  const Items *items = user;
  if (items->target)
    *items->target = g_ascii_strtod(text, NULL);
}

static gboolean add_no_data(GstCudaMatrixReader *reader, const gchar *text, GError **error) {
  CmType type = reader->shape.type;
  CmValue exact;
  gchar *end;
  gdouble value = g_ascii_strtod(text, &end);
  if (end == text)
    return TRUE;
  if ((type == CM_INT64 &&
       g_ascii_string_to_signed(text, 10, G_MININT64, G_MAXINT64, &exact.i, NULL)) ||
      (type == CM_UINT64 && g_ascii_string_to_unsigned(text, 10, 0, G_MAXUINT64, &exact.u, NULL)))
    return gst_cuda_matrix_add_exact_marker(reader, exact, error);
  /* Some programs print the least float32 with too few digits. */
  if (type == CM_FLOAT32 && fabs(fabs(value) / FLT_MAX - 1) < 1e-5 &&
      !gst_cuda_matrix_add_marker(reader, copysign(FLT_MAX, value), error))
    return FALSE;
  return gst_cuda_matrix_add_marker(reader, value, error);
}

gboolean gst_cuda_matrix_gdal_state_facts(GstCudaMatrixReader *reader,
                                          const GstCudaMatrixTiff *file, GError **error) {
  static const GstCudaMatrixXmlHandler handler = {on_begin, on_text};
  g_autofree gchar *no_data = gst_cuda_matrix_tiff_text(file, GST_CUDA_MATRIX_GDAL_NODATA);
  g_autofree gchar *xml = gst_cuda_matrix_tiff_text(file, GST_CUDA_MATRIX_GDAL_METADATA);
  Items items = {reader, NULL};
  return (!no_data || add_no_data(reader, g_strstrip(no_data), error)) &&
         (!xml || !strstr(xml, "role=") ||
          gst_cuda_matrix_xml_parse(file->input, xml, &handler, &items, error));
}
