#include "cpu/workers.h"

#include <fenv.h>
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
  APART = 128,    /* bytes between words that different threads write */
  MOST_JOBS = 64, /* at once; the caller of one more runs it alone */
};

/* A job's `entry`: whether it takes helpers, and how many are inside. */
enum { OPEN = 1, HELPER = 2 };

/* Its helpers are `threads` - 1 of the pool's first `pool_size`, in a ring from `first_helper`. A
 * helper so keeps its `thread`, and that thread's scratch in its cache, from one job to the next.
 */
typedef struct {
  /* These are written only while it is not open and no helper is inside. */
  _Alignas(APART) CmPieceFunction function;
  void *data;
  int64_t pieces;
  int threads, first_helper, pool_size;

  _Alignas(APART) atomic_uint entry;
  atomic_bool caller_sleeps;
  _Alignas(APART) atomic_int_fast64_t next_piece;
} Job;

typedef struct Helper {
  struct Helper *next;
  pthread_t thread;
  int index;
} Helper;

static struct {
  pthread_mutex_t lock; /* for these three, and to start and stop helpers */
  Helper *helpers;
  int64_t wanted; /* helpers, summed over the handles */
  atomic_int size;

  _Alignas(APART) atomic_uint epoch; /* goes up as a job starts or ends */
  atomic_uint_fast64_t running;      /* a bit for each of `jobs` */
  atomic_bool stopping;
  _Alignas(APART) atomic_int sleepers;
  Job jobs[MOST_JOBS];
} pool = {.lock = PTHREAD_MUTEX_INITIALIZER};

