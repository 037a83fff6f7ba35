/* One seeded job, held against its reference on each chosen back end in turn. */
#pragma once

#include "caps/backend.h"
#include "caps/ops/list.h"
#include "caps/region.h"
#include "caps/view.h"

typedef struct Target Target;

/* A matrix in host memory, among bytes that are not part of it. */
typedef struct {
  uint8_t *bytes;
  size_t size;
  CmView view;
} Frame;

typedef struct {
  uint64_t random;
  int64_t cells; /* about the most that the job's frame should have */
  char parameters[1024];

  Target *target;
  uint64_t digest;
  bool failed;
  const CmOperationInfo *operation;
  int job;
} Trial;

/* Moves to the next back end, and frees what was uploaded to the last. */
bool next_target(Trial *trial);
/* A copy on the back end, as a view like the frame's. */
CmView upload(Trial *trial, const Frame *frame);
/* The present bytes of an uploaded frame, until the next back end. */
const uint8_t *download(Trial *trial, const Frame *frame, const CmView *uploaded);
bool launch(Trial *trial, void *job);
/* For a job without results that a launch() will follow. In a group, it does not wait. */
bool launch_ahead(Trial *trial, void *job);

void describe(Trial *trial, const char *format, ...) __attribute__((format(printf, 2, 3)));
/* Prints the job's first failure on a back end, with its parameters. */
bool expect(Trial *trial, bool holds, const char *format, ...)
    __attribute__((format(printf, 3, 4)));
/* The rest name a figure and its index. What they are given must also have the same bits on every
 * level and thread count of the CPU, and in both runs on CUDA. */
void expect_whole(Trial *trial, const char *name, int64_t index, CmInt128 got, CmInt128 wanted);
void expect_near(Trial *trial, const char *name, int64_t index, double got, long double wanted,
                 long double tolerance);

/* Zeros, which last until the job ends. */
void *borrow(int64_t count, size_t size);

/* Each makes a random job, and checks its results on every back end: check_reduce() and so on. */
#define DECLARE_CHECK(name, Job) void check_##name(Trial *trial);
CM_OPERATIONS(DECLARE_CHECK)
