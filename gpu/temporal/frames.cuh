// How a frame's cells enter a temporal job, and how its results leave. `Bits` is the unsigned type
// of a cell's size: what the bits mean is a branch that every thread takes alike.
#pragma once

#include "gpu/temporal/group.cuh"

namespace cm::temporal {

// Both without the order's reversal.
template <typename Bits>
__host__ __device__ Bits key_of(const CmKeyOrder &order, Bits bits) {
  bool negative = static_cast<std::make_signed_t<Bits>>(bits) < 0;
  return bits ^ static_cast<Bits>(order.sign) ^ (negative ? static_cast<Bits>(order.negative) : 0);
}

template <typename Bits>
__device__ Bits bits_of(const CmKeyOrder &order, Bits key) {
  Bits sign = static_cast<Bits>(order.sign);
  return key_of<Bits>(order, key ^ sign) ^ sign;
}

// The keys of cells, with the order's reversal, and back. Bytes go four to an instruction.
template <typename Bits, int count>
struct Keying {
  using Cells = Pack<Bits, count>;

  __device__ static Cells keys(const CmKeyOrder &order, const Cells &cells) {
    if constexpr (sizeof(Bits) == 1)
      return flip_bytes(order, cells);
    else
      return Cells::of([&](int i) { return key_of(order, cells[i]) ^ order.reversal; });
  }

  __device__ static Cells cells(const CmKeyOrder &order, const Cells &keys) {
    if constexpr (sizeof(Bits) == 1)
      return flip_bytes(order, keys);
    else
      return Cells::of([&](int i) { return bits_of<Bits>(order, keys[i] ^ order.reversal); });
  }

  __device__ static Cells greater(Cells a, const Cells &b) {
    if constexpr (sizeof(Bits) > 1) {
      return Cells::of([&](int i) { return a[i] > b[i] ? a[i] : b[i]; });
    } else {
#pragma unroll
      for (int i = 0; i < count / 4; i++)
        a.words[i] = __vmaxu4(a.words[i], b.words[i]);
      return a;
    }
  }

private:
  __device__ static Cells flip_bytes(const CmKeyOrder &order, Cells pack) {
#pragma unroll
    for (unsigned &word : pack.words)
      word ^= static_cast<uint8_t>(order.sign ^ order.reversal) * 0x01010101U;
    return pack;
  }
};

// The cells that come and, in a window, those that go.
template <typename Bits, int count>
struct Exchange {
  using Cells = Pack<Bits, count>;

  Cells entering, leaving;          // 0 where they are invalid, or where there are none
  unsigned invalid = 0, marked = 0; // of each
  Pack<uint32_t, count> missing;

  // Keeps all of the window but its cells, which keep() does.
  __device__ Exchange(const Plan &plan, const Group<count> &group, bool reads_leaving = true) {
    const CmView &from = plan.job.from;
    if (reads_leaving && plan.leaves)
      leaving = Cells::load(slot(plan, group));
    if (plan.leaves_marked)
      marked = group.bits_in(marks(plan));
    missing = group.template load<uint32_t>(plan.missing, plan.has_missing && plan.needs_counts);
    if (from.data == nullptr)
      return;
    entering = group.template read<Bits>(plan);
    if (sizeof(Bits) == 2 && from.swapped)
      group.swap_bytes(entering);
    if (sizeof(Bits) == 2 && from.shift != 0)
      entering = Cells::of([&](int i) { return entering[i] >> from.shift; });
    if (plan.checks)
      check(plan, group);
  }

  __device__ static void keep(const Plan &plan, const Group<count> &group, const Cells &cells) {
    if (plan.ring != nullptr)
      cells.store(slot(plan, group));
  }

  // Of valid values, where the plan needs counts.
  __device__ uint32_t counted(const Plan &plan, int i) const {
    return static_cast<uint32_t>(plan.frames) - missing[i];
  }

  // A bit for each cell that has none.
  __device__ unsigned empty(const Plan &plan) const {
    return plan.checks ? Group<count>::find([&](int i) { return counted(plan, i) == 0; }) : 0;
  }

  __device__ CmNumber entering_number(const Plan &plan, int i) const {
    return number(plan, entering[i], plan.job.from.data == nullptr || (invalid >> i & 1) != 0);
  }

  __device__ CmNumber leaving_number(const Plan &plan, int i) const {
    return number(plan, leaving[i], !plan.leaves || (marked >> i & 1) != 0);
  }

private:
  __device__ static CmNumber number(const Plan &plan, Bits bits, bool is_invalid) {
    CmNumber number = cm_number_of_bits(&plan, sizeof(Bits), bits);
    number.value = is_invalid ? NAN : number.value;
    return number;
  }

  __device__ static char *slot(const Plan &plan, const Group<count> &group) {
    return plan.ring + (plan.slot * plan.pitch + group.first) * sizeof(Bits);
  }

  __device__ static uint8_t *marks(const Plan &plan) {
    return plan.marks + plan.slot * (plan.pitch >> 3);
  }

  __device__ void check(const Plan &plan, const Group<count> &group) {
    invalid = group.masked(plan) | group.find([&](int i) {
      Bits key = key_of(plan.order, entering[i]);
      return key < static_cast<Bits>(plan.valid_min) || key > static_cast<Bits>(plan.valid_max);
    });
    if (invalid != 0)
      entering = Cells::of([&](int i) { return invalid >> i & 1 ? 0 : entering[i]; });
    if (plan.marks != nullptr)
      group.store_bits(marks(plan), invalid);
    if (plan.missing == nullptr || (plan.has_missing && invalid == marked))
      return;
    if (!plan.needs_counts)
      missing = group.template load<uint32_t>(plan.missing, plan.has_missing);
    missing =
        missing.of([&](int i) { return missing[i] + (invalid >> i & 1) - (marked >> i & 1); });
    group.store(plan.missing, missing);
  }
};

// Writes results that are NaN where they are invalid.
template <int count, typename Result>
__device__ void write_reals(const Plan &plan, const Group<count> &group, Result result) {
  const CmView &to = plan.job.to;
  auto results = Pack<double, count>::of(result);
  if (to.type == CM_FLOAT32)
    return group.write(plan, Pack<float, count>::of([&](int i) { return results[i]; }));
  if (to.type == CM_FLOAT64)
    return group.write(plan, results);
  auto cells = Pack<uint64_t, count>::of([&](int i) -> uint64_t {
    return to.type == CM_FLOAT16 ? __half_as_ushort(__double2half(results[i]))
                                 : cm_round_saturated(results[i], plan.least, plan.greatest);
  });
  auto cell = [&](int i) { return cells[i]; };
  if (to.step == 1)
    group.write(plan, Pack<uint8_t, count>::of(cell));
  else if (to.step == 2)
    group.write(plan, Pack<uint16_t, count>::of(cell));
  else if (to.step == 4)
    group.write(plan, Pack<uint32_t, count>::of(cell));
  else
    group.write(plan, cells);
  if (to.type != CM_FLOAT16)
    group.report(plan, group.find([&](int i) { return !cm_real_fits(plan.fit, results[i]); }));
}

// For a plan whose results are `whole`.
template <int count, typename Result>
__device__ void write_wholes(const Plan &plan, const Group<count> &group, unsigned invalid,
                             Result result) {
  group.write(plan, Pack<uint64_t, count>::of([&](int i) {
                CmInt128 whole = result(i);
                invalid |= static_cast<unsigned>(!cm_whole_fits(&plan, whole)) << i;
                return cm_whole_saturated(&plan, whole);
              }));
  group.report(plan, invalid);
}

} // namespace cm::temporal