struct CmWorkers {
  int threads;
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
static void sleep_while(atomic_uint *word, unsigned value, unsigned own_bits) {
  syscall(SYS_futex, word, FUTEX_WAIT_BITSET_PRIVATE, value, NULL, NULL, own_bits);
}

static void wake(atomic_uint *word, unsigned bits) {
  syscall(SYS_futex, word, FUTEX_WAKE_BITSET_PRIVATE, INT_MAX, NULL, NULL, bits);
}

static unsigned wake_bit(int helper) {
  return 1U << helper % 32;
}

/* Yields as it spins, in case a thread with work to do waits for this processor. */
static void await_next_epoch(int helper, unsigned epoch, int64_t spin_until) {
  while (pool.epoch == epoch && nanoseconds() < spin_until)
    sched_yield();
  while (pool.epoch == epoch) {
    pool.sleepers++;
    sleep_while(&pool.epoch, epoch, wake_bit(helper));
    pool.sleepers--;
  }
}

static bool run_next_piece(Job *job, int thread) {
  int64_t piece = job->next_piece++;
  if (piece < job->pieces)
    job->function(job->data, piece, thread);
  return piece < job->pieces;
}

/* What a helper found, as flags. */
enum { OWN_JOB = 1, MORE_PIECES = 2 };

/* Stays with a job that is the only one, and else runs one piece, so that jobs take turns. A helper
 * that wakes late finds the job shut, so a job never waits for a sleeper. */
static unsigned help_with(int slot, int helper) {
  Job *job = &pool.jobs[slot];
  unsigned found = 0;
  if (!(job->entry & OPEN))
    return found;
  if ((atomic_fetch_add(&job->entry, HELPER) & OPEN) && helper < job->pool_size) {
    int thread = 1 + (helper + job->pool_size - job->first_helper) % job->pool_size;
    bool more = thread < job->threads;
    while (more && (more = run_next_piece(job, thread)) && pool.running == UINT64_C(1) << slot)
      continue;
    found = (thread < job->threads ? OWN_JOB : 0) | (more ? MORE_PIECES : 0);
  }
  if (atomic_fetch_sub(&job->entry, HELPER) == HELPER && job->caller_sleeps)
    wake(&job->entry, FUTEX_BITSET_MATCH_ANY);
  return found;
}

void cm_keep_subnormals(void) {
  volatile double least = 0x1p-1074;
  if (least + least == 0)
    fesetenv(FE_DFL_ENV);
}

static void *help(void *data) {
  cm_keep_subnormals();
  int helper = ((const Helper *)data)->index;
  int64_t spin_until = 0;
  for (unsigned epoch; epoch = pool.epoch, !pool.stopping;) {
    unsigned found = 0;
    for (uint64_t slots = pool.running; slots; slots &= slots - 1)
      found |= help_with(__builtin_ctzll(slots), helper);
    if (found & MORE_PIECES)
      continue;
    int64_t now = nanoseconds();
    if (found)
      spin_until = now + SPIN_IN_JOB_NANOSECONDS;
    else if (spin_until > now + SPIN_NANOSECONDS)
      spin_until = now + SPIN_NANOSECONDS;
    await_next_epoch(helper, epoch, spin_until);
  }
  return NULL;
}

/* Results do not depend on the count, so a thread that the system refuses is done without. */
static bool start_helper(void) {
  Helper *helper = malloc(sizeof *helper);
  if (!helper)
    return false;
  *helper = (Helper){.next = pool.helpers, .index = pool.size};
  if (pthread_create(&helper->thread, NULL, help, helper) != 0) {
    free(helper);
    return false;
  }
  pthread_setname_np(helper->thread, "cudamatrix");
  pool.helpers = helper;
  pool.size++;
  return true;
}

static void stop_helpers(void) {
  pool.stopping = true;
  pool.epoch++;
  wake(&pool.epoch, FUTEX_BITSET_MATCH_ANY);
  while (pool.helpers) {
    Helper *helper = pool.helpers;
    pthread_join(helper->thread, NULL);
    pool.helpers = helper->next;
    free(helper);
  }
  pool.size = 0;
  pool.stopping = false;
}

/* A child has none of the pool's threads, nor those whose jobs were running. */
static void forget_helpers(void) {
  pool.lock = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER;
  pool.helpers = NULL;
  pool.size = pool.sleepers = 0;
  pool.running = 0;
  pool.stopping = false;
  memset(pool.jobs, 0, sizeof pool.jobs);
}

static void watch_forks(void) {
  pthread_atfork(NULL, NULL, forget_helpers);
}

/* The pool has as many threads as its handles could use, but more than the CPUs only where one
 * handle alone asks for them. */
CmWorkers *cm_workers_new(int threads) {
  static pthread_once_t once = PTHREAD_ONCE_INIT;
  pthread_once(&once, watch_forks);
  CmWorkers *workers = malloc(sizeof *workers);
  if (!workers)
    return NULL;
  int cpus = cm_usable_cpus();
  workers->threads = threads > 0 ? threads : cpus;
  int most = (threads > cpus ? threads : cpus) - 1;
  pthread_mutex_lock(&pool.lock);
  pool.wanted += workers->threads - 1;
  while (pool.size < most && pool.size < pool.wanted && start_helper())
    continue;
  pthread_mutex_unlock(&pool.lock);
  return workers;
}

void cm_workers_free(CmWorkers *workers) {
  if (!workers)
    return;
  pthread_mutex_lock(&pool.lock);
  pool.wanted -= workers->threads - 1;
  if (pool.wanted == 0 && pool.helpers)
    stop_helpers();
  pthread_mutex_unlock(&pool.lock);
  free(workers);
}

int cm_workers_count(const CmWorkers *workers) {
  return workers->threads;
}

/* The lowest that is free, or -1. */
static int claim_slot(void) {
  for (uint_fast64_t taken = pool.running; taken != UINT64_MAX;) {
    int slot = __builtin_ctzll(~taken);
    if (atomic_compare_exchange_weak(&pool.running, &taken, taken | UINT64_C(1) << slot))
      return slot;
  }
  return -1;
}

static void open_job(Job *job) {
  job->next_piece = 0;
  job->entry += OPEN;
  pool.epoch++;
  unsigned bits = 0;
  for (int thread = 1; thread < job->threads; thread++)
    bits |= wake_bit((job->first_helper + thread - 1) % job->pool_size);
  if (pool.sleepers > 0)
    wake(&pool.epoch, bits);
}

static void close_job(Job *job) {
  job->entry -= OPEN;
  for (int64_t end = nanoseconds() + SPIN_NANOSECONDS; nanoseconds() < end;) {
    if (job->entry == 0)
      return;
  }
  job->caller_sleeps = true;
  for (unsigned entry; (entry = job->entry) != 0;)
    sleep_while(&job->entry, entry, FUTEX_BITSET_MATCH_ANY);
  job->caller_sleeps = false;
}

void cm_workers_run(CmWorkers *workers, int64_t pieces, CmPieceFunction function, void *data) {
  int pool_size = pool.size;
  int slot = pieces > 1 && workers->threads > 1 && pool_size > 0 ? claim_slot() : -1;
  if (slot < 0) {
    for (int64_t piece = 0; piece < pieces; piece++)
      function(data, piece, 0);
    return;
  }
  Job *job = &pool.jobs[slot];
  job->function = function;
  job->data = data;
  job->pieces = pieces;
  job->threads = workers->threads;
  job->pool_size = pool_size;
  /* Jobs that run at once have other helpers, as far as the pool has them. */
  job->first_helper = (int)((int64_t)slot * (workers->threads - 1) % pool_size);
  open_job(job);
  while (run_next_piece(job, 0))
    continue;
  close_job(job);
  pool.running &= ~(UINT64_C(1) << slot);
  pool.epoch++;
}
