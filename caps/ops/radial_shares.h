/* Which bins each cell goes to, and with what share. */
#pragma once

#include "caps/ops/radial.h"
#include "caps/status.h"

CM_BEGIN_DECLS

/* The cells of a frame under a geometry, and the bins that they are sorted into. */
typedef struct {
  CmGeometry geometry;
  CmRadialBins bins; /* `min` and `max` are infinite for all that the frame covers */
  int64_t width, height;
} CmRadialRequest;

bool cm_radial_same_request(const CmRadialRequest *a, const CmRadialRequest *b);

/* Gives the request's bins with finite ends. Fails where those leave no room, or where cells would
 * be split into more shares than the limit. */
bool cm_radial_settle_bins(const CmRadialRequest *request, CmRadialBins *bins, CmStatus *status);

typedef struct {
  uint32_t bin; /* over all sectors */
  uint32_t share;
  uint16_t cell; /* its place in the loaded tile */
} CmRadialShare;

/* Begins zeroed; `items` is for free(). */
typedef struct {
  CmRadialShare *items;
  int64_t count, capacity;
} CmRadialShares;

/* Replaces `shares` by those of the tile whose first cell is (x, y). False without memory. */
bool cm_radial_share_out(const CmRadialRequest *request, const CmRadialBins *bins, int64_t x,
                         int64_t y, CmRadialShares *shares);

CM_END_DECLS
