/* Copies and fences on the members of groups and on plain lanes, held against memcpy in the order
 * in which they were queued. kernel-test has the operations. */
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "gpu/gpu.h"

enum { SKIPPED = 77, GROUPS = 2, MEMBERS = 150, PLAIN = 2, LANES = GROUPS * MEMBERS + PLAIN };
enum { BUFFERS = 200, SIZE = 40 << 10, LARGE = 5 << 20, PAGE = 4096 };

typedef enum { DEVICE, PINNED, REGISTERED, PAGEABLE, KINDS } Kind;

/* Its fence follows the last copy to or from it. */
typedef struct {
  Kind kind;
  size_t size;
  uint8_t *data, *expected;
  CmFence *fence;
} Buffer;

static const CmBackend *const backend = &cm_gpu_backend;
static _Thread_local CmStatus status;
static CmDevice *device;
static CmGroup *groups[GROUPS];
static CmLane *lanes[LANES];
static Buffer buffers[BUFFERS];
static atomic_bool stopping;

static void require(bool holds, const char *what) {
  if (!holds) {
    printf("failed: %s. %s\n", what, status.text);
    exit(EXIT_FAILURE);
  }
}

#define REQUIRE(holds) require(holds, #holds)

static size_t below(size_t count) {
  static uint64_t state = 1;
  state = state * UINT64_C(6364136223846793005) + 1;
  return (state >> 33) % count;
}

static void copy_now(CmFence *after, void *to, const void *from, size_t size) {
  CmLane *lane = lanes[LANES - 1];
  CmCopy copy = {.to = to, .from = from, .bytes = size, .rows = 1};
  REQUIRE(backend->await(lane, after, &status) && backend->copy(lane, &copy, &status) &&
          backend->wait(lane, &status));
}

static void make_buffer(Buffer *buffer, Kind kind, size_t size) {
  *buffer = (Buffer){kind, size, NULL, malloc(size), backend->fence_new(device, &status)};
  buffer->data =
      kind >= REGISTERED
          ? aligned_alloc(PAGE, size)
          : backend->allocate(device, kind == DEVICE ? CM_MEMORY_DEVICE : CM_MEMORY_PINNED, size,
                              &status);
  REQUIRE(buffer->data && buffer->expected && buffer->fence);
  REQUIRE(kind != REGISTERED || backend->pin(device, buffer->data, size, &status));
  for (size_t i = 0; i < size; i++)
    buffer->expected[i] = (uint8_t)below(256);
  copy_now(buffer->fence, buffer->data, buffer->expected, size);
}

static void free_buffer(Buffer *buffer) {
  if (buffer->kind == REGISTERED)
    backend->unpin(device, buffer->data);
  if (buffer->kind >= REGISTERED)
    free(buffer->data);
  else
    backend->release(device, buffer->kind == DEVICE ? CM_MEMORY_DEVICE : CM_MEMORY_PINNED,
                     buffer->data);
  backend->fence_free(device, buffer->fence);
  free(buffer->expected);
}

/* Of any alignment and length, between the device and anything. Pageable memory is never written,
 * since CUDA reads it as soon as it is asked to. */
static void queue_copy(CmLane *lane) {
  Buffer *to, *from;
  do {
    size_t among = below(50) ? BUFFERS : 2 * KINDS;
    to = &buffers[below(among)];
    from = &buffers[below(among)];
  } while (to == from || to->kind == PAGEABLE || (to->kind != DEVICE && from->kind != DEVICE));
  size_t unit = (size_t)1 << 2 * below(3), to_at = unit * below(64), from_at = unit * below(64);
  size_t room = (to->size < from->size ? to->size : from->size) - 2048;
  CmCopy copy = {.to = to->data + to_at, .from = from->data + from_at, .rows = below(10) ? 1 : 3};
  copy.bytes = 1 + below(below(4) ? room / copy.rows : 40);
  copy.to_stride = copy.bytes + below(2);
  copy.from_stride = copy.bytes + below(2);
  REQUIRE(backend->await(lane, to->fence, &status) && backend->await(lane, from->fence, &status));
  REQUIRE(backend->copy(lane, &copy, &status));
  REQUIRE(backend->signal(lane, to->fence, &status) && backend->signal(lane, from->fence, &status));
  for (size_t row = 0; row < copy.rows; row++)
    memcpy(to->expected + to_at + row * copy.to_stride,
           from->expected + from_at + row * copy.from_stride, copy.bytes);
}

