/* C++, because the C library has no shortest conversion: searching for one with printf and strtod
 * costs over a microsecond a number. Even std::to_chars would take most of the time of a pipeline
 * with ten thousand regions, so it gets only what the exact arithmetic here does not reach. */
#include "plugin/results/text/decimal.h"

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>
#include <cstring>
#include <endian.h>

namespace {

constexpr uint32_t E4 = 10000;
constexpr uint64_t E8 = 100000000, ZEROS = 0x3030303030303030;

template <uint64_t base>
constexpr auto powers = [] {
  std::array<uint64_t, 21> all{1};
  for (size_t i = 1; i < all.size(); i++)
    all[i] = all[i - 1] * base;
  return all;
}();

/* The four digits of each number below 10^4, the first in the lowest byte. */
constexpr auto four_digits = [] {
  std::array<uint32_t, E4> all{};
  for (uint32_t i = 0; i < all.size(); i++)
    all[i] = i / 1000 | i / 100 % 10 << 8 | i / 10 % 10 << 16 | i % 10 << 24;
  return all;
}();

uint64_t eight_digits(uint64_t value) {
  return four_digits[uint32_t(value) / E4] | uint64_t{four_digits[uint32_t(value) % E4]} << 32;
}

/* Writes eight bytes, which begin with the last `count` of the digits. */
char *put_digits(char *out, uint64_t digits, int count) {
  uint64_t text = htole64((digits | ZEROS) >> 8 * (8 - count));
  std::memcpy(out, &text, sizeof text);
  return out + count;
}

char *put_short(char *out, uint64_t value) {
  uint64_t digits = value < E4 ? uint64_t{four_digits[value]} << 32 : eight_digits(value);
  return put_digits(out, digits, 8 - __builtin_ctzll(digits | uint64_t{1} << 56) / 8);
}

/* Exactly `count` digits, from 1 to 24. */
char *put_padded(char *out, uint64_t value, int count) {
  if (count > 16)
    out = put_digits(out, eight_digits(value / E8 / E8), count - 16);
  if (count > 8)
    out = put_digits(out, eight_digits(value / E8 % E8), std::min(count - 8, 8));
  return put_digits(out, eight_digits(value % E8), std::min(count, 8));
}

/* For a value from 1e-4 up that is no whole number. This is Giulietti's Schubfach, in the range
 * where its products fit 128 bits exactly. With `places` decimals, from 1 to 10 numbers read back
 * as the value. If one of them ends in 0 it is the shortest, and else the nearest is. The ends of
 * their interval are odd multiples of a power of 1/2, so no candidate ever lies on one. The powers
 * of two, whose interval is lopsided, have few digits in this range and come out exactly. */
char *put_fraction(char *out, double value) {
  using Wide = unsigned __int128;
  uint64_t bits;
  std::memcpy(&bits, &value, sizeof bits);
  uint64_t significand = (bits & ((uint64_t{1} << 52) - 1)) | uint64_t{1} << 52;
  int halvings = 1075 - int(bits >> 52);
  int places = (halvings * 315653 >> 20) + 1; /* 315653 / 2^20 is log10(2) */
  int shift = (halvings - places + 1) & 63;
  uint64_t five = powers<5>[places];
  Wide middle = Wide{2 * significand} * five;
  uint64_t round = uint64_t((middle + five) >> shift) / 10 * 10;
  uint64_t to_even = uint64_t(middle >> shift) & 1;
  auto nearest = uint64_t((middle + ((uint64_t{1} << shift >> 1) - 1 + to_even)) >> shift);
  uint64_t digits = round > uint64_t((middle - five) >> shift) ? round : nearest;

  auto whole = uint64_t(int64_t(value));
  out = cm_decimal_put_unsigned(out, whole);
  *out++ = '.';
  out = put_padded(out, digits - whole * powers<10>[places], places);
  while (out[-1] == '0')
    out--;
  return out;
}

} // namespace

char *cm_decimal_put_unsigned(char *out, uint64_t value) {
  if (value < E8)
    return put_short(out, value);
  out = value / E8 < E8 ? put_short(out, value / E8)
                        : put_padded(put_short(out, value / E8 / E8), value / E8 % E8, 8);
  return put_padded(out, value % E8, 8);
}

char *cm_decimal_put_signed(char *out, int64_t value) {
  if (uint64_t(value) < E8)
    return put_short(out, value);
  *out = '-';
  return cm_decimal_put_unsigned(out + (value < 0), value < 0 ? -uint64_t(value) : value);
}

char *cm_decimal_put_double(char *out, double value) {
  double magnitude = std::fabs(value);
  if (magnitude != 0 && (magnitude < 1e-4 || magnitude >= 1e16))
    return std::to_chars(out, out + CM_DECIMAL_SIZE, value, std::chars_format::scientific).ptr;
  *out = '-';
  out += std::signbit(value);
  auto whole = int64_t(magnitude);
  return double(whole) == magnitude ? std::copy_n(".0", 2, cm_decimal_put_unsigned(out, whole))
                                    : put_fraction(out, magnitude);
}
