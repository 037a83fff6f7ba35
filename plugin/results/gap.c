#include "plugin/results/gap.h"

#include "plugin/results/declarations.h"

GstEvent *gst_cuda_matrix_gap_new(GstBuffer *frame, const GstSegment *segment) {
  if (segment->format != GST_FORMAT_TIME)
    return NULL;
  /* A gap must have a time, and a sink needs the gap to preroll even where frames have none. */
  GstClockTime time = GST_BUFFER_PTS_IS_VALID(frame) ? GST_BUFFER_PTS(frame) : segment->start;
  GstEvent *gap = gst_event_new_gap(time, GST_BUFFER_DURATION(frame));
  const GValue *declarations = gst_cuda_matrix_declarations_of(frame);
  if (declarations)
    gst_structure_set_value(gst_event_writable_structure(gap), CUDA_MATRIX_META_NAME, declarations);
  return gap;
}

const GValue *gst_cuda_matrix_gap_get_declarations(GstEvent *gap) {
  return gst_structure_get_value(gst_event_get_structure(gap), CUDA_MATRIX_META_NAME);
}
