/* Holds every level of the CPU back end, and the CUDA back end, against plain loops. */
#include <getopt.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "cpu/cpu.h"
#include "tests/kernels/targets.h"
#ifdef WITH_GPU
#include "gpu/gpu.h"
#endif

#define NAME_OF(name, Job) #name " "
#define OPERATION_NAMES CM_OPERATIONS(NAME_OF)

static const char usage[] =
    "Usage: kernel-test [OPTION...] [OPERATION...] [BACKEND...]\n"
    "  OPERATION   " OPERATION_NAMES "(all by default)\n"
    "  BACKEND     cpu, one of its levels, cuda, or group (of CUDA lanes); all by default\n"
    "  --jobs N    jobs for each operation (600)\n"
    "  --quick     100 smaller jobs, for sanitizers and emulators\n"
    "  --seed N    another set of jobs\n"
    "  --only N    one job, by the number that its failure gave\n"
    "  --verbose   print each job before it runs\n"
    "The exit status is 1 after a failure, and 77 where nothing could run.\n";

enum { SKIPPED = 77 };

typedef struct {
  int passed, failed, skipped;
} Outcomes;

static int first_job(void) {
  return options.only < 0 ? 0 : options.only;
}

static int job_count(void) {
  return options.only < 0 ? options.jobs : 1;
}

static void report(int operation, Target *target, Outcomes *outcomes) {
  printf("%-9s %-6s ", operations[operation].info->name, target->name);
  if (!target->device) {
    printf("skipped: %s\n", target->status.text);
    outcomes->skipped++;
  } else if (target->failures) {
    printf("FAILED %d of %d jobs on %s\n", target->failures, job_count(), target->device->name);
    outcomes->failed++;
  } else {
    printf("passed %d jobs on %s\n", job_count(), target->device->name);
    outcomes->passed++;
  }
  target->failures = 0;
}

static void run_operation(int operation, Outcomes *outcomes) {
  for (int job = first_job(); job < first_job() + job_count(); job++)
    run_job(operation, job);
  for (Target *target = targets; target < targets + n_targets; target++)
    report(operation, target, outcomes);
}

#ifdef WITH_GPU
/* Twins run the same jobs, and so share their launches. Other pairs have other jobs. */
enum { PAIRS = 3, PLAYERS = 2 * PAIRS };

typedef struct {
  CmDevice *device;
  Crowd *crowd;
  const bool *chosen; /* of each operation */
  atomic_int arrived, failures[N_OPERATIONS];
} Game;

/* Each job runs on a lane of its own first, whose bits the group's must equal. */
static void *play(void *data) {
  Game *game = data;
  int pair = game->arrived++ / 2, turn = 0;
  Target *alone = &targets[n_targets++], *grouped = &targets[n_targets++];
  *alone = (Target){.name = "cuda", .device = game->device};
  *grouped = (Target){.name = "group", .device = game->device};
  alone->lane = needed(cm_gpu_backend.lane_new(game->device, &alone->status), alone->status.text);
  grouped->seat = needed(seat_new(game->crowd, &grouped->status), grouped->status.text);
  grouped->lane = seat_lane(grouped->seat);
  for (int job = first_job(); job < first_job() + job_count(); job++) {
    for (int i = 0; i < N_OPERATIONS; i++) {
      if (!game->chosen[i] || turn++ % PAIRS != pair)
        continue;
      int before = alone->failures + grouped->failures;
      run_job(i, job);
      game->failures[i] += alone->failures + grouped->failures - before;
    }
  }
  seat_free(grouped->seat);
  cm_gpu_backend.lane_free(alone->lane);
  return NULL;
}

static void run_in_group(const bool *chosen, Outcomes *outcomes) {
  Target *target = add_target("group", &cm_gpu_backend, 0);
  Game game = {.device = target->device, .chosen = chosen};
  if (target->device) {
    game.crowd = needed(crowd_new(target->device, PLAYERS, &target->status), target->status.text);
    pthread_t threads[PLAYERS];
    for (int i = 0; i < PLAYERS; i++)
      needed(pthread_create(&threads[i], NULL, play, &game) ? NULL : &game, "no more threads");
    for (int i = 0; i < PLAYERS; i++)
      pthread_join(threads[i], NULL);
    crowd_free(game.crowd);
  }
  for (int i = 0; i < N_OPERATIONS; i++) {
    target->failures = game.failures[i];
    if (chosen[i])
      report(i, target, outcomes);
  }
}
#endif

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
  int named_operations = 0,
      named_targets = is_among("cpu", words) + is_among("cuda", words) + is_among("group", words);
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
  bool chosen[N_OPERATIONS];
  for (int i = 0; i < N_OPERATIONS; i++) {
    chosen[i] = named_operations == 0 || is_among(operations[i].info->name, words);
    if (chosen[i] && n_targets > 0)
      run_operation(i, &outcomes);
  }
#ifdef WITH_GPU
  if (named_targets == 0 || is_among("group", words))
    run_in_group(chosen, &outcomes);
#endif
  for (int i = 0; i < n_targets; i++)
    close_target(&targets[i]);
  printf("%d passed, %d failed, %d skipped\n", outcomes.passed, outcomes.failed, outcomes.skipped);
  return outcomes.failed ? EXIT_FAILURE : outcomes.passed ? EXIT_SUCCESS : SKIPPED;
}
