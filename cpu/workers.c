#include "cpu/workers.h"

#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

/* Waking a sleeper costs about this long, and the stages of one operation follow closer. */
enum { SPIN_NANOSECONDS = 50000 };

/* The door's word: whether a job takes helpers, how many are inside, and the job's number. */
#define OPEN UINT64_C(1)
#define HELPER UINT64_C(2)
#define JOB (UINT64_C(1) << 32)

typedef struct {
  CmWorkers *workers;
  pthread_t thread;
  int index;
} Helper;

struct CmWorkers {
  pthread_mutex_t turn; /* held by the caller whose job runs */
  pthread_mutex_t sleep;
  pthread_cond_t opened, emptied;
  atomic_uint_fast64_t door;
  atomic_bool stopping;

  /* Written only while the door is shut and nobody is inside. */
  CmPieceFunction function;
  void *data;
  int64_t pieces;
  atomic_int_fast64_t next_piece;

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

typedef bool (*Condition)(CmWorkers *workers, uint64_t last_job);

static bool has_news(CmWorkers *workers, uint64_t last_job) {
  return workers->door / JOB != last_job || workers->stopping;
}

static bool is_empty(CmWorkers *workers, uint64_t last_job) {
  return workers->door % JOB == 0;
}

static void await(CmWorkers *workers, pthread_cond_t *signal, Condition holds, uint64_t last_job) {
  for (int64_t start = nanoseconds(); nanoseconds() - start < SPIN_NANOSECONDS;) {
    if (holds(workers, last_job))
      return;
  }
  pthread_mutex_lock(&workers->sleep);
  while (!holds(workers, last_job))
    pthread_cond_wait(signal, &workers->sleep);
  pthread_mutex_unlock(&workers->sleep);
}

static void announce(CmWorkers *workers, pthread_cond_t *signal) {
  pthread_mutex_lock(&workers->sleep);
  pthread_mutex_unlock(&workers->sleep);
  pthread_cond_broadcast(signal);
}

static void take_pieces(CmWorkers *workers, int thread) {
  for (int64_t piece; (piece = workers->next_piece++) < workers->pieces;)
    workers->function(workers->data, piece, thread);
}

/* A helper that wakes late finds the door shut, so a job never waits for a sleeper. */
static void *help(void *data) {
  Helper *helper = data;
  CmWorkers *workers = helper->workers;
  for (uint64_t last_job = 0; !workers->stopping;) {
    await(workers, &workers->opened, has_news, last_job);
    uint_fast64_t door = workers->door;
    while ((door & OPEN) && !atomic_compare_exchange_weak(&workers->door, &door, door + HELPER))
      continue;
    last_job = door / JOB;
    if (door & OPEN) {
      take_pieces(workers, helper->index);
      if ((workers->door -= HELPER) % JOB == 0)
        announce(workers, &workers->emptied);
    }
  }
  return NULL;
}

CmWorkers *cm_workers_new(int threads) {
  if (threads <= 0)
    threads = cm_usable_cpus();
  CmWorkers *workers = calloc(1, sizeof *workers + (size_t)threads * sizeof(Helper));
  if (!workers)
    return NULL;
  pthread_mutex_init(&workers->turn, NULL);
  pthread_mutex_init(&workers->sleep, NULL);
  pthread_cond_init(&workers->opened, NULL);
  pthread_cond_init(&workers->emptied, NULL);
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
  announce(workers, &workers->opened);
  for (int i = 1; i < workers->count; i++)
    pthread_join(workers->helpers[i].thread, NULL);
  pthread_cond_destroy(&workers->emptied);
  pthread_cond_destroy(&workers->opened);
  pthread_mutex_destroy(&workers->sleep);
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
    workers->door += JOB + OPEN;
    announce(workers, &workers->opened);
    take_pieces(workers, 0);
    workers->door -= OPEN;
    await(workers, &workers->emptied, is_empty, 0);
  } else {
    take_pieces(workers, 0);
  }
  pthread_mutex_unlock(&workers->turn);
}
