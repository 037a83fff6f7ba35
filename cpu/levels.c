#include <stdlib.h>
#include <string.h>

#include "cpu/cpu.h"
#include "cpu/routines.h"

#ifdef __x86_64__
#include <cpuid.h>

static bool has_avx2(void) {
  unsigned eax, ebx, ecx, edx;
  return __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma") &&
         __builtin_cpu_supports("bmi2") && __get_cpuid(1, &eax, &ebx, &ecx, &edx) &&
         (ecx & bit_F16C);
}

static bool has_avx512(void) {
  return has_avx2() && __builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512bw") &&
         __builtin_cpu_supports("avx512dq") && __builtin_cpu_supports("avx512vl");
}

#define LEVEL_NAMES "plain, avx2 or avx512"
#elif defined(__aarch64__)
#define LEVEL_NAMES "plain or neon"
#else
#define LEVEL_NAMES "plain"
#endif

static const CmLevel levels[] = {
    {"plain", &cm_routines_plain, NULL},
#ifdef __x86_64__
    {"avx2", &cm_routines_avx2, has_avx2},
    {"avx512", &cm_routines_avx512, has_avx512},
#elif defined(__aarch64__)
    {"neon", &cm_routines_neon, NULL},
#endif
};

enum { LEVEL_COUNT = sizeof levels / sizeof *levels };

const char *cm_cpu_level_name(int index) {
  return index < LEVEL_COUNT ? levels[index].name : NULL;
}

const CmLevel *cm_level_choose(CmStatus *status) {
  const char *cap = getenv(CM_CPU_LEVEL_VARIABLE);
  int index = LEVEL_COUNT - 1;
  while (cap && *cap && index >= 0 && strcmp(cap, levels[index].name) != 0)
    index--;
  if (index < 0) {
    cm_fail(status, CM_ERROR_INPUT, CM_CPU_LEVEL_VARIABLE " is '%s', but must be " LEVEL_NAMES,
            cap);
    return NULL;
  }
  while (index > 0 && levels[index].runs_here && !levels[index].runs_here())
    index--;
  return &levels[index];
}
