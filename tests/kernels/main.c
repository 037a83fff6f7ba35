/* Holds every level of the CPU back end, and the CUDA back end, against plain loops. */
#include <getopt.h>
#include <inttypes.h>
#include <math.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "cpu/cpu.h"
#include "tests/kernels/trial.h"
#ifdef WITH_GPU
#include "gpu/gpu.h"
#endif

#define NAME_OF(name, Job) #name " "
#define OPERATION_NAMES CM_OPERATIONS(NAME_OF)

static const char usage[] =
    "Usage: kernel-test [OPTION...] [OPERATION...] [BACKEND...]\n"
    "  OPERATION   " OPERATION_NAMES "(all by default)\n"
    "  BACKEND     cpu, one of its levels, or cuda; all by default\n"
    "  --jobs N    jobs for each operation (600)\n"
    "  --quick     100 smaller jobs, for sanitizers and emulators\n"
    "  --seed N    another set of jobs\n"
    "  --only N    one job, by the number that its failure gave\n"
    "  --verbose   print each job before it runs\n"
    "The exit status is 1 after a failure, and 77 where nothing could run.\n";

enum { MAX_TARGETS = 8, MAX_UPLOADS = 16, FAILURES_SHOWN = 8, SKIPPED = 77 };

struct Target {
  const char *name;
  CmDevice *device; /* NULL: skipped, for the reason in `status` */
  CmLane *lane;
  CmStatus status;
  uint64_t digest;
  bool ran;
  int failures;
};

#define ENTRY(name, Job) {&cm_##name##_operation, check_##name},

static const struct {
  const CmOperationInfo *info;
  void (*check)(Trial *trial);
} operations[] = {CM_OPERATIONS(ENTRY)};

enum { N_OPERATIONS = sizeof operations / sizeof *operations };

static struct { int jobs, seed, only, quick, verbose; } options = {.only = -1};

static Target targets[MAX_TARGETS];
static int n_targets;
static void *uploads[MAX_UPLOADS];
static int n_uploads;
static void **borrowed;
static size_t n_borrowed;

static void *needed(void *memory, const char *reason) {
  if (!memory) {
    printf("cannot go on: %s\n", reason);
    exit(EXIT_FAILURE);
  }
  return memory;
}

void *borrow(int64_t count, size_t size) {
  borrowed = needed(realloc(borrowed, (n_borrowed + 1) * sizeof *borrowed), "out of memory");
  return borrowed[n_borrowed++] = needed(calloc(count ? count : 1, size), "out of memory");
}

void describe(Trial *trial, const char *format, ...) {
  size_t used = strlen(trial->parameters);
  va_list arguments;
  va_start(arguments, format);
  (void)vsnprintf(trial->parameters + used, sizeof trial->parameters - used, format, arguments);
  va_end(arguments);
}

static void print_job(const Trial *trial) {
  printf("%s %s%s --seed %d --only %d:%s\n", trial->operation->name, trial->target->name,
         options.quick ? " --quick" : "", options.seed, trial->job, trial->parameters);
}

bool expect(Trial *trial, bool holds, const char *format, ...) {
  if (holds || trial->failed)
    return holds;
  trial->failed = true;
  if (trial->target->failures++ < FAILURES_SHOWN) {
    printf("wrong: ");
    print_job(trial);
    printf("    ");
    va_list arguments;
    va_start(arguments, format);
    vprintf(format, arguments);
    va_end(arguments);
    printf("\n");
  }
  return false;
}

void expect_whole(Trial *trial, const char *name, int64_t index, CmInt128 got, CmInt128 wanted) {
  if (got != wanted) {
    expect(trial, false, "%s[%" PRId64 "] is %.0Lf, not %.0Lf (off by %Lg)", name, index,
           (long double)got, (long double)wanted, (long double)(got - wanted));
  }
}

void expect_near(Trial *trial, const char *name, int64_t index, double got, long double wanted,
                 long double tolerance) {
  trial->digest = (trial->digest ^ (CmValue){.f = got}.u) * UINT64_C(0x9e3779b97f4a7c15);
  trial->digest ^= trial->digest >> 29;
  if (got != wanted && !(fabsl(got - wanted) <= tolerance)) {
    expect(trial, false, "%s[%" PRId64 "] is %.17g, not %.17Lg within %.3Lg", name, index, got,
           wanted, tolerance);
  }
}

