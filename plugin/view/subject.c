#include "plugin/view/subject.h"

#include "plugin/memory/unchanged.h"
#include "plugin/results/declarations.h"
#include "plugin/results/meta.h"

GstBuffer *gst_cuda_matrix_structure_bytes(const GstStructure *structure, const gchar *field,
                                           gsize least) {
  const GValue *value = gst_structure_get_value(structure, field);
  GstBuffer *bytes = value && GST_VALUE_HOLDS_BUFFER(value) ? gst_value_get_buffer(value) : NULL;
  return bytes && gst_buffer_get_size(bytes) >= least ? bytes : NULL;
}

gint gst_cuda_matrix_structure_int(const GstStructure *structure, const gchar *field) {
  gint value;
  return gst_structure_get_int(structure, field, &value) ? value : -1;
}

static void map_results(GstCudaMatrixSubject *subject) {
  guint count = cuda_matrix_table_count(subject->buffer);
  guint placed = gst_cuda_matrix_unchanged_since(subject->buffer, GST_CUDA_MATRIX_UNCHANGED_PLACES);
  guint valued = gst_cuda_matrix_unchanged_since(subject->buffer, GST_CUDA_MATRIX_UNCHANGED_VALUES);
  subject->results = g_new0(GstCudaMatrixResults, count);
  for (guint i = 0; i < count; i++) {
    GstCudaMatrixResults *results = &subject->results[subject->n_results];
    results->in_place = i >= placed;
    results->same_values = i >= valued;
    if (cuda_matrix_table_map(&results->table, subject->buffer, i) &&
        gst_cuda_matrix_declaration_is_of(results->table.declaration, subject->style->element))
      subject->n_results++;
    else
      cuda_matrix_table_unmap(&results->table);
  }
}

static GstCudaMatrixComponents components_measured(const GstCudaMatrixResults *results) {
  GstCudaMatrixComponents measured = {0};
  gst_structure_get_uint(results->table.declaration, "component", &measured.first);
  measured.count = (guint)MAX(cuda_matrix_table_column(&results->table, "component").count, 1);
  return measured;
}

/* Unless the style says, the one component of these very frames that was measured. */
static gint wanted_component(const GstCudaMatrixSubject *subject,
                             const GstCudaMatrixFormat *format) {
  for (guint i = 0; subject->style->component < 0 && i < subject->n_results; i++) {
    GstCudaMatrixComponents measured = components_measured(&subject->results[i]);
    const gchar *name = measured.first < format->n_components
                            ? gst_cuda_matrix_component_name(format, measured.first)
                            : NULL;
    CudaMatrixColumn names = cuda_matrix_table_column(&subject->results[i].table, "component");
    if (name && names.count > 0 && g_str_equal(name, names.text))
      return measured.count == 1 ? (gint)measured.first : GST_CUDA_MATRIX_COMPONENT_AUTO;
  }
  return subject->style->component;
}

static gboolean locate(GstCudaMatrixSubject *subject, const GstCudaMatrixFormat *format,
                       GError **error) {
  if (!gst_cuda_matrix_frame_locate(&subject->frame, format, subject->buffer, error) ||
      !gst_cuda_matrix_choose_components(format, wanted_component(subject, format),
                                         &subject->components, error))
    return FALSE;
  const GstVideoInfo *video = &format->video;
  GstCudaMatrixSubsampling shift =
      gst_cuda_matrix_subsampling_of(format, subject->components.first);
  subject->width = GST_VIDEO_SUB_SCALE(shift.x, subject->frame.width);
  subject->height = GST_VIDEO_SUB_SCALE(shift.y, subject->frame.height);
  subject->cell_aspect =
      (double)MAX(video->par_n, 1) / MAX(video->par_d, 1) * (1 << shift.x) / (1 << shift.y);
  return TRUE;
}

/* The first record of each colour, from the first table that has the field. */
static gboolean choose_plotted(GstCudaMatrixPlotted *plotted, const GstCudaMatrixSubject *subject,
                               const GstCudaMatrixResults *results, const gchar *field) {
  if (!cuda_matrix_table_column(&results->table, field).validity)
    return FALSE;
  guint wanted = plotted->count > 0
                     ? 0
                     : MIN(components_measured(results).count, G_N_ELEMENTS(plotted->records));
  for (GstCudaMatrixRecords each = gst_cuda_matrix_records_begin(results, subject->style->region);
       plotted->count < wanted && gst_cuda_matrix_records_next(&each);) {
    const gchar *component = cuda_matrix_column_get_string(&each.components, each.record.row);
    gboolean known = FALSE;
    for (guint i = 0; i < plotted->count; i++)
      known |=
          component == cuda_matrix_column_get_string(&each.components, plotted->records[i].row);
    if (!known)
      plotted->records[plotted->count++] = each.record;
  }
  return TRUE;
}

static void relate(GstCudaMatrixSubject *subject, GstCudaMatrixResults *results) {
  const GstStructure *declaration = results->table.declaration;
  GstCudaMatrixComponents drawn = subject->components, measured = components_measured(results);
  gboolean covers =
      measured.first <= drawn.first && drawn.first + drawn.count <= measured.first + measured.count;
  if (covers && drawn.count < measured.count)
    results->component = gst_cuda_matrix_component_name(subject->frame.format, drawn.first);
  gboolean is_radial = gst_cuda_matrix_results_are_radial(results);
  if (is_radial && !subject->radial)
    subject->radial = results;
  subject->has_margin_text |= !is_radial || results->table.n_rows > 1 || subject->style->field;
  results->in_place &= gst_cuda_matrix_structure_int(declaration, "width") == subject->width &&
                       gst_cuda_matrix_structure_int(declaration, "height") == subject->height;
  if (!results->in_place)
    return;
  if (covers && !subject->measuring)
    subject->measuring = results;
  subject->has_profiles |= choose_plotted(&subject->profiles, subject, results, "row_sums") ||
                           choose_plotted(&subject->profiles, subject, results, "row_means");
  subject->has_histogram |=
      results->same_values && choose_plotted(&subject->histograms, subject, results, "histogram");
}

gboolean gst_cuda_matrix_subject_init(GstCudaMatrixSubject *subject,
                                      const GstCudaMatrixStyle *style,
                                      const GstCudaMatrixFormat *format, GstBuffer *frame,
                                      gint64 count, GError **error) {
  *subject = (GstCudaMatrixSubject){.style = style, .buffer = frame};
  if (!gst_cuda_matrix_meta_get_frame_number(frame, &subject->number))
    subject->number = gst_cuda_matrix_source_number(frame, count);
  map_results(subject);
  if (!locate(subject, format, error))
    return FALSE;
  for (guint i = 0; i < subject->n_results; i++)
    relate(subject, &subject->results[i]);
  return TRUE;
}

void gst_cuda_matrix_subject_clear(GstCudaMatrixSubject *subject) {
  while (subject->n_results > 0)
    cuda_matrix_table_unmap(&subject->results[--subject->n_results].table);
  g_clear_pointer(&subject->results, g_free);
}
