/* Where the cells of a flat detector lie, as seen from the sample. */
#pragma once

#include <math.h>

#include "caps/plain.h"

CM_BEGIN_DECLS

/* z runs along the beam. Without rotations, x runs along a row and y down a column. */
typedef struct {
  double x, y, z;
} CmVector;

typedef enum { CM_UNIT_CELLS, CM_UNIT_TWO_THETA, CM_UNIT_Q } CmUnit;

typedef struct {
  CmVector origin;       /* the centre of the first cell */
  CmVector across, down; /* to the next column, and to the next row */
  double distance;       /* to the nearest point of the detector's plane */
  double cell_width, wavelength;
  double polarization; /* pyFAI's factor, from -1 to 1 */
  bool corrects_solid_angle, corrects_polarization;
} CmGeometry;

/* pyFAI's parameters, in metres and radians. Axis 1 counts rows. */
typedef struct {
  double pixel1, pixel2, distance, poni1, poni2, rot1, rot2, rot3;
  double wavelength; /* 0 where it is not known */
  int orientation;   /* from 1 to 4 */
} CmPoni;

/* Both are without corrections. The first has only the unit CM_UNIT_CELLS. */
CmGeometry cm_geometry_about(double center_x, double center_y);
CmGeometry cm_geometry_of_poni(const CmPoni *poni, int64_t width, int64_t height);

bool cm_geometry_equal(const CmGeometry *a, const CmGeometry *b);

/* A cell's centre is at its whole column and row. */
CM_SHARED CmVector cm_geometry_point(const CmGeometry *geometry, double column, double row) {
  CmVector point = {geometry->origin.x + row * geometry->down.x + column * geometry->across.x,
                    geometry->origin.y + row * geometry->down.y + column * geometry->across.y,
                    geometry->origin.z + row * geometry->down.z + column * geometry->across.z};
  return point;
}

/* Solid angle times polarization, from 0 to 1. */
CM_SHARED double cm_geometry_correction(const CmGeometry *geometry, double column, double row) {
  if (!geometry->corrects_solid_angle && !geometry->corrects_polarization)
    return 1;
  CmVector p = cm_geometry_point(geometry, column, row);
  double xx = p.x * p.x, yy = p.y * p.y, zz = p.z * p.z;
  double inverse = 1 / sqrt(xx + yy + zz), cosine = geometry->distance * inverse;
  double correction = geometry->corrects_solid_angle ? cosine * cosine * cosine : 1;
  if (geometry->corrects_polarization)
    correction *= (1 + (zz - geometry->polarization * (xx - yy)) * inverse * inverse) / 2;
  return correction > 0 ? correction : 0;
}

/* The radial positions of `count` points of a row, a cell apart. */
void cm_geometry_positions(const CmGeometry *geometry, CmUnit unit, double column, double row,
                           int count, double *positions);

/* Their azimuths, from 0 up to 360 degrees, from +x toward +y. */
void cm_geometry_azimuths(const CmGeometry *geometry, double column, double row, int count,
                          double *azimuths);

/* The column and the row at which the beam's axis meets the plane; not finite if it never does. */
void cm_geometry_center(const CmGeometry *geometry, double *column, double *row);

CM_END_DECLS
