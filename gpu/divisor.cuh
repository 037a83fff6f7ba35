// Division by a number that the host knows, as one multiplication and a shift.
#pragma once

#include <cuda_runtime.h>

#include <cstdint>

namespace cm {

// Exact for a divisor from 1 to 2^31, and every dividend below 2^31.
class Divisor {
public:
  Divisor() = default;
  explicit Divisor(int64_t divisor)
      : value_(static_cast<unsigned>(divisor)),
        shift_(divisor > 1 ? 32 - __builtin_clz(value_ - 1) : 0),
        factor_(static_cast<unsigned>(((uint64_t{1} << (31 + shift_)) + value_ - 1) / value_)) {}

  __host__ __device__ unsigned value() const { return value_; }

  struct Division {
    int quotient, remainder;
  };

  __device__ Division divide(unsigned dividend) const {
    unsigned quotient = __umulhi(2 * dividend, factor_) >> shift_;
    return {static_cast<int>(quotient), static_cast<int>(dividend - quotient * value_)};
  }

private:
  unsigned value_, shift_, factor_;
};

} // namespace cm
