/* Whole chunks, encoded or decoded on the calling thread. Any thread may call these. */
#pragma once

#include "caps/ops/decode.h"

CM_BEGIN_DECLS

static inline size_t cm_bslz4_bound(size_t size) {
  return size + size / 64 + 1024;
}

/* `cell_size` is 1, 2, 4 or 8, and `chunk` has room for cm_bslz4_bound() bytes. Returns how many it
 * takes; 0 in a build without liblz4. */
size_t cm_bslz4_encode(const uint8_t *cells, size_t size, size_t cell_size, uint8_t *chunk);

/* Plans and indexes a job on bytes of the host. On success, its `starts` are for free(). */
bool cm_decode_prepare(CmDecodeJob *job, const CmCoding *coding, const uint8_t *bytes, size_t size,
                       CmStatus *status);

/* Fills cm_decoded_size() bytes, for cells of any size. The status says what is wrong with "it". */
bool cm_decode_chunk(const CmCoding *coding, const uint8_t *bytes, size_t size, uint8_t *cells,
                     CmStatus *status);

CM_END_DECLS
