// The kernels of a map. The steps and both types are branches that every thread takes alike, once
// for all of its cells, so that a few kernels serve every job.
#pragma once

#include "caps/ops/arithmetic.h"
#include "gpu/follow.cuh"
#include "gpu/map/invalid.cuh"
#include "gpu/map/share.cuh"

namespace cm::map {

// What every job has.
struct Ends {
  Source from;
  Lines to;
  CmType to_type;
  int from_shift;
  bool from_swapped, to_swapped, has_valid, clamps;
  CmRange valid;
  double min, max;
  Report report;
  int64_t first_cell; // of the launch, in the frame
};

// The steps of cells that become doubles.
struct RealSteps {
  Source corrections[2]; // dark and gain, each perhaps without data
  bool has_scale, has_offset, has_modulus;
  double scale, offset, modulus, reciprocal;
};

// Those of integers that a double does not hold.
struct WholeSteps {
  uint64_t modulus, reciprocal; // 0 for none
  CmWholeBounds bounds;
  int64_t least; // of an integer output
  uint64_t greatest;
  uint64_t min, max; // the clamp's, converted to it
};

// A group is at most 16 bytes of the output, and of the input.
template <typename S>
constexpr int widest_cell = 16 / S::group;

// Calls `body(cells)` with the input's cells in their own type.
template <typename S, typename Body>
__device__ void with_cells(const S &share, const Ends &ends, Body body) {
  auto load_as = [&](auto bits, auto... types) {
    if constexpr (sizeof bits <= widest_cell<S>) {
      decltype(bits) loaded[S::cells];
      share.template load<true>(ends.from, loaded);
      if (sizeof bits == 2 && (ends.from_swapped || ends.from_shift != 0)) {
        unsigned order = ends.from_swapped ? 0x4401 : 0x4410;
        S::for_each(
            [&](int i) { loaded[i] = __byte_perm(loaded[i], 0, order) >> ends.from_shift; });
      }
      auto call_as = [&](auto type) {
        decltype(type) cells[S::cells];
        memcpy(static_cast<void *>(cells), loaded, sizeof cells);
        body(cells);
        return true;
      };
      ((ends.from.type == type_of<decltype(types)> && call_as(types)) || ... || call_as(bits));
    }
  };
  switch (cm_type_size(ends.from.type)) {
  case 1:
    return load_as(uint8_t{}, int8_t{});
  case 2:
    return load_as(uint16_t{}, int16_t{}, __half{});
  case 4:
    return load_as(uint32_t{}, int32_t{}, float{});
  default:
    if constexpr (widest_cell<S> == 8)
      return load_as(uint64_t{}, int64_t{}, double{});
    __builtin_unreachable();
  }
}

template <typename T>
__device__ bool is_outside(const CmRange &range, T cell) {
  if constexpr (is_float<T>)
    return !(static_cast<double>(cell) >= range.low.f && static_cast<double>(cell) <= range.high.f);
  else
    return cell < static_cast<T>(range.low.u) || cell > static_cast<T>(range.high.u);
}

template <typename S>
__device__ void report(const S &share, const Ends &ends, unsigned invalid) {
  share.for_each_chosen(invalid, [&](unsigned first, unsigned bits) {
    report_cells(ends.report, ends.first_cell + first, bits);
  });
}

// Two integers saturated to T, above which stands what was `packed` before.
template <typename T>
__device__ unsigned pack(int low, int high, unsigned packed) {
  // NOLINTBEGIN(bugprone-branch-clone): it does not read the instructions
  if constexpr (std::is_same_v<T, uint8_t>)
    asm("cvt.pack.sat.u8.s32.b32 %0, %1, %2, %0;" : "+r"(packed) : "r"(high), "r"(low));
  else if constexpr (std::is_same_v<T, int8_t>)
    asm("cvt.pack.sat.s8.s32.b32 %0, %1, %2, %0;" : "+r"(packed) : "r"(high), "r"(low));
  else if constexpr (std::is_same_v<T, uint16_t>)
    asm("cvt.pack.sat.u16.s32 %0, %1, %2;" : "=r"(packed) : "r"(high), "r"(low));
  else
    asm("cvt.pack.sat.s16.s32 %0, %1, %2;" : "=r"(packed) : "r"(high), "r"(low));
  // NOLINTEND(bugprone-branch-clone)
  return packed;
}

// Narrow cells leave little time for each, so one instruction saturates and packs two.
template <typename T, typename S>
__device__ void store_narrow(const S &share, const double (&x)[S::cells], bool swapped) {
  share.template store<T>([&](int first) {
    unsigned words[divide_up(S::group * sizeof(T), 4)] = {};
#pragma unroll
    for (int i = S::group - 2; i >= 0; i -= 2) {
      unsigned &word = words[i * sizeof(T) / 4];
      word = pack<T>(__double2int_rn(x[first + i]), __double2int_rn(x[first + i + 1]), word);
      if (std::is_same_v<T, uint16_t> && swapped)
        word = __byte_perm(word, 0, 0x2301);
    }
    Group<T, S::group> group;
    memcpy(&group, words, sizeof group);
    return group;
  });
}

// The hardware's conversions to integers saturate. None of those cells is NaN.
template <typename S>
__device__ void store_doubles(const S &share, const Ends &ends, const double (&x)[S::cells]) {
  auto store = [&](auto convert) {
    using T = decltype(convert(0.0));
    if constexpr (sizeof(T) <= widest_cell<S>)
      share.template store_cells<T>([&](int i) { return convert(x[i]); });
  };
  switch (ends.to_type) {
  case CM_UINT8:
    return store_narrow<uint8_t>(share, x, false);
  case CM_INT8:
    return store_narrow<int8_t>(share, x, false);
  case CM_UINT16:
    return store_narrow<uint16_t>(share, x, ends.to_swapped);
  case CM_INT16:
    return store_narrow<int16_t>(share, x, false);
  case CM_UINT32:
    return store([](double value) { return __double2uint_rn(value); });
  case CM_INT32:
    return store([](double value) { return __double2int_rn(value); });
  case CM_UINT64:
    return store([](double value) { return __double2ull_rn(value); });
  case CM_INT64:
    return store([](double value) { return __double2ll_rn(value); });
  case CM_FLOAT16:
    return store([](double value) { return __half_as_ushort(__double2half(value)); });
  case CM_FLOAT32:
    return store([](double value) { return static_cast<float>(value); });
  case CM_FLOAT64:
    return store([](double value) { return value; });
  }
}

// Subtracts the dark frame, and multiplies by the gain.
template <typename S>
__device__ void correct(const S &share, const RealSteps &steps, double (&x)[S::cells]) {
#pragma unroll
  for (int step = 0; step < 2; step++) {
    const Source &frame = steps.corrections[step];
    auto apply_as = [&](auto type) {
      decltype(type) cells[S::cells];
      share.template load<false>(frame, cells);
      S::for_each([&](int i) {
        x[i] = step == 0 ? x[i] - cells[i] : x[i] * static_cast<double>(cells[i]);
      });
    };
    if (frame.data != nullptr)
      frame.type == CM_FLOAT32 ? apply_as(float{}) : apply_as(double{});
  }
}

// The few cells that need the slow formula take turns at one copy of it. The quick one makes NaN of
// what is not finite, as it should.
template <typename S>
__device__ void take_modulus(const RealSteps &steps, double (&x)[S::cells]) {
  unsigned far = 0;
  S::for_each([&](int i) {
    bool is_far = !cm_mod_is_near(x[i], steps.reciprocal) && isfinite(x[i]);
    far |= unsigned{is_far} << i;
    x[i] = is_far ? x[i] : cm_mod_near(x[i], steps.modulus, steps.reciprocal);
  });
  for (; far != 0; far &= far - 1) {
    unsigned next = far & -far; // as an index, it would move the cells to local memory
    double value = 0;
    S::for_each([&](int i) { value = next >> i & 1 ? x[i] : value; });
    value = cm_mod_far(value, steps.modulus);
    S::for_each([&](int i) { x[i] = next >> i & 1 ? value : x[i]; });
  }
}

// Only shares of few cells have the registers for correction frames and a modulus.
template <typename S>
constexpr bool takes_all_steps = S::cells <= 8;

// Those between the corrections and the clamp.
template <typename S>
__device__ void take_steps(const RealSteps &steps, double (&x)[S::cells]) {
  if (steps.has_scale)
    S::for_each([&](int i) { x[i] *= steps.scale; });
  if (steps.has_offset)
    S::for_each([&](int i) { x[i] += steps.offset; });
  if (takes_all_steps<S> && steps.has_modulus)
    take_modulus<S>(steps, x);
}

template <typename S>
__device__ __forceinline__ void map_real(const Ends &ends, const RealSteps &steps) {
  S share(ends.to);
  double x[S::cells];
  follow_predecessor();
  with_cells(share, ends, [&](const auto &cells) {
    S::for_each([&](int i) { x[i] = static_cast<double>(cells[i]); });
    if (ends.has_valid)
      S::for_each([&](int i) { x[i] = is_outside(ends.valid, cells[i]) ? NAN : x[i]; });
  });
  if constexpr (takes_all_steps<S>)
    correct(share, steps, x);
  take_steps<S>(steps, x);

  // An integer output has a report wherever a cell can be NaN.
  bool finite = true;
  if (ends.report.words != nullptr)
    S::for_each([&](int i) { finite &= isfinite(x[i]); });
  unsigned invalid = 0;
  if (!finite)
    S::for_each([&](int i) { invalid |= unsigned{!isfinite(x[i])} << i; });
  if (ends.clamps)
    S::for_each([&](int i) { x[i] = cm_clamp_finite(x[i], ends.min, ends.max); });
  if (invalid != 0)
    S::for_each([&](int i) { x[i] = isnan(x[i]) ? 0 : x[i]; });
  store_doubles(share, ends, x);
  if (invalid != 0)
    report(share, ends, invalid);
}

// Bytes that become bytes, with no correction and none invalid. Each thread of a block works out
// one of the 256 results, and the cells are looked up.
template <typename S>
__device__ __forceinline__ void map_bytes(const Ends &ends, const RealSteps &steps) {
  static_assert(threads == 256);
  __shared__ uint8_t results[threads];
  S share(ends.to);
  uint8_t cells[S::cells];
  follow_predecessor();
  share.template load<true>(ends.from, cells);
  int own =
      ends.from.type == CM_INT8 ? static_cast<int8_t>(threadIdx.x) : static_cast<int>(threadIdx.x);
  double x[] = {static_cast<double>(own)};
  take_steps<Share<1, 1>>(steps, x);
  int whole = __double2int_rn(cm_clamp(x[0], ends.min, ends.max));
  results[threadIdx.x] =
      ends.to_type == CM_INT8 ? pack<int8_t>(whole, 0, 0) : pack<uint8_t>(whole, 0, 0);
  __syncthreads();
  share.template store_cells<uint8_t>([&](int i) { return results[cells[i]]; });
}

// Clamps and converts integers that have been widened to `Wide`. `invalid` has a bit for each.
template <typename S, typename Wide>
__device__ void store_integers(const S &share, const Ends &ends, const WholeSteps &steps,
                               const Wide (&x)[S::cells], unsigned invalid) {
  auto finished = [&](int i, auto value, auto min, auto max, auto blank) {
    if (ends.clamps)
      value = x[i] > steps.bounds.last ? max : x[i] < steps.bounds.first ? min : value;
    return invalid >> i & 1 ? blank : value;
  };
  auto real = [&](int i, auto type) {
    using Real = decltype(type);
    return finished(i, static_cast<Real>(x[i]), static_cast<Real>(ends.min),
                    static_cast<Real>(ends.max), Real{NAN});
  };
  if (ends.to_type == CM_FLOAT64)
    return share.template store_cells<double>([&](int i) { return real(i, double{}); });
  if (ends.to_type == CM_FLOAT32)
    return share.template store_cells<float>([&](int i) { return real(i, float{}); });
  if (ends.to_type == CM_FLOAT16)
    return share.template store_cells<uint16_t>(
        [&](int i) { return __half_as_ushort(__double2half(real(i, double{}))); });

  uint64_t whole[S::cells];
  S::for_each([&](int i) {
    uint64_t saturated = min(static_cast<uint64_t>(x[i]), steps.greatest);
    if constexpr (std::is_signed_v<Wide>)
      saturated = x[i] < 0 ? max(x[i], steps.least) : saturated;
    whole[i] = finished(i, saturated, steps.min, steps.max, uint64_t{0});
  });
  auto cell = [&](int i) { return whole[i]; };
  switch (cm_type_size(ends.to_type)) {
  case 1:
    return share.template store_cells<uint8_t>(cell);
  case 2:
    return share.template store_cells<uint16_t>(
        [&](int i) { return __byte_perm(whole[i], 0, ends.to_swapped ? 0x4401 : 0x4410); });
  case 4:
    return share.template store_cells<uint32_t>(cell);
  default:
    return share.template store_cells<uint64_t>(cell);
  }
}

template <typename S>
__device__ __forceinline__ void map_whole(const Ends &ends, const WholeSteps &steps) {
  S share(ends.to);
  int64_t x[S::cells] = {};
  unsigned invalid = 0;
  follow_predecessor();
  with_cells(share, ends, [&](const auto &cells) {
    if constexpr (!is_float<std::decay_t<decltype(cells[0])>>) {
      S::for_each([&](int i) { x[i] = static_cast<int64_t>(cells[i]); });
      if (ends.has_valid)
        S::for_each([&](int i) { invalid |= unsigned{is_outside(ends.valid, cells[i])} << i; });
    }
  });
  bool is_signed = ends.from.type != CM_UINT64;
  if (is_signed && steps.modulus == 0) {
    store_integers(share, ends, steps, x, invalid);
  } else {
    uint64_t natural[S::cells];
    S::for_each([&](int i) { natural[i] = x[i]; });
    if (is_signed)
      S::for_each(
          [&](int i) { natural[i] = cm_mod_signed(x[i], steps.modulus, steps.reciprocal); });
    else if (steps.modulus != 0)
      S::for_each(
          [&](int i) { natural[i] = cm_mod_unsigned(x[i], steps.modulus, steps.reciprocal); });
    store_integers(share, ends, steps, natural, invalid);
  }
  if (invalid != 0 && ends.report.words != nullptr)
    report(share, ends, invalid);
}

} // namespace cm::map
