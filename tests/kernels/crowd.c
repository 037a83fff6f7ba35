#include "tests/kernels/crowd.h"

#include <pthread.h>
#include <stdlib.h>

enum { LANES = 6 }; /* of a seat: its own, and those that launch ahead */

struct Crowd {
  CmDevice *device;
  CmGroup *group;
  pthread_mutex_t lock;
  pthread_cond_t sent;
  int size, waiting, round;
  CmLane *lanes[]; /* of those who wait */
};

struct Seat {
  Crowd *crowd;
  const CmBackend *backend;
  CmLane *lanes[LANES];
  CmFence *fence;
  int turn;
};

Crowd *crowd_new(CmDevice *device, int size, CmStatus *status) {
  CmGroup *group = device->backend->group_new(device, status);
  Crowd *crowd = group ? malloc(sizeof *crowd + (size_t)size * sizeof(CmLane *)) : NULL;
  if (crowd)
    *crowd =
        (Crowd){device, group, PTHREAD_MUTEX_INITIALIZER, PTHREAD_COND_INITIALIZER, size, 0, 0};
  return crowd;
}

void crowd_free(Crowd *crowd) {
  crowd->device->backend->group_free(crowd->group);
  free(crowd);
}

/* Jobs are submitted only here, or another thread's upload would take them along. The first thread
 * to wait for its lane then sends all. */
static void release_if_complete(Crowd *crowd) {
  if (crowd->waiting < crowd->size)
    return;
  while (crowd->waiting > 0)
    crowd->device->backend->submit(crowd->lanes[--crowd->waiting]);
  crowd->round++;
  pthread_cond_broadcast(&crowd->sent);
}

Seat *seat_new(Crowd *crowd, CmStatus *status) {
  const CmBackend *backend = crowd->device->backend;
  Seat seat = {.crowd = crowd, .backend = backend};
  seat.fence = backend->fence_new(crowd->device, status);
  bool made = seat.fence;
  for (int i = 0; made && i < LANES; i++) {
    seat.lanes[i] = backend->member_new(crowd->group, status);
    made = seat.lanes[i];
  }
  Seat *kept = made ? malloc(sizeof *kept) : NULL;
  if (kept)
    *kept = seat;
  return kept;
}

void seat_free(Seat *seat) {
  Crowd *crowd = seat->crowd;
  pthread_mutex_lock(&crowd->lock);
  crowd->size--;
  release_if_complete(crowd);
  pthread_mutex_unlock(&crowd->lock);
  for (int i = 0; i < LANES; i++)
    seat->backend->lane_free(seat->lanes[i]);
  seat->backend->fence_free(crowd->device, seat->fence);
  free(seat);
}

CmLane *seat_lane(const Seat *seat) {
  return seat->lanes[0];
}

bool seat_launch(Seat *seat, const CmOperationInfo *operation, void *job, CmStatus *status) {
  Crowd *crowd = seat->crowd;
  CmLane *lane = seat_lane(seat);
  if (!seat->backend->await(lane, seat->fence, status) ||
      !seat->backend->launch(lane, operation, job, status))
    return false;
  pthread_mutex_lock(&crowd->lock);
  int round = crowd->round;
  crowd->lanes[crowd->waiting++] = lane;
  release_if_complete(crowd);
  while (crowd->round == round)
    pthread_cond_wait(&crowd->sent, &crowd->lock);
  pthread_mutex_unlock(&crowd->lock);
  return true;
}

bool seat_launch_ahead(Seat *seat, const CmOperationInfo *operation, void *job, CmStatus *status) {
  CmLane *lane = seat->lanes[1 + seat->turn++ % (LANES - 1)];
  return seat->backend->await(lane, seat->fence, status) &&
         seat->backend->launch(lane, operation, job, status) &&
         seat->backend->signal(lane, seat->fence, status);
}
