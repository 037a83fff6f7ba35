#include <math.h>

#include "cpu/radial_plan.h"
#include "tests/kernels/inputs.h"

/* Shares are rounded to 2^-31, so a bin's error grows with all that touches it. */
typedef struct {
  long double signal, count, norm, magnitudes, cells;
} Expected;

typedef struct {
  double low, high;
} Span;

static double position_at(const CmRadialRequest *request, double x, double y) {
  const CmGeometry *geometry = &request->geometry;
  CmVector p = cm_geometry_point(geometry, x, y);
  double aside = sqrt(p.x * p.x + p.y * p.y), angle = atan2(aside, p.z);
  return request->bins.unit == CM_UNIT_CELLS ? aside / geometry->cell_width
         : request->bins.unit == CM_UNIT_Q   ? 4e-9 * M_PI * sin(angle / 2) / geometry->wavelength
                                             : angle * 180 / M_PI;
}

static double azimuth_at(const CmRadialRequest *request, double x, double y) {
  CmVector p = cm_geometry_point(&request->geometry, x, y);
  return atan2(p.y, p.x) / (2 * M_PI);
}

static double correction_at(const CmGeometry *geometry, double x, double y) {
  CmVector p = cm_geometry_point(geometry, x, y);
  double aside = hypot(p.x, p.y), angle = atan2(aside, p.z), chi = atan2(p.y, p.x);
  double solid_angle = pow(geometry->distance / hypot(aside, p.z), 3);
  double polarization =
      (1 + pow(cos(angle), 2) - geometry->polarization * cos(2 * chi) * pow(sin(angle), 2)) / 2;
  return (geometry->corrects_solid_angle ? solid_angle : 1) *
         (geometry->corrects_polarization ? polarization : 1);
}

static double overlap(Span span, double from, double to) {
  if (span.low == span.high)
    return 1;
  return fmax(fmin(span.high, to) - fmax(span.low, from), 0) / (span.high - span.low);
}

/* In bins, and in sectors. */
static void spans_of(const CmRadialRequest *request, const CmRadialBins *bins, double x, double y,
                     Span *radial, Span *around) {
  double position = position_at(request, x, y), reach = 0, turn = 0;
  double azimuth = bins->sectors > 1 ? azimuth_at(request, x, y) : 0;
  for (int corner = 0; bins->split && corner < 4; corner++) {
    double corner_x = x + (corner & 1) - 0.5, corner_y = y + (corner >> 1) - 0.5;
    reach = fmax(reach, fabs(position_at(request, corner_x, corner_y) - position));
    if (bins->sectors > 1)
      turn = fmax(turn, fabs(remainder(azimuth_at(request, corner_x, corner_y) - azimuth, 1)));
  }
  double per_unit = bins->bins / (bins->max - bins->min);
  *radial =
      (Span){(position - reach - bins->min) * per_unit, (position + reach - bins->min) * per_unit};
  *around = (Span){(azimuth - turn) * bins->sectors, (azimuth + turn) * bins->sectors};
  /* The nearest and the farthest cell are inside the ends that they have set. */
  if (!bins->split && isinf(request->bins.min) && radial->low > -1e-9)
    radial->low = radial->high = fmax(radial->low, 0);
  if (!bins->split && isinf(request->bins.max) && radial->low < bins->bins + 1e-9)
    radial->low = radial->high = fmin(radial->low, bins->bins - 0.5);
}

static void add_cell(const CmRadialRequest *request, const CmRadialBins *bins, double x, double y,
                     long double value, Expected *expected) {
  Span radial, around;
  spans_of(request, bins, x, y, &radial, &around);
  double correction = correction_at(&request->geometry, x, y);
  for (int sector = (int)floor(around.low); sector <= around.high; sector++) {
    for (int bin = (int)fmax(radial.low, 0); bin <= radial.high && bin < bins->bins; bin++) {
      Expected *sums = &expected[(sector + bins->sectors) % bins->sectors * bins->bins + bin];
      double from = bin == 0 ? -INFINITY : (double)bin;
      double to = bin == bins->bins - 1 ? INFINITY : (double)bin + 1;
      double share = overlap(radial, from, to) * overlap(around, sector, sector + 1);
      sums->signal += share * value;
      sums->count += share;
      sums->norm += share * correction;
      sums->magnitudes += fabsl(value);
      sums->cells++;
    }
  }
}

static CmGeometry random_detector(Trial *trial, Size size) {
  double extent = 1e-4 * (double)(size.width + size.height), tilt = one_in(trial, 4) ? 6 : 0.2;
  CmPoni poni = {.pixel1 = 1e-4, .pixel2 = one_in(trial, 2) ? 1e-4 : 1.5e-4, .wavelength = 1e-10};
  poni.distance = extent * (0.2 + 3 * random_unit(trial));
  poni.poni1 = poni.pixel1 * (double)size.height * random_unit(trial);
  poni.poni2 = poni.pixel2 * (double)size.width * random_unit(trial);
  poni.rot1 = tilt * (random_unit(trial) - 0.5);
  poni.rot2 = 0.2 * (random_unit(trial) - 0.5);
  poni.rot3 = tilt * (random_unit(trial) - 0.5);
  poni.orientation = 1 + (int)random_below(trial, 4);
  CmGeometry geometry = cm_geometry_of_poni(&poni, size.width, size.height);
  geometry.corrects_solid_angle = !one_in(trial, 4);
  geometry.corrects_polarization = one_in(trial, 2);
  geometry.polarization = 2 * random_unit(trial) - 1;
  return geometry;
}

