#include "caps/canvas.h"

#include <math.h>
#include <stdlib.h>

#include "caps/grow.h"

/* Effort counts the words of bitmaps, and more for a row or for an edge's crossing of one. Its
 * limit is a few seconds' work. */
enum { MOST_EFFORT = 1 << 30, CROSSING_EFFORT = 4, ROW_EFFORT = 16 };

/* From `first` up to `end`. */
typedef struct {
  int64_t first, end;
} Range;

static int64_t clamped(double place, int64_t size) {
  return place < 0 ? 0 : place < (double)size ? (int64_t)place : size;
}

static bool spend(CmCanvas *canvas, int64_t effort, CmStatus *status) {
  canvas->effort += effort;
  return canvas->effort <= MOST_EFFORT ||
         cm_fail(status, CM_ERROR_INPUT, "the shapes are past the limit of what can be drawn");
}

static bool add_run(CmCanvas *canvas, int64_t y, Range run, CmStatus *status) {
  if (run.first >= run.end)
    return true;
  if (canvas->n_runs == canvas->capacity &&
      !cm_grow(&canvas->runs, &canvas->capacity, canvas->n_runs + 1, sizeof(CmLabelRun), status))
    return false;
  canvas->runs[canvas->n_runs++] =
      (CmLabelRun){(int32_t)run.first, (int32_t)y, (int32_t)(run.end - run.first), 0};
  canvas->effort += (run.end - run.first) / 16;
  return true;
}

/* The cells of a row that are nearer than `radius`. Squares decide, so that the root's rounding
 * cannot. */
static Range chord(const CmCanvas *canvas, double cx, double dy, double radius) {
  double square = radius * radius;
  if (!(dy * dy < square))
    return (Range){0, 0};
  double half = sqrt(square - dy * dy), first = rint(cx - half), last = rint(cx + half);
  first += !((first - cx) * (first - cx) + dy * dy < square);
  last -= !((last - cx) * (last - cx) + dy * dy < square);
  return (Range){clamped(first, canvas->width), clamped(last + 1, canvas->width)};
}

/* Exact along the axes and the diagonals, where cells' centres lie on it. */
static CmVertex direction_of(double degrees) {
  double turned = fmod(degrees, 360), x = cos(turned * M_PI / 180), y = sin(turned * M_PI / 180);
  return fmod(turned, 45) == 0 ? (CmVertex){rint(x), rint(y)} : (CmVertex){x, y};
}

/* Whether a cell lies in the half turn that begins at `ray`. The centre itself is at 0 degrees. */
static bool follows(CmVertex ray, double dx, double dy) {
  dx = dx == 0 && dy == 0 ? 1 : dx;
  double side = ray.x * dy - ray.y * dx;
  return side != 0 ? side > 0 : ray.x * dx + ray.y * dy > 0;
}

/* Where follows() first differs from the run's first cell. It changes at most once in a row. */
static int64_t crossing_of(CmVertex ray, double cx, double dy, Range run) {
  bool start = follows(ray, (double)run.first - cx, dy);
  while (run.first < run.end) {
    int64_t middle = (run.first + run.end) / 2;
    if (follows(ray, (double)middle - cx, dy) == start)
      run.first = middle + 1;
    else
      run.end = middle;
  }
  return run.first;
}

static bool add_arc(CmCanvas *canvas, const CmRound *round, const CmVertex rays[2], int64_t y,
                    Range run, CmStatus *status) {
  double dy = (double)y - round->cy, opening = round->to - round->from;
  if (opening >= 360)
    return add_run(canvas, y, run, status);
  while (run.first < run.end) {
    double dx = (double)run.first - round->cx;
    bool begun = follows(rays[0], dx, dy), ended = follows(rays[1], dx, dy);
    Range part = {run.first, crossing_of(rays[0], round->cx, dy, run)};
    run.first = part.end = crossing_of(rays[1], round->cx, dy, part);
    if ((opening <= 180 ? begun && !ended : begun || !ended) && !add_run(canvas, y, part, status))
      return false;
  }
  return true;
}

