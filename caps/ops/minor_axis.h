/* The width of a thin, slanted spot. Sums about the frame's axes hold it only as the small
 * difference of large terms, which doubles lose; sums about the spot's own axes hold it whole. */
#pragma once

#include "caps/ops/figures.h"

CM_BEGIN_DECLS

/* Corrects `sigma_minor` in the shape of a region of a job, whose cells `host` shows on the host.
 */
void cm_minor_axis_measure(const CmReduceJob *job, const CmView *host, int32_t region,
                           CmShape *shape);

CM_END_DECLS
