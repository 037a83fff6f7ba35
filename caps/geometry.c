#include "caps/geometry.h"

#define DEGREES (180 / M_PI)
#define NANOMETRE 1e-9

CmGeometry cm_geometry_about(double center_x, double center_y) {
  return (CmGeometry){.origin = {-center_x, -center_y, 1},
                      .across = {1, 0, 0},
                      .down = {0, 1, 0},
                      .distance = 1,
                      .cell_width = 1};
}

static void turn(double *a, double *b, double angle) {
  double turned = *a * cos(angle) - *b * sin(angle);
  *b = *a * sin(angle) + *b * cos(angle);
  *a = turned;
}

static bool flips_rows(const CmPoni *poni) {
  return poni->orientation == 1 || poni->orientation == 2;
}

static bool flips_columns(const CmPoni *poni) {
  return poni->orientation == 1 || poni->orientation == 4;
}

static CmVector rotated(const CmPoni *poni, CmVector v) {
  turn(&v.z, &v.x, poni->rot1);
  turn(&v.y, &v.z, poni->rot2);
  turn(&v.y, &v.x, poni->rot3);
  return (CmVector){flips_columns(poni) ? -v.x : v.x, flips_rows(poni) ? -v.y : v.y, v.z};
}

CmGeometry cm_geometry_of_poni(const CmPoni *poni, int64_t width, int64_t height) {
  double column = flips_columns(poni) ? (double)width - 0.5 : 0.5;
  double row = flips_rows(poni) ? (double)height - 0.5 : 0.5;
  CmVector origin = {column * poni->pixel2 - poni->poni2, row * poni->pixel1 - poni->poni1,
                     poni->distance};
  CmVector across = {.x = flips_columns(poni) ? -poni->pixel2 : poni->pixel2};
  CmVector down = {.y = flips_rows(poni) ? -poni->pixel1 : poni->pixel1};
  return (CmGeometry){.origin = rotated(poni, origin),
                      .across = rotated(poni, across),
                      .down = rotated(poni, down),
                      .distance = poni->distance,
                      .cell_width = poni->pixel2,
                      .wavelength = poni->wavelength};
}

static bool same_vector(CmVector a, CmVector b) {
  return a.x == b.x && a.y == b.y && a.z == b.z;
}

bool cm_geometry_equal(const CmGeometry *a, const CmGeometry *b) {
  return same_vector(a->origin, b->origin) && same_vector(a->across, b->across) &&
         same_vector(a->down, b->down) && a->distance == b->distance &&
         a->cell_width == b->cell_width && a->wavelength == b->wavelength &&
         a->polarization == b->polarization && a->corrects_solid_angle == b->corrects_solid_angle &&
         a->corrects_polarization == b->corrects_polarization;
}

/* A direction whose angle is known. Those near it get theirs from a short series, at a fifth of
 * the cost of atan2() and as exactly. */
typedef struct {
  double y, x, angle;
} Bearing;

static double angle_near(Bearing *known, double y, double x) {
  double cross = y * known->x - x * known->y, dot = x * known->x + y * known->y;
  if (!(fabs(cross) * 32 < dot)) {
    *known = (Bearing){y, x, atan2(y, x)};
    return known->angle;
  }
  double t = cross / dot, tt = t * t;
  return known->angle + t * (1 - tt * (1.0 / 3 - tt * (1.0 / 5 - tt * (1.0 / 7 - tt * (1.0 / 9)))));
}

/* Of half the angle from the beam, in a form that loses no digits on either side of 90 degrees. */
static double half_angle_sine(double aside_squared, double z) {
  double length = sqrt(aside_squared + z * z);
  return sqrt(z > 0 ? aside_squared / (2 * length * (length + z)) : (length - z) / (2 * length));
}

void cm_geometry_positions(const CmGeometry *geometry, CmUnit unit, double column, double row,
                           int count, double *restrict positions) {
  Bearing known = {0};
  double q_of_sine = unit == CM_UNIT_Q ? 4 * M_PI * NANOMETRE / geometry->wavelength : 0;
  double per_width = 1 / geometry->cell_width;
  for (int i = 0; i < count; i++) {
    CmVector p = cm_geometry_point(geometry, column + i, row);
    double squared = p.x * p.x + p.y * p.y;
    if (unit == CM_UNIT_CELLS)
      positions[i] = sqrt(squared) * per_width;
    else if (unit == CM_UNIT_Q)
      positions[i] = q_of_sine * half_angle_sine(squared, p.z);
    else
      positions[i] = fabs(angle_near(&known, sqrt(squared), p.z)) * DEGREES;
  }
}

void cm_geometry_azimuths(const CmGeometry *geometry, double column, double row, int count,
                          double *azimuths) {
  for (int i = 0; i < count; i++) {
    CmVector p = cm_geometry_point(geometry, column + i, row);
    double degrees = atan2(p.y, p.x) * DEGREES;
    azimuths[i] = degrees < 0 ? degrees + 360 : degrees;
  }
}

void cm_geometry_center(const CmGeometry *geometry, double *column, double *row) {
  const CmVector *origin = &geometry->origin, *across = &geometry->across, *down = &geometry->down;
  double determinant = across->x * down->y - across->y * down->x;
  *column = (origin->y * down->x - origin->x * down->y) / determinant;
  *row = (origin->x * across->y - origin->y * across->x) / determinant;
}
