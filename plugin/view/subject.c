#include "plugin/view/subject.h"

#include "caps/frame.h"
#include "plugin/results/reading.h"

GstBuffer *cm_structure_bytes(const GstStructure *structure, const gchar *field, gsize least) {
  const GValue *value = structure ? gst_structure_get_value(structure, field) : NULL;
  GstBuffer *bytes = value && GST_VALUE_HOLDS_BUFFER(value) ? gst_value_get_buffer(value) : NULL;
  return bytes && gst_buffer_get_size(bytes) >= least ? bytes : NULL;
}

gboolean cm_subject_is_declared_by(const CmSubject *subject, const GstStructure *declaration) {
  return gst_cuda_matrix_record_matches(declaration, "element", subject->style->element) &&
         gst_cuda_matrix_record_number(declaration, "width") == subject->width &&
         gst_cuda_matrix_record_number(declaration, "height") == subject->height;
}

gboolean cm_subject_is_measured_by(const CmSubject *subject, const GstStructure *record) {
  const gchar *element = gst_structure_get_string(record, "element");
  for (guint i = 0; element && i < gst_cuda_matrix_array_size(subject->declarations); i++) {
    const GstStructure *declaration = gst_cuda_matrix_array_structure(subject->declarations, i);
    if (gst_cuda_matrix_record_matches(declaration, "element", element))
      return cm_subject_is_declared_by(subject, declaration);
  }
  return FALSE;
}

static guint choose_component(const CmSubject *subject, const GstCudaMatrixFormat *format) {
  guint component = (guint)MAX(subject->style->component, 0);
  for (guint i = 0;
       subject->style->component < 0 && i < gst_cuda_matrix_array_size(subject->declarations);
       i++) {
    const GstStructure *declaration = gst_cuda_matrix_array_structure(subject->declarations, i);
    if (gst_cuda_matrix_record_matches(declaration, "element", subject->style->element))
      return gst_structure_get_uint(declaration, "component", &component) &&
                     component < format->n_components
                 ? component
                 : 0;
  }
  return component;
}

static gboolean measure(CmSubject *subject, const GstCudaMatrixFormat *format, GstBuffer *buffer,
                        GError **error) {
  GstCudaMatrixFrame frame;
  if (!gst_cuda_matrix_frame_locate(&frame, format, buffer, error) ||
      !gst_cuda_matrix_planes_of(format, subject->component, error))
    return FALSE;
  const GstVideoInfo *video = &format->video;
  GstCudaMatrixSubsampling shift = gst_cuda_matrix_subsampling_of(format, subject->component);
  subject->width = GST_VIDEO_SUB_SCALE(shift.x, frame.width);
  subject->height = GST_VIDEO_SUB_SCALE(shift.y, frame.height);
  subject->cell_aspect =
      (double)MAX(video->par_n, 1) / MAX(video->par_d, 1) * (1 << shift.x) / (1 << shift.y);
  return TRUE;
}

static void read_declaration(CmSubject *subject, const GstStructure *declaration) {
  subject->has_figures |=
      gst_cuda_matrix_record_matches(declaration, "element", subject->style->element);
  if (!cm_subject_is_declared_by(subject, declaration))
    return;
  if (!subject->declaration &&
      gst_cuda_matrix_record_number(declaration, "component") == subject->component)
    subject->declaration = declaration;
  subject->has_profiles |= gst_cuda_matrix_declares(declaration, "row_sums") ||
                           gst_cuda_matrix_declares(declaration, "row_means");
  subject->has_histogram |= gst_cuda_matrix_declares(declaration, "histogram");
}

static void read_record(CmSubject *subject, const GstStructure *record) {
  if (!gst_cuda_matrix_record_is_of(record, subject->style->element, subject->style->region))
    return;
  if (!subject->figures)
    subject->figures = record;
  if (!cm_subject_is_measured_by(subject, record))
    return;
  if (!subject->profiles &&
      (gst_structure_has_field(record, "row_sums") || gst_structure_has_field(record, "row_means")))
    subject->profiles = record;
  if (!subject->histogram && gst_structure_has_field(record, "histogram"))
    subject->histogram = record;
}

gboolean cm_subject_init(CmSubject *subject, const CmStyle *style,
                         const GstCudaMatrixFormat *format, GstBuffer *frame, gint64 count,
                         GError **error) {
  *subject = (CmSubject){
      .style = style,
      .declarations = gst_cuda_matrix_meta_get_declarations(frame),
      .records = gst_cuda_matrix_meta_get_records(frame),
      .type = format->type,
      .number = gst_cuda_matrix_source_number(frame, count),
      .time = GST_BUFFER_PTS(frame),
  };
  subject->component = choose_component(subject, format);
  if (!measure(subject, format, frame, error))
    return FALSE;
  for (guint i = 0; i < gst_cuda_matrix_array_size(subject->declarations); i++)
    read_declaration(subject, gst_cuda_matrix_array_structure(subject->declarations, i));
  for (guint i = 0; i < gst_cuda_matrix_array_size(subject->records); i++)
    read_record(subject, gst_cuda_matrix_array_structure(subject->records, i));
  if (subject->figures)
    gst_structure_get_int64(subject->figures, "frame", &subject->number);
  return TRUE;
}