static void finish_target(Trial *trial) {
  Target *target = trial->target;
  while (n_uploads > 0)
    target->device->backend->release(target->device, CM_MEMORY_DEVICE, uploads[--n_uploads]);
  for (const Target *other = targets; other <= target; other++) {
    if (other->ran && other->device->backend == target->device->backend) {
      expect(trial, other->digest == trial->digest, "the bits differ from those of %s",
             other == target ? "its first run" : other->name);
    }
  }
  target->digest = trial->digest;
}

/* Each level of the CPU is compared with the one before. CUDA runs a job with rounded results
 * twice, to be compared with itself. */
bool next_target(Trial *trial) {
  Target *target = targets;
  if (trial->target) {
    finish_target(trial);
    target = trial->target;
    bool again = target->device->backend->discrete && !target->ran && !trial->failed &&
                 !options.quick && trial->digest != 0;
    target->ran = !trial->failed;
    target += !again;
  }
  while (target < targets + n_targets && !target->device)
    target++;
  if (target == targets + n_targets)
    return false;
  trial->target = target;
  trial->digest = 0;
  trial->failed = false;
  if (options.verbose)
    print_job(trial);
  return true;
}

static void copy(Trial *trial, void *to, const void *from, size_t bytes) {
  Target *target = trial->target;
  const CmBackend *backend = target->device->backend;
  CmCopy all = {.to = to, .from = from, .bytes = bytes, .rows = 1};
  bool copied = backend->copy(target->lane, &all, &target->status) &&
                backend->wait(target->lane, &target->status);
  expect(trial, copied, "a copy failed: %s", target->status.text);
}

/* Host memory gets no byte to spare, so that a sanitizer sees any read past the last cell. */
CmView upload(Trial *trial, const Frame *frame) {
  CmView view = frame->view;
  if (!view.data)
    return view;
  Target *target = trial->target;
  const CmBackend *backend = target->device->backend;
  char *memory = backend->allocate(target->device, CM_MEMORY_DEVICE, frame->size, &target->status);
  if (!expect(trial, memory, "an allocation failed: %s", target->status.text))
    return view;
  uploads[n_uploads++] = memory;
  copy(trial, memory, frame->bytes, frame->size);
  view.data = memory + ((uint8_t *)frame->view.data - frame->bytes);
  return view;
}

const uint8_t *download(Trial *trial, const Frame *frame, const CmView *uploaded) {
  uint8_t *bytes = borrow(1, frame->size);
  copy(trial, bytes, (char *)uploaded->data - ((uint8_t *)frame->view.data - frame->bytes),
       frame->size);
  return bytes;
}

bool launch(Trial *trial, void *job) {
  Target *target = trial->target;
  const CmBackend *backend = target->device->backend;
  if (trial->failed)
    return false;
  bool done = backend->launch(target->lane, trial->operation, job, &target->status) &&
              backend->wait(target->lane, &target->status) &&
              backend->collect(target->lane, trial->operation, job, &target->status);
  return expect(trial, done, "the job failed: %s", target->status.text);
}

static void run_job(int operation, int job) {
  int64_t large = options.quick ? 600000 : 2500000;
  Trial trial = {.random = (uint64_t)options.seed << 32 | (uint64_t)job << 8 | operation,
                 .cells = job % 50 == 49 ? large
                          : job % 5 == 4 ? 100000
                                         : 4000,
                 .operation = operations[operation].info,
                 .job = job};
  for (int i = 0; i < n_targets; i++)
    targets[i].ran = false;
  operations[operation].check(&trial);
  while (n_borrowed > 0)
    free(borrowed[--n_borrowed]);
}

typedef struct {
  int passed, failed, skipped;
} Outcomes;

static void run_operation(int operation, Outcomes *outcomes) {
  int first = options.only < 0 ? 0 : options.only, jobs = options.only < 0 ? options.jobs : 1;
  for (int job = first; job < first + jobs; job++)
    run_job(operation, job);
  for (Target *target = targets; target < targets + n_targets; target++) {
    printf("%-9s %-6s ", operations[operation].info->name, target->name);
    if (!target->device) {
      printf("skipped: %s\n", target->status.text);
      outcomes->skipped++;
    } else if (target->failures) {
      printf("FAILED %d of %d jobs on %s\n", target->failures, jobs, target->device->name);
      outcomes->failed++;
    } else {
      printf("passed %d jobs on %s\n", jobs, target->device->name);
      outcomes->passed++;
    }
    target->failures = 0;
  }
}

