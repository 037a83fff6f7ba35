/* The back ends that trials run on, and what runs a trial. */
#pragma once

#include "tests/kernels/crowd.h"
#include "tests/kernels/trial.h"

struct Target {
  const char *name;
  CmDevice *device; /* NULL: skipped, for the reason in `status` */
  CmLane *lane;
  Seat *seat; /* NULL, or where `lane` is a member of a group */
  CmStatus status;
  uint64_t digest;
  bool ran;
  int failures;
};

typedef struct {
  const CmOperationInfo *info;
  void (*check)(Trial *trial);
} Operation;

#define OPERATION_NUMBER(name, Job) OPERATION_##name,
enum { CM_OPERATIONS(OPERATION_NUMBER) N_OPERATIONS };
extern const Operation operations[N_OPERATIONS];

typedef struct {
  int jobs, seed, only, quick, verbose;
} Options;

extern Options options;

enum { MAX_TARGETS = 8 };
extern _Thread_local Target targets[MAX_TARGETS];
extern _Thread_local int n_targets;

/* Ends the program where `memory` is NULL. */
void *needed(void *memory, const char *reason);
Target *add_target(const char *name, const CmBackend *backend, int threads);
void close_target(Target *target);
void run_job(int operation, int job);
