#include "plugin/files/stack.h"

enum { TILE = 32, MOST_SAMPLES = 1024 };

/* Some of an array's axes, in order. */
typedef struct {
  gint count;
  gint axes[GST_CUDA_MATRIX_MAX_RANK];
} Axes;

static gint take(Axes *list, gint place) {
  gint axis = list->axes[place];
  for (list->count--; place < list->count; place++)
    list->axes[place] = list->axes[place + 1];
  return axis;
}

static gint take_last(Axes *list) {
  return list->count > 0 ? take(list, list->count - 1) : -1;
}

/* Beyond three axes, those of size 1 do not count: first the last ones, then from the first on. */
static Axes axes_that_count(const GstCudaMatrixDimensions *array, gint channel) {
  Axes list = {0};
  for (gint axis = 0; axis < array->rank; axis++) {
    if (axis != channel)
      list.axes[list.count++] = axis;
  }
  while (list.count > 3 && array->sizes[list.axes[list.count - 1]] == 1)
    list.count--;
  for (gint place = array->rows_first ? 2 : 0; list.count > 3 && place < list.count;) {
    if (array->sizes[list.axes[place]] == 1)
      take(&list, place);
    else
      place++;
  }
  return list;
}

static gint named_channel(const GstCudaMatrixDimensions *array) {
  for (gint axis = 0; array->rank > 2 && axis < array->rank; axis++) {
    if (array->kinds[axis] == GST_CUDA_MATRIX_AXIS_CHANNEL)
      return axis;
  }
  return -1;
}

static gboolean has_frame_axis(const GstCudaMatrixReadOptions *options) {
  return options->has_frame_axis || options->frame_axis != 0;
}

/* Nothing in such an array says whether it is a colour picture or a stack of narrow frames. */
static gboolean find_colours(GstCudaMatrixReader *reader, const GstCudaMatrixDimensions *array,
                             gint *channel, GError **error) {
  gint last = array->rank - 1;
  if (array->is_frames || array->rank < 3 || array->sizes[0] == 0 ||
      (has_frame_axis(&reader->options) && array->rank == 3))
    return TRUE;
  gint64 size = array->sizes[last];
  if (reader->options.has_channel && size <= 4)
    *channel = last;
  else if ((size == 3 || size == 4) && cm_type_size(array->type) <= 2 &&
           !has_frame_axis(&reader->options))
    return GST_CUDA_MATRIX_READER_REFUSE(
        reader, error,
        "its %s array ends in an axis of %d, as a colour picture does: pick one of %s with "
        "channel, or set frame-axis=%d if it is a stack of frames",
        cm_type_name(array->type), (gint)size,
        size == 3 ? "0 (red), 1 (green), 2 (blue)" : "0 (red), 1 (green), 2 (blue), 3 (alpha)",
        array->rows_first && array->rank == 3 ? 2 : 0);
  return TRUE;
}

/* Takes the rows and the columns from the list, and leaves the axes that count frames. */
static gboolean take_frame(GstCudaMatrixReader *reader, const GstCudaMatrixDimensions *array,
                           Axes *list, GstCudaMatrixStack *stack, GError **error) {
  gint frames = (gint)reader->options.frame_axis;
  if (list->count > 3 && frames != 0)
    return GST_CUDA_MATRIX_READER_REFUSE(
        reader, error, "frame-axis=%d is for an array of 3 axes, and this one has %d", frames,
        array->rank);
  if (list->count == 3 && has_frame_axis(&reader->options)) {
    stack->columns = take(list, frames == 2 ? 1 : 2);
    stack->rows = take(list, frames == 0 ? 1 : 0);
  } else if (list->count >= 3 && array->rows_first) {
    stack->rows = take(list, 0);
    stack->columns = take(list, 0);
  } else {
    stack->columns = take_last(list);
    stack->rows = take_last(list);
  }
  return TRUE;
}

static gint64 size_of(const GstCudaMatrixDimensions *array, gint axis) {
  return axis < 0 ? 1 : array->sizes[axis];
}

gboolean gst_cuda_matrix_begin_stack(GstCudaMatrixReader *reader,
                                     const GstCudaMatrixDimensions *dimensions,
                                     GstCudaMatrixStack *stack, GError **error) {
  gboolean all_are_frames = has_frame_axis(&reader->options) && !reader->options.has_channel;
  gint channel = all_are_frames ? -1 : named_channel(dimensions);
  if (channel < 0 && !find_colours(reader, dimensions, &channel, error))
    return FALSE;
  Axes list = axes_that_count(dimensions, channel);
  if (!take_frame(reader, dimensions, &list, stack, error))
    return FALSE;
  gboolean interleaved = channel >= 0 && channel == dimensions->rank - 1 &&
                         !dimensions->fortran_order && dimensions->sizes[channel] >= 1 &&
                         dimensions->sizes[channel] <= MOST_SAMPLES;
  stack->samples = interleaved ? channel : -1;
  GstCudaMatrixPlanes planes = {.shape = {dimensions->type, size_of(dimensions, stack->columns),
                                          size_of(dimensions, stack->rows)},
                                .n_samples = (gint)size_of(dimensions, stack->samples)};
  for (gint axis = 0; axis < dimensions->rank; axis++) {
    if (axis == stack->rows || axis == stack->columns || axis == stack->samples)
      continue;
    GstCudaMatrixAxisKind kind = dimensions->kinds[axis];
    if (axis == channel || kind == GST_CUDA_MATRIX_AXIS_CHANNEL)
      kind = axis == channel ? GST_CUDA_MATRIX_AXIS_CHANNEL : GST_CUDA_MATRIX_AXIS_UNNAMED;
    stack->axes[planes.n_axes] = axis;
    planes.axes[planes.n_axes++] = (GstCudaMatrixAxis){kind, dimensions->sizes[axis]};
  }
  return gst_cuda_matrix_begin_planes(reader, &planes, error);
}

void gst_cuda_matrix_stack_box(const GstCudaMatrixReader *reader,
                               const GstCudaMatrixDimensions *dimensions,
                               const GstCudaMatrixStack *stack, gint64 plane, gint64 *starts,
                               gint64 *counts) {
  for (gint axis = 0; axis < dimensions->rank; axis++) {
    starts[axis] = 0;
    counts[axis] = dimensions->sizes[axis];
  }
  for (gint i = reader->planes.n_axes; i-- > 0; plane /= reader->planes.axes[i].size) {
    starts[stack->axes[i]] = plane % reader->planes.axes[i].size;
    counts[stack->axes[i]] = 1;
  }
}

void gst_cuda_matrix_columns_to_rows(const GstCudaMatrixShape *shape, gconstpointer columns,
                                     gpointer rows) {
  gint64 width = shape->width, height = shape->height, size = cm_type_size(shape->type);
  for (gint64 x = 0; x < width; x += TILE) {
    for (gint64 y = 0; y < height; y++)
      gst_cuda_matrix_gather((guint8 *)rows + (y * width + x) * size,
                             (const guint8 *)columns + (x * height + y) * size,
                             MIN(TILE, width - x), height * size, size);
  }
}
