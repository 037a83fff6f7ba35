/* C++, because the C library has no shortest conversion: searching for one with printf and strtod
 * costs over a microsecond a number. */
#include "plugin/results/text/decimal.h"

#include <algorithm>
#include <charconv>
#include <cmath>

char *cm_decimal_put_unsigned(char *out, uint64_t value) {
  return std::to_chars(out, out + CM_DECIMAL_SIZE, value).ptr;
}

char *cm_decimal_put_signed(char *out, int64_t value) {
  return std::to_chars(out, out + CM_DECIMAL_SIZE, value).ptr;
}

char *cm_decimal_put_double(char *out, double value) {
  char *limit = out + CM_DECIMAL_SIZE;
  double magnitude = std::fabs(value);
  if (magnitude != 0 && (magnitude < 1e-4 || magnitude >= 1e16))
    return std::to_chars(out, limit, value, std::chars_format::scientific).ptr;
  char *end = std::to_chars(out, limit, value, std::chars_format::fixed).ptr;
  return magnitude == std::floor(magnitude) ? std::copy_n(".0", 2, end) : end;
}
