/* The Laplacian and the Sobel filter of one cell, in float or double. Each argument is three cells
 * of a row. Neighbours are subtracted first, so that a large level costs no digits. */
#pragma once

#define CM_LAPLACIAN(above, row, below)                                                            \
  ((((above)[1] - (row)[1]) + ((below)[1] - (row)[1])) +                                           \
   (((row)[0] - (row)[1]) + ((row)[2] - (row)[1])))

#define CM_SOBEL_X(above, row, below)                                                              \
  ((((above)[2] - (above)[0]) + ((below)[2] - (below)[0])) + 2 * ((row)[2] - (row)[0]))

/* The last term passes on a NaN in the centre. */
#define CM_SOBEL_Y(above, row, below)                                                              \
  ((((below)[0] - (above)[0]) + ((below)[2] - (above)[2])) + 2 * ((below)[1] - (above)[1]) +       \
   0 * (row)[1])

/* A gradient between this and its reciprocal can be squared within the range of `Real`. */
#define CM_SOBEL_EDGE(Real) ((Real)(sizeof(Real) == 4 ? 0x1p50 : 0x1p450))
