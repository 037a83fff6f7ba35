#include "tests/bench/native/codec.h"

#include "cpu/codec.h"

size_t bench_encode(const uint8_t *cells, size_t size, size_t cell_size, uint8_t *chunk) {
  return cm_bslz4_encode(cells, size, cell_size, chunk);
}

bool bench_plan_decode(CmDecodeJob *job, const uint8_t *bytes, uint32_t *starts) {
  CmCoding coding = job->coding;
  CmStatus status;
  return cm_decode_plan(job, &coding, bytes, job->size, &status) &&
         cm_decode_index(job, bytes, starts, &status);
}
