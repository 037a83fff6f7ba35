#include "tests/kernels/targets.h"

#include <inttypes.h>
#include <math.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { MAX_UPLOADS = 16, FAILURES_SHOWN = 8 };

#define ENTRY(name, Job) {&cm_##name##_operation, check_##name},
const Operation operations[N_OPERATIONS] = {CM_OPERATIONS(ENTRY)};

Options options = {.only = -1};

_Thread_local Target targets[MAX_TARGETS];
_Thread_local int n_targets;
static _Thread_local void *uploads[MAX_UPLOADS];
static _Thread_local int n_uploads;
static _Thread_local void **borrowed;
static _Thread_local size_t n_borrowed;

void *needed(void *memory, const char *reason) {
  if (!memory) {
    printf("cannot go on: %s\n", reason);
    exit(EXIT_FAILURE);
  }
  return memory;
}

void *borrow(int64_t count, size_t size) {
  borrowed = needed(realloc(borrowed, (n_borrowed + 1) * sizeof *borrowed), "out of memory");
  return borrowed[n_borrowed++] = needed(calloc(count ? count : 1, size), "out of memory");
}

void describe(Trial *trial, const char *format, ...) {
  size_t used = strlen(trial->parameters);
  va_list arguments;
  va_start(arguments, format);
  (void)vsnprintf(trial->parameters + used, sizeof trial->parameters - used, format, arguments);
  va_end(arguments);
}

static void print_job(const Trial *trial) {
  printf("%s %s%s --seed %d --only %d:%s\n", trial->operation->name, trial->target->name,
         options.quick ? " --quick" : "", options.seed, trial->job, trial->parameters);
}

bool expect(Trial *trial, bool holds, const char *format, ...) {
  if (holds || trial->failed)
    return holds;
  trial->failed = true;
  if (trial->target->failures++ < FAILURES_SHOWN) {
    printf("wrong: ");
    print_job(trial);
    printf("    ");
    va_list arguments;
    va_start(arguments, format);
    vprintf(format, arguments);
    va_end(arguments);
    printf("\n");
  }
  return false;
}

void expect_whole(Trial *trial, const char *name, int64_t index, CmInt128 got, CmInt128 wanted) {
  if (got != wanted) {
    expect(trial, false, "%s[%" PRId64 "] is %.0Lf, not %.0Lf (off by %Lg)", name, index,
           (long double)got, (long double)wanted, (long double)(got - wanted));
  }
}

void expect_near(Trial *trial, const char *name, int64_t index, double got, long double wanted,
                 long double tolerance) {
  trial->digest = (trial->digest ^ (CmValue){.f = got}.u) * UINT64_C(0x9e3779b97f4a7c15);
  trial->digest ^= trial->digest >> 29;
  if (got != wanted && !(fabsl(got - wanted) <= tolerance)) {
    expect(trial, false, "%s[%" PRId64 "] is %.17g, not %.17Lg within %.3Lg", name, index, got,
           wanted, tolerance);
  }
}

static void finish_target(Trial *trial) {
  Target *target = trial->target;
  while (n_uploads > 0)
    target->device->backend->release(target->device, CM_MEMORY_DEVICE, uploads[--n_uploads]);
  for (const Target *other = targets; other <= target; other++) {
    if (other->ran && other->device->backend == target->device->backend) {
      expect(trial, other->digest == trial->digest, "the bits differ from those of %s",
             other == target ? "its first run" : other->name);
    }
  }
  target->digest = trial->digest;
}

/* Each level of the CPU is compared with the one before. CUDA runs a job with rounded results
 * twice, to be compared with itself: the second time in a group, where there is one. */
bool next_target(Trial *trial) {
  Target *target = targets;
  if (trial->target) {
    finish_target(trial);
    target = trial->target;
    bool again = target->device->backend->discrete && !target->ran && !trial->failed &&
                 !options.quick && trial->digest != 0 && !targets[n_targets - 1].seat;
    target->ran = !trial->failed;
    target += !again;
  }
  while (target < targets + n_targets && !target->device)
    target++;
  if (target == targets + n_targets)
    return false;
  trial->target = target;
  trial->digest = 0;
  trial->failed = false;
  if (options.verbose)
    print_job(trial);
  return true;
}

static void copy(Trial *trial, void *to, const void *from, size_t bytes) {
  Target *target = trial->target;
  const CmBackend *backend = target->device->backend;
  CmCopy all = {.to = to, .from = from, .bytes = bytes, .rows = 1};
  bool copied = backend->copy(target->lane, &all, &target->status) &&
                backend->wait(target->lane, &target->status);
  expect(trial, copied, "a copy failed: %s", target->status.text);
}

/* Host memory gets no byte to spare, so that a sanitizer sees any read past the last cell. */
CmView upload(Trial *trial, const Frame *frame) {
  CmView view = frame->view;
  if (!view.data)
    return view;
  Target *target = trial->target;
  const CmBackend *backend = target->device->backend;
  char *memory = backend->allocate(target->device, CM_MEMORY_DEVICE, frame->size, &target->status);
  if (!expect(trial, memory, "an allocation failed: %s", target->status.text))
    return view;
  uploads[n_uploads++] = memory;
  copy(trial, memory, frame->bytes, frame->size);
  view.data = memory + ((uint8_t *)frame->view.data - frame->bytes);
  return view;
}

const uint8_t *download(Trial *trial, const Frame *frame, const CmView *uploaded) {
  uint8_t *bytes = borrow(1, frame->size);
  copy(trial, bytes, (char *)uploaded->data - ((uint8_t *)frame->view.data - frame->bytes),
       frame->size);
  return bytes;
}

bool launch(Trial *trial, void *job) {
  Target *target = trial->target;
  const CmBackend *backend = target->device->backend;
  if (trial->failed)
    return false;
  bool done =
      (target->seat ? seat_launch(target->seat, trial->operation, job, &target->status)
                    : backend->launch(target->lane, trial->operation, job, &target->status)) &&
      backend->wait(target->lane, &target->status) &&
      backend->collect(target->lane, trial->operation, job, &target->status);
  return expect(trial, done, "the job failed: %s", target->status.text);
}

bool launch_ahead(Trial *trial, void *job) {
  Target *target = trial->target;
  if (!target->seat || trial->failed)
    return launch(trial, job);
  bool queued = seat_launch_ahead(target->seat, trial->operation, job, &target->status);
  return expect(trial, queued, "the job failed: %s", target->status.text);
}

void run_job(int operation, int job) {
  int64_t large = options.quick ? 600000 : 2500000;
  Trial trial = {.random = (uint64_t)options.seed << 32 | (uint64_t)job << 8 | operation,
                 .cells = job % 50 == 49 ? large
                          : job % 5 == 4 ? 100000
                                         : 4000,
                 .operation = operations[operation].info,
                 .job = job};
  for (int i = 0; i < n_targets; i++)
    targets[i].ran = false;
  operations[operation].check(&trial);
  while (n_borrowed > 0)
    free(borrowed[--n_borrowed]);
}

Target *add_target(const char *name, const CmBackend *backend, int threads) {
  Target *target = &targets[n_targets++];
  target->name = name;
  target->device = backend->open(&(CmDeviceRequest){.threads = threads}, &target->status);
  if (target->device || target->status.code != CM_ERROR_NO_DEVICE) {
    needed(target->device, target->status.text);
    target->lane = needed(backend->lane_new(target->device, &target->status), target->status.text);
  }
  return target;
}

void close_target(Target *target) {
  if (target->device) {
    target->device->backend->lane_free(target->lane);
    target->device->backend->close(target->device);
  }
  target->device = NULL;
}
