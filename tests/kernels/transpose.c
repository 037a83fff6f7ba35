#include <inttypes.h>
#include <math.h>
#include <string.h>

#include "caps/ops/transpose.h"
#include "tests/kernels/inputs.h"

/* The frames' views are of bytes, and only their data and stride are used. */
typedef struct {
  Frame from, to;
  uint8_t *expected; /* all of `to`'s bytes */
} Plane;

static Frame random_plane(Trial *trial, CmPlane *plane, int sample) {
  plane->stride = plane->width * plane->cell_size;
  if (one_in(trial, 2)) {
    plane->stride = one_in(trial, 2) ? (plane->stride + 127) / 64 * 64
                                     : plane->stride + sample * random_below(trial, 9);
  }
  int64_t offset = one_in(trial, 3) ? sample * random_below(trial, 40) : 0;
  describe(trial, " %" PRId64 "x%" PRId64 " offset=%" PRId64 " stride=%" PRId64, plane->width,
           plane->height, offset, plane->stride);
  int64_t size = offset + (plane->height - 1) * plane->stride + plane->width * plane->cell_size;
  return random_bytes(trial, (CmView){.stride = plane->stride}, offset,
                      size + (one_in(trial, 2) ? 64 : 0));
}

static uint8_t *expected_of(const CmTransposeJob *job, int index, const Plane *plane) {
  const CmPlane *from = &job->from[index], *to = &job->to[index];
  uint8_t *bytes = memcpy(borrow(1, plane->to.size), plane->to.bytes, plane->to.size);
  uint8_t *first = bytes + ((uint8_t *)plane->to.view.data - plane->to.bytes);
  int luma = job->luma_pair == CM_LUMA_PAIR_ODD_BYTES;
  for (int64_t i = 0; i < to->width * to->height; i++) {
    int64_t x = i % to->width, y = i / to->width;
    int64_t u = job->swap_axes ? y : x, v = job->swap_axes ? x : y;
    u = job->mirror_x ? from->width - 1 - u : u;
    v = job->mirror_y ? from->height - 1 - v : v;
    const uint8_t *source =
        (uint8_t *)plane->from.view.data + v * from->stride + u * from->cell_size;
    uint8_t *cell = memcpy(first + y * to->stride + x * to->cell_size, source, to->cell_size);
    if (job->luma_pair != CM_LUMA_PAIR_NONE && job->mirror_x) {
      cell[luma] = source[luma + 2];
      cell[luma + 2] = source[luma];
    }
    if (job->splits_pairs) { /* the lumas move one pixel to the left */
      const uint8_t *next = x == from->width - 1 ? source : source + (job->mirror_x ? -4 : 4);
      cell[luma] = cell[luma + 2];
      cell[luma + 2] = next[job->mirror_x ? luma + 2 : luma];
    }
  }
  return bytes;
}

static Plane choose_plane(Trial *trial, CmTransposeJob *job, int index, bool in_place) {
  static const int sizes[] = {1, 1, 2, 2, 3, 4, 4, 8};
  int cell = job->luma_pair ? 4 : RANDOM_OF(trial, sizes);
  int sample = cell == 3 || one_in(trial, 4) ? 1 : cell;
  Size size = random_size(trial);
  if (trial->cells > 100000) /* large enough to be streamed past the cache */
    size.height += (2 << 20) / cell / size.width;
  if (one_in(trial, 8)) { /* several of a GPU's tiles along one side, and part of one across */
    int64_t side = 1 + random_below(trial, one_in(trial, 2) ? 4 : 150 / cell);
    int64_t length = (20000 + random_below(trial, 20000)) / cell / (side < 4 ? 1 : side);
    size = one_in(trial, 2) ? (Size){side, length} : (Size){length, side};
  } else if (one_in(trial, 8)) { /* rows that a GPU marks in its cache, unless they are padded */
    size = (Size){256 / cell * (1 + random_below(trial, 3)), 16 * (1 + random_below(trial, 9))};
  } else if (one_in(trial, 3)) {
    size.height = (size.height + 15) / 16 * 16;
  }
  if (in_place && job->swap_axes)
    size.width = size.height = (int64_t)sqrt((double)(size.width * size.height));
  CmPlane *from = &job->from[index], *to = &job->to[index];
  *from = (CmPlane){.width = size.width, .height = size.height, .cell_size = cell};
  describe(trial, " [cell=%d", cell);
  Plane plane = {.from = random_plane(trial, from, sample)};
  *to = *from;
  if (job->swap_axes) {
    to->width = size.height;
    to->height = size.width;
  }
  if (job->splits_pairs && to->width > 1 && one_in(trial, 2))
    to->width--;
  plane.to = in_place ? plane.from : random_plane(trial, to, sample);
  describe(trial, "]");
  plane.expected = expected_of(job, index, &plane);
  return plane;
}

static void check_plane(Trial *trial, int index, const Plane *plane, void *data) {
  const uint8_t *got = download(trial, &plane->to, &(CmView){.data = data});
  if (memcmp(got, plane->expected, plane->to.size) == 0)
    return;
  int64_t at = 0;
  while (got[at] == plane->expected[at])
    at++;
  int64_t inside = at - ((uint8_t *)plane->to.view.data - plane->to.bytes);
  expect(trial, false, "plane %d, row %" PRId64 ", byte %" PRId64 " is %d, not %d", index,
         inside / plane->to.view.stride, inside % plane->to.view.stride, got[at],
         plane->expected[at]);
}

void check_transpose(Trial *trial) {
  if (trial->job % 50 == 24)
    trial->cells = 200000;
  CmTransposeJob job = {0};
  job.n_planes = one_in(trial, 4) ? 1 + (int)random_below(trial, CM_MAX_PLANES) : 1;
  job.swap_axes = !one_in(trial, 3);
  job.mirror_x = one_in(trial, 2);
  job.mirror_y = one_in(trial, 2);
  if (!job.swap_axes && one_in(trial, 4))
    job.luma_pair = one_in(trial, 2) ? CM_LUMA_PAIR_EVEN_BYTES : CM_LUMA_PAIR_ODD_BYTES;
  bool in_place = one_in(trial, 3);
  job.splits_pairs = job.luma_pair && !in_place && job.n_planes == 1 && one_in(trial, 2);
  describe(trial, " swap_axes=%d mirror_x=%d mirror_y=%d luma_pair=%d splits_pairs=%d in_place=%d",
           job.swap_axes, job.mirror_x, job.mirror_y, job.luma_pair, job.splits_pairs, in_place);
  const int count = job.n_planes;
  Plane planes[CM_MAX_PLANES];
  for (int i = 0; i < count; i++)
    planes[i] = choose_plane(trial, &job, i, in_place);
  while (next_target(trial)) {
    for (int i = 0; i < count; i++) {
      job.from[i].data = upload(trial, &planes[i].from).data;
      job.to[i].data = in_place ? job.from[i].data : upload(trial, &planes[i].to).data;
    }
    if (!launch(trial, &job))
      continue;
    for (int i = 0; i < count; i++)
      check_plane(trial, i, &planes[i], job.to[i].data);
  }
}