bool cm_draw_round(CmCanvas *canvas, const CmRound *round, CmStatus *status) {
  const CmVertex rays[] = {direction_of(round->from), direction_of(round->to)};
  Range rows = {clamped(round->cy - round->radius, canvas->height),
                clamped(round->cy + round->radius + 1, canvas->height)};
  canvas->n_runs = 0;
  bool done = spend(canvas, ROW_EFFORT * (rows.end - rows.first), status);
  for (int64_t y = rows.first; done && y < rows.end; y++) {
    Range all = chord(canvas, round->cx, (double)y - round->cy, round->radius);
    Range hole = chord(canvas, round->cx, (double)y - round->cy, round->inner);
    if (hole.first >= hole.end)
      hole = (Range){all.end, all.end};
    done = add_arc(canvas, round, rays, y, (Range){all.first, hole.first}, status) &&
           add_arc(canvas, round, rays, y, (Range){hole.end, all.end}, status);
  }
  return done;
}

/* A bit for each place where inside and outside change over. */
typedef struct {
  CmCanvas *canvas;
  CmTies ties;
  Range rows, columns; /* the second's end has a bit too */
  int64_t words_per_row;
  uint64_t *flips;
} Filling;

/* The first cell past a coordinate. ImageJ, whose ties go to the bottom right, has this margin. */
static int64_t first_past(const Filling *filling, double place, int64_t size) {
  return clamped(filling->ties == CM_TIES_TOP_LEFT ? ceil(place) : floor(place + 1e-8) + 1, size);
}

static bool flip_along(Filling *filling, CmVertex a, CmVertex b, CmStatus *status) {
  CmCanvas *canvas = filling->canvas;
  CmVertex top = a.y < b.y ? a : b, bottom = a.y < b.y ? b : a;
  Range rows = {first_past(filling, top.y, canvas->height),
                first_past(filling, bottom.y, canvas->height)};
  if (!spend(canvas, CROSSING_EFFORT * (rows.end - rows.first), status))
    return false;
  for (int64_t y = rows.first; y < rows.end; y++) {
    double x = top.x + ((double)y - top.y) * (bottom.x - top.x) / (bottom.y - top.y);
    x = fmin(fmax(x, fmin(a.x, b.x)), fmax(a.x, b.x));
    int64_t bit = first_past(filling, x, canvas->width) - filling->columns.first;
    filling->flips[(y - filling->rows.first) * filling->words_per_row + bit / 64] ^= UINT64_C(1)
                                                                                     << (bit % 64);
  }
  return true;
}

static bool add_flipped(const Filling *filling, int64_t y, CmStatus *status) {
  const uint64_t *words = filling->flips + (y - filling->rows.first) * filling->words_per_row;
  int64_t first = -1;
  for (int64_t word = 0; word < filling->words_per_row; word++) {
    for (uint64_t bits = words[word]; bits; bits &= bits - 1) {
      int64_t x = filling->columns.first + 64 * word + __builtin_ctzll(bits);
      if (first >= 0 && !add_run(filling->canvas, y, (Range){first, x}, status))
        return false;
      first = first < 0 ? x : -1;
    }
  }
  return true;
}

