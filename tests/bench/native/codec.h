/* The codec, for the benchmark's Python. */
#pragma once

#include "caps/ops/decode.h"

#pragma GCC visibility push(default)

/* As cm_bslz4_encode(). */
size_t bench_encode(const uint8_t *cells, size_t size, size_t cell_size, uint8_t *chunk);

/* Plans and indexes a job that has its coding and its size. */
bool bench_plan_decode(CmDecodeJob *job, const uint8_t *bytes, uint32_t *starts);

#pragma GCC visibility pop
