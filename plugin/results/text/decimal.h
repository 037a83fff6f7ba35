/* Numbers as text, the same in every locale. Each function writes at most CM_DECIMAL_SIZE
 * characters and no terminator, and returns the end of what it wrote. */
#pragma once

#include "caps/plain.h"

CM_BEGIN_DECLS

enum { CM_DECIMAL_SIZE = 32 };

char *cm_decimal_put_unsigned(char *out, uint64_t value);
char *cm_decimal_put_signed(char *out, int64_t value);

/* The fewest digits that read back as the same finite double. There is always a point or an
 * exponent, so that readers keep a column's type: 3.0, 0.1, 1e-05. */
char *cm_decimal_put_double(char *out, double value);

CM_END_DECLS