static CmRadialRequest random_request(Trial *trial, Size size) {
  static const int32_t bins[] = {1, 2, 7, 50, 100, 333, 1000}, sectors[] = {1, 1, 1, 1, 2, 5, 36};
  CmRadialRequest request = {.width = size.width, .height = size.height};
  request.bins = (CmRadialBins){.min = -INFINITY, .max = INFINITY};
  request.bins.bins = RANDOM_OF(trial, bins);
  request.bins.sectors = RANDOM_OF(trial, sectors);
  request.bins.split = one_in(trial, 2);
  if (one_in(trial, 3)) {
    double x = (1.5 * random_unit(trial) - 0.25) * (double)size.width;
    request.geometry = cm_geometry_about(x, random_unit(trial) * (double)size.height);
  } else {
    request.geometry = random_detector(trial, size);
    request.bins.unit = one_in(trial, 2) ? CM_UNIT_Q : CM_UNIT_TWO_THETA;
  }
  if (one_in(trial, 3)) {
    double corner = position_at(&request, 0, 0);
    request.bins.min = corner * random_unit(trial);
    request.bins.max = request.bins.min + corner * (0.3 + random_unit(trial));
  }
  describe(trial, " unit=%d bins=%d sectors=%d split=%d range=%g..%g", request.bins.unit,
           request.bins.bins, request.bins.sectors, request.bins.split, request.bins.min,
           request.bins.max);
  return request;
}

static void check_sums(Trial *trial, const CmRadialJob *job, const Expected *expected) {
  long double precision = job->plan.bins.split ? 1e-9L : 1e-12L;
  for (int64_t bin = 0; bin < cm_radial_all_bins(&job->plan.bins); bin++) {
    const CmRadialSums *got = &job->sums[bin];
    const Expected *wanted = &expected[bin];
    expect_near(trial, "count", bin, got->count, wanted->count,
                job->plan.bins.split ? precision * wanted->cells : 0);
    expect_near(trial, "signal", bin, got->signal, wanted->signal, precision * wanted->magnitudes);
    expect_near(trial, "norm", bin, got->norm, wanted->norm, precision * wanted->cells);
  }
}

static void check_plan(Trial *trial, CmRadialJob job, const CmRadialRequest *request,
                       const Frame *frame, const Frame *mask) {
  const CmRadialPlan plan = job.plan;
  Expected *expected = borrow(cm_radial_all_bins(&plan.bins), sizeof *expected);
  for (int64_t y = 0; y < request->height; y++) {
    for (int64_t x = 0; x < request->width; x++) {
      if (cm_range_holds(frame->view.type, &job.valid, cm_view_get(&frame->view, x, y)) &&
          !(mask->view.data && cm_view_get(&mask->view, x / 8, y).i >> x % 8 & 1))
        add_cell(request, &plan.bins, (double)x, (double)y, cell_number(&frame->view, x, y),
                 expected);
    }
  }
  while (next_target(trial)) {
    job.view = upload(trial, frame);
    job.mask = upload(trial, mask);
    for (int i = 0; i < CM_RADIAL_ARRAYS; i++) {
      const CmView *array = &plan.arrays[i];
      job.plan.arrays[i] =
          upload(trial, &(Frame){array->data, (size_t)(array->stride * array->height), *array});
    }
    if (launch(trial, &job))
      check_sums(trial, &job, expected);
  }
}

void check_radial(Trial *trial) {
  trial->cells = trial->cells > 100000 ? 300000 : trial->cells > 20000 ? 20000 : trial->cells;
  Size size = random_size(trial);
  Frame frame = random_frame(trial, "frame", random_type(trial), size, LAYOUT_ANY), mask = {0};
  fill_frame(trial, &frame, 200);
  spoil_frame(trial, &frame);
  if (one_in(trial, 4))
    mask = random_frame(trial, "mask", CM_UINT8, (Size){(size.width + 7) / 8, size.height},
                        LAYOUT_PACKED);
  double low, high;
  random_bounds(trial, "valid", &frame.view, &low, &high);
  CmRadialJob job = {.valid = cm_range_new(frame.view.type, low, high)};
  CmRadialRequest request = random_request(trial, size);
  CmWorkers *workers = cm_workers_new(3);
  CmStatus status;
  bool planned = cm_radial_plan_make(&request, workers, &job.plan, &status);
  cm_workers_free(workers);
  if (planned)
    check_plan(trial, job, &request, &frame, &mask);
  while (!planned && next_target(trial))
    expect(trial, false, "there is no plan: %s", status.text);
  cm_radial_plan_clear(&job.plan);
}
