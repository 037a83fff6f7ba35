/* A short stream through one state. The reference keeps every frame, and looks at each window anew.
 */
#include <inttypes.h>
#include <math.h>
#include <string.h>

#include "caps/ops/temporal.h"
#include "tests/kernels/inputs.h"

enum { MOST_FRAMES = 24, NARROW_FRAMES = 1 << 15 };

typedef struct {
  Frame frame;
  double low, high;
  bool masked;
} Input;

typedef struct {
  CmTemporalJob job;
  Size size;
  Input inputs[MOST_FRAMES];
  int length;
  /* Frames of zeros after the first. They would change no sum of integers, so the history alone
   * moves past them, to where those sums become wide. */
  int64_t blanks;
  Frame mask, to;
} Stream;

/* NaN where it is invalid. */
static long double value_at(const Stream *stream, int64_t time, int64_t x, int64_t y) {
  const Input *input = &stream->inputs[time];
  long double value = cell_number(&input->frame.view, x, y);
  bool masked = input->masked && cm_view_get(&stream->mask.view, x / 8, y).u >> x % 8 & 1;
  return !masked && isfinite(value) && value >= input->low && value <= input->high ? value : NAN;
}

typedef struct {
  long double value, tolerance;
} Wanted;

static Wanted compared(const Stream *stream, int64_t time, int64_t x, int64_t y) {
  long double now = value_at(stream, time, x, y);
  if (stream->job.operation == CM_TEMPORAL_DIFFERENCE)
    return (Wanted){now - value_at(stream, time - 1, x, y), 0};
  double background = NAN;
  for (int64_t t = 0; t < time; t++) {
    double value = (double)value_at(stream, t, x, y);
    if (!isnan(value))
      background =
          isnan(background) ? value : background + stream->job.alpha * (value - background);
  }
  return (Wanted){(double)now - background, 0};
}

/* In two passes, over the distances from one of the values. */
static long double squared_deviations(const Stream *stream, int64_t first, int64_t last, int64_t x,
                                      int64_t y, long double origin) {
  long double blanks = last > 0 ? stream->blanks : 0, sum = -origin * blanks, count = blanks,
              squares = 0;
  for (int64_t t = first; t <= last; t++) {
    long double distance = value_at(stream, t, x, y) - origin;
    sum += isnan(distance) ? 0 : distance;
    count += !isnan(distance);
  }
  for (int64_t t = first; t <= last; t++) {
    long double deviation = value_at(stream, t, x, y) - origin - sum / count;
    squares += isnan(deviation) ? 0 : deviation * deviation;
  }
  return squares + blanks * (origin + sum / count) * (origin + sum / count);
}

static Wanted combined(const Stream *stream, int64_t time, int64_t x, int64_t y) {
  const CmTemporalJob *job = &stream->job;
  int64_t first = job->window && time >= job->window ? time + 1 - job->window : 0;
  int64_t count = time > 0 ? stream->blanks : 0;
  long double sum = 0, size = 0, least = count > 0 ? 0 : NAN, greatest = NAN;
  CmInt128 whole = 0;
  for (int64_t t = first; t <= time; t++) {
    long double value = value_at(stream, t, x, y);
    if (isnan(value))
      continue;
    count++;
    least = fminl(least, value);
    greatest = fmaxl(greatest, value);
    if (cm_type_is_float(job->from.type)) {
      sum += value;
      size += fabsl(value);
    } else {
      sum = (long double)(whole += (CmInt128)value);
    }
  }
  if (job->operation == CM_TEMPORAL_MIN || job->operation == CM_TEMPORAL_MAX)
    return (Wanted){job->operation == CM_TEMPORAL_MIN ? least : greatest, 0};
  if (job->operation == CM_TEMPORAL_SUM || job->operation == CM_TEMPORAL_MEAN) {
    long double divisor = count == 0 ? NAN : job->operation == CM_TEMPORAL_MEAN ? count : 1;
    return (Wanted){sum / divisor, 0x1p-64L * count * size / divisor};
  }
  long double variance =
      count > job->ddof ? squared_deviations(stream, first, time, x, y, least) / (count - job->ddof)
                        : NAN;
  variance = job->operation == CM_TEMPORAL_STDDEV ? sqrtl(variance) : variance;
  return (Wanted){variance, 1e-14L * variance};
}