static bool begin_filling(Filling *filling, const CmVertex *vertices, int64_t count,
                          CmStatus *status) {
  CmCanvas *canvas = filling->canvas;
  CmVertex least = {INFINITY, INFINITY}, greatest = {-INFINITY, -INFINITY};
  for (const CmVertex *vertex = vertices; vertex < vertices + count; vertex++) {
    if (!isnan(vertex->x)) {
      least = (CmVertex){fmin(least.x, vertex->x), fmin(least.y, vertex->y)};
      greatest = (CmVertex){fmax(greatest.x, vertex->x), fmax(greatest.y, vertex->y)};
    }
  }
  if (least.x <= greatest.x) {
    filling->rows = (Range){first_past(filling, least.y, canvas->height),
                            first_past(filling, greatest.y, canvas->height)};
    filling->columns = (Range){first_past(filling, least.x, canvas->width),
                               first_past(filling, greatest.x, canvas->width)};
  }
  filling->words_per_row = (filling->columns.end - filling->columns.first) / 64 + 1;
  int64_t words = (filling->rows.end - filling->rows.first) * filling->words_per_row;
  if (spend(canvas, 4 * words, status))
    filling->flips = cm_zeroed(words, sizeof(uint64_t), status);
  return filling->flips != NULL;
}

bool cm_draw_polygon(CmCanvas *canvas, const CmVertex *vertices, int64_t count, CmTies ties,
                     CmStatus *status) {
  Filling filling = {.canvas = canvas, .ties = ties};
  canvas->n_runs = 0;
  bool done = begin_filling(&filling, vertices, count, status);
  for (int64_t i = 0, start = 0; done && i < count; i++) {
    bool closes = i + 1 == count || isnan(vertices[i + 1].x);
    if (isnan(vertices[i].x))
      start = i + 1;
    else
      done = flip_along(&filling, vertices[i], vertices[closes ? start : i + 1], status);
  }
  for (int64_t y = filling.rows.first; done && y < filling.rows.end; y++)
    done = add_flipped(&filling, y, status);
  free(filling.flips);
  return done;
}

/* How many cells a corner takes from a row that lies `depth` rows from the nearer edge. */
static int64_t inset_of(int64_t depth, int64_t corner_width, int64_t corner_height) {
  double a = (double)corner_width / 2, b = (double)corner_height / 2, dy = b - (double)depth - 0.5;
  if (dy <= 0 || corner_width == 0)
    return 0;
  double inset = rint(a - 0.5 - a * sqrt(1 - dy * dy / (b * b))), dx = a - inset - 0.5;
  return (int64_t)inset + !(dx * dx / (a * a) + dy * dy / (b * b) <= 1);
}

bool cm_draw_box(CmCanvas *canvas, CmBox box, int64_t corner_width, int64_t corner_height,
                 CmStatus *status) {
  Range rows = {clamped((double)box.y, canvas->height),
                clamped((double)(box.y + box.height), canvas->height)};
  canvas->n_runs = 0;
  bool done = spend(canvas, ROW_EFFORT * (rows.end - rows.first), status);
  for (int64_t y = rows.first; done && y < rows.end; y++) {
    int64_t above = y - box.y, below = box.height - 1 - above;
    int64_t inset = inset_of(above < below ? above : below, corner_width, corner_height);
    done = add_run(canvas, y,
                   (Range){clamped((double)(box.x + inset), canvas->width),
                           clamped((double)(box.x + box.width - inset), canvas->width)},
                   status);
  }
  return done;
}

bool cm_draw_points(CmCanvas *canvas, const CmVertex *vertices, int64_t count, CmStatus *status) {
  canvas->n_runs = 0;
  for (const CmVertex *vertex = vertices; vertex < vertices + count; vertex++) {
    double x = floor(vertex->x + 0.5), y = floor(vertex->y + 0.5);
    if (x >= 0 && x < canvas->width && y >= 0 && y < canvas->height &&
        !add_run(canvas, (int64_t)y, (Range){(int64_t)x, (int64_t)x + 1}, status))
      return false;
  }
  int64_t listed = canvas->n_runs;
  cm_runs_sort(canvas->runs, listed);
  canvas->n_runs = listed > 0;
  for (const CmLabelRun *run = canvas->runs; --listed > 0; run++) {
    if (run[1].x != run->x || run[1].y != run->y)
      canvas->runs[canvas->n_runs++] = run[1];
  }
  return true;
}
