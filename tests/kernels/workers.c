/* The pool runs each piece once and within its handle's share: for several callers at once, from
 * within a piece, beside a job that is stuck, and after its threads slept. */
#include "cpu/workers.h"

#include <dirent.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <unistd.h>

enum { THREADS = 4, CALLERS = 3, ROUNDS = 1000, MOST_PIECES = 37, SLEEP_PERIOD = 100 };
enum { HANDLES = 20, DEPTH = 70 /* more jobs than the pool can hold */ };

static atomic_int faults;

static void expect(bool holds, const char *claim) {
  if (!holds && faults++ == 0)
    printf("it is not so that %s\n", claim);
}

typedef struct {
  CmWorkers *workers;
  int depth; /* of the jobs within its first piece */
  atomic_bool busy[THREADS];
  int runs[MOST_PIECES];
} Counting;

static void run_counted(CmWorkers *workers, int pieces, int depth);

static void count_piece(void *data, int64_t piece, int thread) {
  Counting *job = data;
  if (thread >= cm_workers_count(job->workers) || atomic_exchange(&job->busy[thread], true))
    return;
  if (piece == 0 && job->depth > 0)
    run_counted(job->workers, MOST_PIECES, job->depth - 1);
  job->runs[piece]++;
  job->busy[thread] = false;
}

static void run_counted(CmWorkers *workers, int pieces, int depth) {
  Counting job = {.workers = workers, .depth = depth};
  cm_workers_run(workers, pieces, count_piece, &job);
  for (int piece = 0; piece < MOST_PIECES; piece++)
    expect(job.runs[piece] == (piece < pieces), "each piece runs once, on a thread of its own");
}

/* Uses a handle that others have too, and handles of its own that come and go. */
static void *call(void *shared) {
  for (int round = 0; round < ROUNDS; round++) {
    CmWorkers *own = cm_workers_new(1 + round % THREADS);
    run_counted(own, round % MOST_PIECES, round % 3);
    cm_workers_free(own);
    if (shared)
      run_counted(shared, round % MOST_PIECES, 0);
    if (round % SLEEP_PERIOD == 0)
      usleep(1000);
  }
  return NULL;
}

static void check_callers(CmWorkers *shared) {
  pthread_t callers[CALLERS];
  for (int i = 0; i < CALLERS; i++)
    pthread_create(&callers[i], NULL, call, shared);
  for (int i = 0; i < CALLERS; i++)
    pthread_join(callers[i], NULL);
}

typedef struct {
  CmWorkers *workers;
  pthread_barrier_t barrier;
} Stuck;

static void meet_twice(void *data, int64_t piece, int thread) {
  pthread_barrier_wait(&((Stuck *)data)->barrier);
  pthread_barrier_wait(&((Stuck *)data)->barrier);
}

static void *run_stuck(void *data) {
  cm_workers_run(((Stuck *)data)->workers, THREADS, meet_twice, data);
  return NULL;
}

/* Ends only if every sleeping thread takes a piece, and another job runs while they hold them. */
static void check_stuck_job(CmWorkers *workers) {
  Stuck stuck = {.workers = workers};
  pthread_barrier_init(&stuck.barrier, NULL, THREADS + 1);
  usleep(2000);
  pthread_t caller;
  pthread_create(&caller, NULL, run_stuck, &stuck);
  pthread_barrier_wait(&stuck.barrier);
  run_counted(workers, MOST_PIECES, 1);
  pthread_barrier_wait(&stuck.barrier);
  pthread_join(caller, NULL);
}

static int count_threads(void) {
  DIR *tasks = opendir("/proc/self/task");
  int count = 0;
  while (tasks && readdir(tasks))
    count++;
  if (tasks)
    closedir(tasks);
  return count;
}

static void check_that_handles_share_threads(void) {
  CmWorkers *handles[HANDLES] = {cm_workers_new(0)};
  int with_one = count_threads();
  for (int i = 1; i < HANDLES; i++)
    handles[i] = cm_workers_new(0);
  expect(count_threads() == with_one, "further handles start no threads");
  for (int i = 0; i < HANDLES; i++)
    cm_workers_free(handles[i]);
}

int main(void) {
  check_that_handles_share_threads();
  check_callers(NULL);
  CmWorkers *workers = cm_workers_new(THREADS);
  check_callers(workers);
  run_counted(workers, MOST_PIECES, DEPTH);
  check_stuck_job(workers);
  cm_workers_free(workers);
  printf("%d faults\n", (int)faults);
  return faults != 0;
}