/* On the first `among` lanes. One in `rarity` is waited for. */
static void queue_copies(int count, size_t among, size_t rarity) {
  for (int i = 0; i < count; i++) {
    size_t index = below(among);
    bool is_member = index < LANES - PLAIN;
    queue_copy(lanes[index]);
    if (is_member && below(2))
      backend->submit(lanes[index]);
    if (below(rarity) == 0) {
      REQUIRE(backend->wait(lanes[index], &status));
      REQUIRE(!is_member || backend->has_finished(lanes[index]));
    }
  }
}

static void compare(void) {
  static uint8_t got[LARGE];
  for (Buffer *buffer = buffers; buffer < buffers + BUFFERS; buffer++) {
    if (buffer->kind == DEVICE)
      copy_now(buffer->fence, got, buffer->data, buffer->size);
    else /* a copy within the host would not wait */
      copy_now(buffer->fence, got, buffers[DEVICE].data, 1);
    REQUIRE(memcmp(buffer->kind == DEVICE ? got : buffer->data, buffer->expected, buffer->size) ==
            0);
  }
}

static void *keep_flushing(void *group) {
  while (!stopping)
    REQUIRE(backend->flush(group, &status));
  return NULL;
}

/* More copies in one level than one launch takes. */
static void fan_out(void) {
  enum { PIECE = 256 };
  Buffer *to = &buffers[DEVICE], *from = &buffers[PINNED];
  for (size_t i = 0; i < MEMBERS; i++) {
    CmCopy copy = {to->data + i * PIECE, from->data + (MEMBERS - i) * PIECE, PIECE, 1, 0, 0};
    REQUIRE(backend->copy(lanes[i], &copy, &status) && !backend->has_finished(lanes[i]));
    memcpy(to->expected + i * PIECE, from->expected + (MEMBERS - i) * PIECE, PIECE);
    backend->submit(lanes[i]);
  }
  REQUIRE(backend->wait(lanes[0], &status) && backend->has_finished(lanes[MEMBERS - 1]));
}

int main(void) {
  device = backend->open(&(CmDeviceRequest){0}, &status);
  if (!device && status.code == CM_ERROR_NO_DEVICE) {
    printf("skipped: %s\n", status.text);
    return SKIPPED;
  }
  REQUIRE(device);
  for (int i = 0; i < GROUPS; i++) {
    groups[i] = backend->group_new(device, &status);
    REQUIRE(groups[i]);
  }
  for (int i = 0; i < LANES; i++) {
    lanes[i] = i < LANES - PLAIN ? backend->member_new(groups[i / MEMBERS], &status)
                                 : backend->lane_new(device, &status);
    REQUIRE(lanes[i]);
  }
  for (int i = 0; i < BUFFERS; i++)
    make_buffer(&buffers[i], i % KINDS, i < 2 * KINDS ? LARGE : SIZE);

  fan_out();
  compare();
  queue_copies(1000, MEMBERS, 300);
  compare();
  queue_copies(1000, LANES, 10);
  compare();

  pthread_t flusher;
  REQUIRE(pthread_create(&flusher, NULL, keep_flushing, groups[0]) == 0);
  queue_copies(1000, MEMBERS, 30);
  stopping = true;
  pthread_join(flusher, NULL);
  compare();

  /* Freeing sends what is left, and the fences outlast the groups. */
  queue_copies(100, LANES, SIZE_MAX);
  for (int i = 0; i < LANES - 1; i++)
    backend->lane_free(lanes[i]);
  for (int i = 0; i < GROUPS; i++)
    backend->group_free(groups[i]);
  compare();

  backend->lane_free(lanes[LANES - 1]);
  for (int i = 0; i < BUFFERS; i++)
    free_buffer(&buffers[i]);
  backend->close(device);
  printf("passed\n");
  return EXIT_SUCCESS;
}
