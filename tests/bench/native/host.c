/* What the host's memory can do at best, on as many threads as a CPU lane has. */
#include <stdatomic.h>
#include <string.h>

#include "cpu/workers.h"
#include "tests/bench/native/bench.h"

typedef uint64_t HalfLine __attribute__((vector_size(32)));

typedef struct {
  char *to;
  const char *from;
  size_t size, share;
  atomic_uint_fast64_t seen;
} Pass;

#ifdef __x86_64__
__attribute__((target_clones("avx2", "default")))
#endif
static uint64_t
read_lines(const HalfLine *halves, size_t count) {
  HalfLine even = {0}, odd = {0};
  for (size_t i = 0; i + 1 < count; i += 2) {
    even ^= halves[i];
    odd ^= halves[i + 1];
  }
  even ^= odd;
  return even[0] ^ even[1] ^ even[2] ^ even[3];
}

static void pass_share(void *data, int64_t share, int thread) {
  Pass *pass = data;
  size_t first = (size_t)share * pass->share;
  size_t size = pass->size - first < pass->share ? pass->size - first : pass->share;
  if (pass->to)
    memcpy(pass->to + first, pass->from + first, size);
  else
    pass->seen ^= read_lines((const HalfLine *)(pass->from + first), size / sizeof(HalfLine));
}

void *bench_workers_new(int threads) {
  return cm_workers_new(threads);
}

void bench_workers_free(void *workers) {
  cm_workers_free(workers);
}

uint64_t bench_host_pass(void *workers, void *to, const void *from, size_t size) {
  size_t share = (size / (size_t)cm_workers_count(workers) / 64 + 1) * 64;
  Pass pass = {.to = to, .from = from, .size = size, .share = share};
  cm_workers_run(workers, (int64_t)((size + share - 1) / share), pass_share, &pass);
  return pass.seen;
}
