#include "tests/fake/lanes.h"

#include <string.h>

#include "cpu/cpu.h"
#include "tests/fake/ranges.h"

struct CmGroup {
  CmDevice *device;
  GSList *members;
  guint64 flushes;
  guint64 failed_flush; /* 0, or the first whose members fail */
  CmStatus failure;
};

Fake fake;

bool works(const char *call, CmCode code, CmStatus *status) {
  guint64 number = ++fake.counts.calls;
  if (!fake.failing_call || number < fake.failing_call ||
      (number > fake.failing_call && !fake.lost))
    return true;
  fake.counts.faults++;
  fake.counts.last_fault_refused_pinning = strstr(call, "pin") != NULL;
  return cm_fail(status, fake.lost ? CM_ERROR_DEVICE : code, FAKE_FAULT " in %s", call);
}

static void check_job(const CmOperationInfo *operation, const void *job) {
  CmSpan spans[CM_MAX_SPANS] = {0};
  operation->device_spans(job, spans);
  for (const CmSpan *span = spans; span < spans + CM_MAX_SPANS; span++) {
    if (!span->data)
      continue;
    g_assert_true(place_of(span->data, (size_t)span->size) == DEVICE);
    g_assert_true(((guintptr)span->data | (guintptr)span->stride) % (guintptr)span->alignment == 0);
  }
}

/* NOLINTNEXTLINE(misc-no-recursion): a fence only ever points back in time */
static void run_until(Lane *lane, guint64 steps) {
  while (lane->done < steps) {
    g_autofree Step *step = g_queue_pop_head(&lane->queue);
    lane->done++;
    for (const GSList *other = fake.lanes; step->after.lane && other; other = other->next) {
      if (((Lane *)other->data)->number == step->after.lane)
        run_until(other->data, step->after.steps);
    }
    for (size_t row = 0; row < step->copy.rows; row++)
      memcpy((guint8 *)step->copy.to + row * step->copy.to_stride,
             (const guint8 *)step->copy.from + row * step->copy.from_stride, step->copy.bytes);
    if (step->job) {
      check_job(step->operation, step->job);
      cm_cpu_backend.launch(lane->cpu, step->operation, step->job, &lane->failure);
    }
  }
}

guint64 steps_queued(const Lane *lane) {
  return lane->done + lane->queue.length;
}

bool enqueue(CmLane *lane, const Step *step, const char *call, CmStatus *status) {
  if (!works(call, CM_ERROR_DEVICE, status))
    return false;
  g_assert_false(((Lane *)lane)->submitted);
  g_queue_push_tail(&((Lane *)lane)->queue, g_memdup2(step, sizeof *step));
  ((Lane *)lane)->flush = 0;
  return true;
}

CmLane *lane_new(CmDevice *device, CmStatus *status) {
  LOCKED;
  if (!works("lane_new", CM_ERROR_MEMORY, status))
    return NULL;
  Lane *lane = g_new0(Lane, 1);
  lane->lane.device = device;
  lane->number = fake.counts.calls;
  lane->cpu = cm_cpu_backend.lane_new(((Device *)device)->cpu, status);
  fake.lanes = g_slist_prepend(fake.lanes, lane);
  fake.counts.objects++;
  return &lane->lane;
}

void lane_free(CmLane *base) {
  LOCKED;
  Lane *lane = (Lane *)base;
  g_assert_true(g_queue_is_empty(&lane->queue));
  fake.lanes = g_slist_remove(fake.lanes, lane);
  if (lane->group)
    lane->group->members = g_slist_remove(lane->group->members, lane);
  cm_cpu_backend.lane_free(lane->cpu);
  g_free(lane);
  fake.counts.objects--;
}

static void fail_from(CmGroup *group, guint64 flush, const CmStatus *status) {
  if (group->failed_flush && group->failed_flush <= flush)
    return;
  group->failed_flush = flush;
  group->failure = *status;
}

static void flush_group(CmGroup *group) {
  guint64 count = 0;
  for (const GSList *item = group->members; item; item = item->next) {
    Lane *member = item->data;
    count += member->submitted;
    member->flush = member->submitted ? group->flushes + 1 : member->flush;
    member->submitted = FALSE;
  }
  if (count == 0)
    return;
  CmStatus status;
  group->flushes++;
  fake.counts.flushes++;
  if (!works("flush", CM_ERROR_DEVICE, &status))
    fail_from(group, group->flushes, &status);
}

/* All members of its flush finish with it, in an order that is not that of their frames. */
static bool finish_flush(Lane *lane, bool waited, CmStatus *status) {
  CmGroup *group = lane->group;
  if (!waited)
    fail_from(group, lane->flush, status);
  *status = group->failure;
  if (group->failed_flush && group->failed_flush <= lane->flush)
    return false;
  for (const GSList *item = group->members; item; item = item->next) {
    if (((Lane *)item->data)->flush == lane->flush)
      run_until(item->data, steps_queued(item->data));
  }
  return true;
}

bool lane_wait(CmLane *base, CmStatus *status) {
  LOCKED;
  Lane *lane = (Lane *)base;
  if (lane->group && lane->flush == 0) {
    lane->submitted = TRUE;
    flush_group(lane->group);
  }
  while (fake.held)
    g_cond_wait(&fake.released, &fake.lock);
  bool waited = works("wait", CM_ERROR_DEVICE, status);
  if (!(lane->group ? finish_flush(lane, waited, status) : waited)) {
    lane->done = steps_queued(lane);
    g_queue_clear_full(&lane->queue, g_free);
    return false;
  }
  run_until(lane, steps_queued(lane));
  *status = lane->failure;
  lane->failure.code = CM_OK;
  return status->code == CM_OK;
}

CmGroup *group_new(CmDevice *device, CmStatus *status) {
  LOCKED;
  if (!works("group_new", CM_ERROR_MEMORY, status))
    return NULL;
  fake.counts.objects++;
  return g_memdup2(&(CmGroup){.device = device}, sizeof(CmGroup));
}

void group_free(CmGroup *group) {
  LOCKED;
  g_assert_null(group->members);
  g_free(group);
  fake.counts.objects--;
}

CmLane *member_new(CmGroup *group, CmStatus *status) {
  Lane *lane = (Lane *)lane_new(group->device, status);
  LOCKED;
  if (lane) {
    lane->group = group;
    group->members = g_slist_prepend(group->members, lane);
  }
  return (CmLane *)lane;
}

void member_submit(CmLane *member) {
  LOCKED;
  ((Lane *)member)->submitted = ((Lane *)member)->flush == 0;
}

bool group_flush(CmGroup *group, CmStatus *status) {
  LOCKED;
  flush_group(group);
  *status = group->failure;
  return !group->failed_flush;
}

bool member_has_finished(CmLane *member) {
  LOCKED;
  return g_queue_is_empty(&((Lane *)member)->queue);
}
