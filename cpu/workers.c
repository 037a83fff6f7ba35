#include "cpu/workers.h"

#include <limits.h>
#include <linux/futex.h>
#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

enum {
  /* Waking a sleeper costs about this long, and the stages of one operation follow closer. */
  SPIN_NANOSECONDS = 50000,
  /* While others are still at a job, its next stage is likely to follow. */
  SPIN_IN_JOB_NANOSECONDS = 1000000,
  APART = 128, /* bytes between words that different threads write */
};

/* The door's word: whether a job takes helpers, and how many are inside. */
enum { OPEN = 1, HELPER = 2 };

typedef struct {
  CmWorkers *workers;
  pthread_t thread;
  int index;
} Helper;

struct CmWorkers {
  pthread_mutex_t turn; /* held by the caller whose job runs */

  /* The job is written only while the door is shut and nobody is inside. */
  _Alignas(APART) atomic_uint round; /* goes up as a job starts and ends: odd while one runs */
  CmPieceFunction function;
  void *data;
  int64_t pieces;
  atomic_bool stopping;

  _Alignas(APART) atomic_uint door;
  _Alignas(APART) atomic_int_fast64_t next_piece;
  _Alignas(APART) atomic_int sleepers;
  atomic_bool caller_sleeps;

  int count;
  Helper helpers[];
};

/* A container's share of the processors, where cgroup v2 sets one. */
static long quota_cpus(void) {
  char text[64] = "", *rest;
  FILE *file = fopen("/sys/fs/cgroup/cpu.max", "re");
  if (!file)
    return 0;
  (void)!fgets(text, sizeof text, file);
  (void)fclose(file);
  long quota = strtol(text, &rest, 10), period = strtol(rest, NULL, 10);
  return quota > 0 && period > 0 ? (quota + period - 1) / period : 0;
}

int cm_usable_cpus(void) {
  cpu_set_t set;
  long cpus =
      sched_getaffinity(0, sizeof set, &set) == 0 ? CPU_COUNT(&set) : sysconf(_SC_NPROCESSORS_ONLN);
  long quota = quota_cpus();
  if (quota > 0 && quota < cpus)
    cpus = quota;
  return cpus < 1 ? 1 : (int)cpus;
}

static int64_t nanoseconds(void) {
  struct timespec now;
  clock_gettime(CLOCK_MONOTONIC, &now);
  return now.tv_sec * INT64_C(1000000000) + now.tv_nsec;
}

/* May return early. A condition variable would pass the woken through its mutex one by one. */
static void sleep_while(atomic_uint *word, unsigned value) {
  syscall(SYS_futex, word, FUTEX_WAIT_PRIVATE, value, NULL, NULL, 0);
}

static void wake_all(atomic_uint *word) {
  syscall(SYS_futex, word, FUTEX_WAKE_PRIVATE, INT_MAX, NULL, NULL, 0);
}

/* Yields as it spins, in case a thread with work to do waits for this processor. */
static void await_next_round(CmWorkers *workers, unsigned round) {
  int64_t end = nanoseconds() + (round % 2 ? SPIN_IN_JOB_NANOSECONDS : SPIN_NANOSECONDS);
  while (workers->round == round && nanoseconds() < end)
    sched_yield();
  while (workers->round == round) {
    workers->sleepers++;
    sleep_while(&workers->round, round);
    workers->sleepers--;
  }
}

static void await_helpers(CmWorkers *workers) {
  for (int64_t end = nanoseconds() + SPIN_NANOSECONDS; nanoseconds() < end;) {
    if (workers->door == 0)
      return;
  }
  workers->caller_sleeps = true;
  for (unsigned door; (door = workers->door) != 0;)
    sleep_while(&workers->door, door);
  workers->caller_sleeps = false;
}

static void take_pieces(CmWorkers *workers, int thread) {
  for (int64_t piece; (piece = workers->next_piece++) < workers->pieces;)
    workers->function(workers->data, piece, thread);
}

/* A helper that wakes late finds the door shut, so a job never waits for a sleeper. */
static void *help(void *data) {
  Helper *helper = data;
  CmWorkers *workers = helper->workers;
  for (unsigned round; round = workers->round, !workers->stopping;) {
    if (round % 2) {
      if (atomic_fetch_add(&workers->door, HELPER) & OPEN)
        take_pieces(workers, helper->index);
      if (atomic_fetch_sub(&workers->door, HELPER) == HELPER && workers->caller_sleeps)
        wake_all(&workers->door);
    }
    await_next_round(workers, round);
  }
  return NULL;
}

CmWorkers *cm_workers_new(int threads) {
  if (threads <= 0)
    threads = cm_usable_cpus();
  size_t size = sizeof(CmWorkers) + (size_t)threads * sizeof(Helper);
  void *memory;
  if (posix_memalign(&memory, APART, size) != 0)
    return NULL;
  CmWorkers *workers = memset(memory, 0, size);
  pthread_mutex_init(&workers->turn, NULL);
  /* Results do not depend on the count, so a thread that the system refuses is done without. */
  for (workers->count = 1; workers->count < threads; workers->count++) {
    Helper *helper = &workers->helpers[workers->count];
    *helper = (Helper){.workers = workers, .index = workers->count};
    if (pthread_create(&helper->thread, NULL, help, helper) != 0)
      break;
    pthread_setname_np(helper->thread, "cudamatrix");
  }
  return workers;
}

void cm_workers_free(CmWorkers *workers) {
  if (!workers)
    return;
  workers->stopping = true;
  workers->round += 2;
  wake_all(&workers->round);
  for (int i = 1; i < workers->count; i++)
    pthread_join(workers->helpers[i].thread, NULL);
  pthread_mutex_destroy(&workers->turn);
  free(workers);
}

int cm_workers_count(const CmWorkers *workers) {
  return workers->count;
}

void cm_workers_run(CmWorkers *workers, int64_t pieces, CmPieceFunction function, void *data) {
  pthread_mutex_lock(&workers->turn);
  workers->function = function;
  workers->data = data;
  workers->pieces = pieces;
  workers->next_piece = 0;
  if (pieces > 1 && workers->count > 1) {
    workers->door += OPEN;
    workers->round++;
    if (workers->sleepers > 0)
      wake_all(&workers->round);
    take_pieces(workers, 0);
    workers->door -= OPEN;
    await_helpers(workers);
    workers->round++;
  } else {
    take_pieces(workers, 0);
  }
  pthread_mutex_unlock(&workers->turn);
}
