/* The simulated GPU's state, and its queues of work. */
#pragma once

#include "caps/backend.h"
#include "tests/fake/counts.h"

typedef struct {
  CmDevice device;
  CmDevice *cpu;
} Device;

typedef struct {
  CmLane lane;
  CmLane *cpu;
  GQueue queue;
  guint64 number;
  guint64 done; /* steps */
  CmStatus failure;

  CmGroup *group;
  gboolean submitted;
  guint64 flush; /* the one that took its steps; 0 while it has steps that none has */
} Lane;

struct CmFence {
  guint64 lane; /* its number, since a fence can outlive it; 0 for none */
  guint64 steps;
};

/* A copy, a job or a wait for a fence. */
typedef struct {
  CmCopy copy;
  const CmOperationInfo *operation;
  void *job;
  CmFence after;
} Step;

typedef struct {
  GMutex lock;
  GCond released;
  gboolean held, lost, unplugged;
  guint64 failing_call;
  FakeCounts counts;
  GSList *lanes;
} Fake;

extern Fake fake;

#define LOCKED g_autoptr(GMutexLocker) locker G_GNUC_UNUSED = g_mutex_locker_new(&fake.lock)

/* The table's entries. */
CmLane *lane_new(CmDevice *device, CmStatus *status);
void lane_free(CmLane *base);
bool lane_wait(CmLane *base, CmStatus *status);
CmGroup *group_new(CmDevice *device, CmStatus *status);
void group_free(CmGroup *group);
CmLane *member_new(CmGroup *group, CmStatus *status);
void member_submit(CmLane *member);
bool group_flush(CmGroup *group, CmStatus *status);
bool member_has_finished(CmLane *member);

/* The rest needs the lock. The first counts a call, and fails it where that is due. */
bool works(const char *call, CmCode code, CmStatus *status);
guint64 steps_queued(const Lane *lane);
bool enqueue(CmLane *lane, const Step *step, const char *call, CmStatus *status);
