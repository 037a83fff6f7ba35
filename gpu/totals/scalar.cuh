// The tally of kernels that take cells one by one, and are compiled once for all types.
#pragma once

#include "gpu/totals/tally.cuh"

namespace cm {

// One thread's totals of cells that come in row order.
class ScalarTally {
public:
  __device__ ScalarTally(const Pass &pass, int32_t region)
      : pass_(pass), anchor_(pass.anchor(region)), merging_{pass.source.view.type, anchor_.scale} {}

  __device__ Merging merging() const { return merging_; }

  __device__ void add(CmValue value, CmCell at) {
    CmType type = merging_.type;
    if (totals_.count == 0)
      scatter_.start(value);
    if (totals_.count == 0 || cm_value_less(type, value, totals_.min)) {
      totals_.min = value;
      totals_.min_at = at;
    }
    if (totals_.count == 0 || cm_value_less(type, totals_.max, value)) {
      totals_.max = value;
      totals_.max_at = at;
    }
    totals_.count++;
    if (cm_type_is_float(type))
      totals_.sum += value.f;
    else
      totals_.exact_sum += type == CM_UINT64 ? CmInt128{value.u} : CmInt128{value.i};
    if (cm_type_is_exact(type))
      totals_.exact_squares += value.u * value.u;
    else
      scatter_.add(merging_, value);
    if (pass_.extras() && cm_range_holds(type, &pass_.heavy, value))
      weigh(value, at);
  }

  __device__ const CmTotals &totals() {
    totals_.spread = scatter_.spread(totals_.count);
    return totals_;
  }

private:
  __device__ void weigh(CmValue value, CmCell at) {
    totals_.count_above++;
    if (!pass_.moments)
      return;
    if (cm_type_is_exact(merging_.type)) {
      CmInt128 *moments = totals_.exact_moments;
      int64_t wx = value.i * at.x, wy = value.i * at.y;
      moments[CM_W] += value.i;
      moments[CM_WX] += wx;
      moments[CM_WY] += wy;
      moments[CM_WXX] += CmInt128{wx} * at.x;
      moments[CM_WYY] += CmInt128{wy} * at.y;
      moments[CM_WXY] += CmInt128{wx} * at.y;
    } else {
      double w = cm_value_to_double(merging_.type, value) * merging_.scale;
      double x = at.x - anchor_.x;
      add_moments(totals_.moments, w, w * x, w * x * x, at.y - anchor_.y);
    }
  }

  const Pass &pass_;
  CmAnchor anchor_;
  Merging merging_;
  CmTotals totals_{};
  Scatter scatter_;
};

} // namespace cm