static Target *add_target(const char *name, const CmBackend *backend, int threads) {
  Target *target = &targets[n_targets++];
  target->name = name;
  target->device = backend->open(&(CmDeviceRequest){.threads = threads}, &target->status);
  if (target->device || target->status.code != CM_ERROR_NO_DEVICE) {
    needed(target->device, target->status.text);
    target->lane = needed(backend->lane_new(target->device, &target->status), target->status.text);
  }
  return target;
}

static void close_target(Target *target) {
  if (target->device) {
    target->device->backend->lane_free(target->lane);
    target->device->backend->close(target->device);
  }
  target->device = NULL;
}

static bool is_among(const char *word, char **words) {
  while (*words && strcmp(*words, word) != 0)
    words++;
  return *words != NULL;
}

/* Each level has another number of threads. A cap in the environment holds here too. */
static void add_targets(char **words, bool all) {
  const char *cap = getenv(CM_CPU_LEVEL_VARIABLE), *level;
  char highest[32];
  (void)snprintf(highest, sizeof highest, "%s", cap ? cap : "");
  bool capped = false;
  for (int i = 0; !capped && (level = cm_cpu_level_name(i)); i++) {
    capped = strcmp(level, highest) == 0;
    if (!all && !is_among("cpu", words) && !is_among(level, words))
      continue;
    setenv(CM_CPU_LEVEL_VARIABLE, level, 1);
    Target *target = add_target(level, &cm_cpu_backend, 1 + 2 * i);
    if (strcmp(cm_cpu_device_level(target->device), level) != 0) {
      close_target(target);
      cm_fail(&target->status, CM_ERROR_NO_DEVICE, "this processor lacks it");
    }
  }
#ifdef WITH_GPU
  if (all || is_among("cuda", words))
    add_target("cuda", &cm_gpu_backend, 0);
#endif
}

static bool parse_options(int argc, char **argv) {
  const struct option known[] = {
      {"jobs", required_argument, NULL, 0},          {"seed", required_argument, NULL, 0},
      {"only", required_argument, NULL, 0},          {"quick", no_argument, &options.quick, 1},
      {"verbose", no_argument, &options.verbose, 1}, {0}};
  int *numbers[] = {&options.jobs, &options.seed, &options.only};
  for (int index, found; (found = getopt_long(argc, argv, "", known, &index)) != -1;) {
    char *end = "";
    if (found == 0 && known[index].has_arg)
      *numbers[index] = (int)strtol(optarg, &end, 10);
    if (found != 0 || *end)
      return false;
  }
  if (options.jobs <= 0)
    options.jobs = options.quick ? 100 : 600;
  return true;
}

int main(int argc, char **argv) {
  (void)setvbuf(stdout, NULL, _IOLBF, 0);
  bool parsed = parse_options(argc, argv);
  char **words = argv + optind;
  int named_operations = 0, named_targets = is_among("cpu", words) + is_among("cuda", words);
  for (int i = 0; i < N_OPERATIONS; i++)
    named_operations += is_among(operations[i].info->name, words);
  for (int i = 0; cm_cpu_level_name(i); i++)
    named_targets += is_among(cm_cpu_level_name(i), words);
  if (!parsed || named_operations + named_targets != argc - optind) {
    (void)fputs(usage, stderr);
    return 2;
  }
  add_targets(words, named_targets == 0);
  Outcomes outcomes = {0};
  for (int i = 0; i < N_OPERATIONS; i++) {
    if (named_operations == 0 || is_among(operations[i].info->name, words))
      run_operation(i, &outcomes);
  }
  for (int i = 0; i < n_targets; i++)
    close_target(&targets[i]);
  printf("%d passed, %d failed, %d skipped\n", outcomes.passed, outcomes.failed, outcomes.skipped);
  return outcomes.failed ? EXIT_FAILURE : outcomes.passed ? EXIT_SUCCESS : SKIPPED;
}