static long double converted(CmType type, long double value) {
  if (type == CM_FLOAT16)
    return cm_half_to_double(cm_half_from_double((double)value));
  if (cm_type_is_float(type))
    return type == CM_FLOAT32 ? (float)value : (double)value;
  return fminl(fmaxl(rintl(value), number_of(type, cm_type_least(type))),
               number_of(type, cm_type_greatest(type)));
}

static bool is_exact(const CmTemporalJob *job) {
  bool whole = !cm_type_is_float(job->from.type) && !cm_type_is_float(job->to.type);
  return whole && (job->operation == CM_TEMPORAL_DIFFERENCE ||
                   !cm_type_is_float(cm_temporal_result_type(job->operation, job->from.type)));
}

/* Between the conversions of the least and the greatest value that may be right. */
static bool is_right(const CmTemporalJob *job, Wanted wanted, long double got) {
  CmType type = job->to.type;
  if (isnan(wanted.value))
    return isnan(got);
  long double room = is_exact(job) ? 0 : wanted.tolerance + 0x1.1p-53L * fabsl(wanted.value);
  long double low = wanted.value - room, high = wanted.value + room;
  if (job->operation == CM_TEMPORAL_SUM && !cm_type_is_float(type)) {
    if (isnan(got))
      return converted(type, low) != rintl(low) || converted(type, high) != rintl(high);
    return got >= rintl(low) && got <= rintl(high);
  }
  return got >= converted(type, low) && got <= converted(type, high);
}

static void check_output(Trial *trial, const Stream *stream, const CmTemporalJob *job,
                         const Wanted *wanted, int64_t time) {
  uint8_t *bytes = (uint8_t *)download(trial, &stream->to, &job->to);
  CmView got = stream->to.view;
  int64_t offset = (uint8_t *)got.data - stream->to.bytes;
  got.data = bytes + offset;
  for (int64_t y = 0; y < got.height; y++) {
    for (int64_t x = 0; x < got.width; x++, wanted++) {
      bool reported = job->invalid && job->invalid[y * ((got.width + 7) / 8) + x / 8] >> x % 8 & 1;
      long double value = reported ? NAN : cell_number(&got, x, y);
      if (!is_right(job, *wanted, value)) {
        expect(trial, false,
               "cell %" PRId64 ",%" PRId64 " of frame %" PRId64 " is %.20Lg, not %.20Lg", x, y,
               time, value, wanted->value);
        return;
      }
      if (!isnan(value)) /* for the same bits on every level */
        expect_near(trial, "cell", x, (double)value, (double)value, 0);
    }
    int64_t row = offset + y * got.stride;
    memcpy(bytes + row, stream->to.bytes + row, got.width * got.step);
  }
  expect(trial, memcmp(bytes, stream->to.bytes, stream->to.size) == 0, "padding was written");
}

static void choose_inputs(Trial *trial, Stream *stream) {
  Size size = stream->size;
  Frame first = random_frame(trial, "from", random_type(trial), size, LAYOUT_ANY);
  stream->job.from = first.view;
  bool mixed = one_in(trial, 2), spoilt = one_in(trial, 2);
  /* One kind of values for all frames is drawn as for one tall frame. */
  CmView tall = first.view;
  tall.height *= stream->length;
  int64_t offset = (uint8_t *)first.view.data - first.bytes, apart = size.height * tall.stride;
  Frame all = random_bytes(trial, tall, offset, first.size + (stream->length - 1) * apart);
  fill_frame(trial, &all, 200);
  for (int i = 0; i < stream->length; i++) {
    Input *input = &stream->inputs[i];
    *input = (Input){{all.bytes + i * apart, first.size, first.view}, -INFINITY, INFINITY, false};
    input->frame.view.data = input->frame.bytes + offset;
    if (mixed && one_in(trial, 4))
      fill_frame(trial, &input->frame, 200);
    if (spoilt)
      random_bounds(trial, "valid", &input->frame.view, &input->low, &input->high);
    input->masked = spoilt && one_in(trial, 3);
  }
  stream->mask = random_frame(trial, "mask", CM_UINT8, (Size){(size.width + 7) / 8, size.height},
                              LAYOUT_PACKED);
}

