/* The pool runs each piece once, also for several callers at once and after its threads slept. */
#include "cpu/workers.h"

#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <unistd.h>

enum { THREADS = 4, CALLERS = 3, ROUNDS = 2000, MOST_PIECES = 37, SLEEP_PERIOD = 100 };

static CmWorkers *workers;
static atomic_bool busy[THREADS];
static atomic_int faults;

static void count_piece(void *data, int64_t piece, int thread) {
  if (thread >= cm_workers_count(workers) || atomic_exchange(&busy[thread], true)) {
    faults++;
    return;
  }
  ((int *)data)[piece]++;
  busy[thread] = false;
}

static void *call(void *unused) {
  for (int round = 0; round < ROUNDS; round++) {
    int runs[MOST_PIECES] = {0}, pieces = round % MOST_PIECES;
    cm_workers_run(workers, pieces, count_piece, runs);
    for (int piece = 0; piece < MOST_PIECES; piece++)
      faults += runs[piece] != (piece < pieces);
    if (round % SLEEP_PERIOD == 0)
      usleep(1000);
  }
  return NULL;
}

/* Ends only when every thread holds a piece. */
static void meet(void *barrier, int64_t piece, int thread) {
  pthread_barrier_wait(barrier);
}

int main(void) {
  workers = cm_workers_new(THREADS);
  pthread_t callers[CALLERS];
  for (int i = 0; i < CALLERS; i++)
    pthread_create(&callers[i], NULL, call, NULL);
  for (int i = 0; i < CALLERS; i++)
    pthread_join(callers[i], NULL);
  pthread_barrier_t barrier;
  pthread_barrier_init(&barrier, NULL, THREADS);
  usleep(1000);
  cm_workers_run(workers, THREADS, meet, &barrier);
  cm_workers_free(workers);
  printf("%d faults\n", (int)faults);
  return faults != 0;
}
