/* Holds every level of the CPU back end, and the CUDA back end, against plain loops. */
#include <getopt.h>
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
    "  BACKEND     cpu, one of its levels, or cuda; all by default\n"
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
