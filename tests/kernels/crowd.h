/* Threads with members of one group, who all launch a job before any of those is sent. */
#pragma once

#include "caps/backend.h"

typedef struct Crowd Crowd;
typedef struct Seat Seat; /* one thread's */

/* Exactly `size` seats must be made. */
Crowd *crowd_new(CmDevice *device, int size, CmStatus *status);
void crowd_free(Crowd *crowd);

Seat *seat_new(Crowd *crowd, CmStatus *status);
void seat_free(Seat *seat);
CmLane *seat_lane(const Seat *seat);

/* On the seat's lane. Returns once every seat has launched a job or left. */
bool seat_launch(Seat *seat, const CmOperationInfo *operation, void *job, CmStatus *status);
/* On another member, with a fence between it and the seat's next job. */
bool seat_launch_ahead(Seat *seat, const CmOperationInfo *operation, void *job, CmStatus *status);