static void choose_stream(Trial *trial, Stream *stream) {
  CmTemporalJob *job = &stream->job;
  job->operation = (CmTemporalOperation)random_below(trial, CM_TEMPORAL_BACKGROUND + 1);
  job->ddof = (int)random_below(trial, 3);
  job->alpha = one_in(trial, 4) ? (double)random_below(trial, 2) : random_unit(trial);
  bool compares = cm_temporal_compares(job->operation), large = trial->cells > 10000;
  trial->cells /= 8;
  stream->size = random_size(trial);
  stream->length = 2 + (int)random_below(trial, large ? 3 : MOST_FRAMES - 1);
  if (!compares && one_in(trial, 2))
    job->window = 1 + random_below(trial, 9);
  choose_inputs(trial, stream);
  bool adds = !compares && job->operation != CM_TEMPORAL_MIN && job->operation != CM_TEMPORAL_MAX;
  if (adds && !job->window && job->from.type <= CM_INT16 && one_in(trial, 2))
    stream->blanks = NARROW_FRAMES - 1 - random_below(trial, stream->length);
  describe(trial, " operation=%d window=%" PRId64 " frames=%d blanks=%" PRId64 " ddof=%d alpha=%g",
           job->operation, job->window, stream->length, stream->blanks, job->ddof, job->alpha);
  CmType type = one_in(trial, 2) ? cm_temporal_result_type(job->operation, job->from.type)
                                 : (CmType)random_below(trial, CM_TYPE_COUNT);
  stream->to = random_frame(trial, "to", type, stream->size, LAYOUT_PADDED);
  stream->to.view.swapped = type == CM_UINT16 && one_in(trial, 4);
}

static Wanted *wanted_after(const Stream *stream, int64_t time) {
  Size size = stream->size;
  Wanted *wanted = borrow(size.width * size.height, sizeof *wanted);
  for (int64_t i = 0; i < size.width * size.height; i++)
    wanted[i] = (cm_temporal_compares(stream->job.operation) ? compared : combined)(
        stream, time, i % size.width, i / size.width);
  return wanted;
}

/* Where `wanted` has nothing for a frame, the job only gathers it. Its last is for a job without.
 */
static void run_stream(Trial *trial, const Stream *stream, const Frame *state, const Frame *inputs,
                       Wanted *const *wanted) {
  CmView to = upload(trial, &stream->to), mask = upload(trial, &stream->mask);
  CmView from = upload(trial, inputs);
  CmTemporalJob job = stream->job;
  job.state = upload(trial, state).data;
  for (int64_t time = 0; time < stream->length + (wanted[stream->length] != NULL); time++) {
    bool comes = time < stream->length;
    const Input *input = &stream->inputs[comes ? time : 0];
    job.from.data = comes ? (uint8_t *)from.data + (input->frame.bytes - inputs->bytes) : NULL;
    job.valid = cm_range_new(job.from.type, input->low, input->high);
    job.mask = comes && input->masked ? mask : (CmView){0};
    job.to = wanted[time] ? to : (CmView){0};
    if (!(wanted[time] ? launch : launch_ahead)(trial, &job))
      return;
    job.history = cm_temporal_history_after(&job);
    if (wanted[time])
      check_output(trial, stream, &job, wanted[time], time);
    if (time == 0) {
      job.history.frames += stream->blanks;
      job.history.unchecked += job.history.unchecked * stream->blanks;
    }
  }
}

void check_temporal(Trial *trial) {
  Stream stream = {0};
  choose_stream(trial, &stream);
  const CmTemporalJob *job = &stream.job;
  bool compares = cm_temporal_compares(job->operation);
  Wanted **wanted = borrow(stream.length + 1, sizeof(Wanted *));
  for (int64_t time = compares; time < stream.length; time++) {
    if (time == stream.length - 1 || one_in(trial, 2))
      wanted[time] = wanted_after(&stream, time);
  }
  if (!compares && !job->window)
    wanted[stream.length] = wanted[stream.length - 1];
  size_t size = (size_t)cm_temporal_state_size(job);
  Frame state = random_bytes(trial, cm_view_packed(NULL, CM_UINT8, (int64_t)size, 1), 0, size);
  Frame inputs = stream.inputs[0].frame;
  inputs.size += (size_t)(stream.inputs[stream.length - 1].frame.bytes - inputs.bytes);
  while (next_target(trial))
    run_stream(trial, &stream, &state, &inputs, wanted);
}
