// The finishing kernel: a block for each region's totals, and one for each piece of a profile. It
// writes straight into pinned host memory, in whole runs, since each write is a packet on the link.
#include "gpu/totals/report.cuh"

namespace cm {
namespace {

__device__ void finish_region(const Finish &finish, int32_t index) {
  __shared__ Slot merged[term_count];
  __shared__ CmTotals totals;
  const Pass &pass = finish.pass;
  const Span span = pass.spans[index];
  Merging merging{finish.frame.type, pass.scale(index)};
  clear_totals(totals, static_cast<int>(threadIdx.x));
  __syncthreads();
  await_predecessor();

  if (int term = warp_index(); term < pass.terms()) {
    merge_term(term, merging, {pass.partials.first + span.first_tile, pass.partials.pitch},
               span.n_tiles, {merged, 1});
    __syncwarp();
    if (term == term_min)
      locate(finish, span.region, merged[term].extreme, 0, totals.min, totals.min_at);
    else if (term == term_max)
      locate(finish, span.region, merged[term].extreme, UINT64_MAX, totals.max, totals.max_at);
    else if (lane_index() == 0 && term != term_pivot)
      report_term(term, merging.type, merged, totals);
  }
  __syncthreads();
  publish_totals(finish, index, totals, static_cast<int>(threadIdx.x));
}

// The threads split an entry's parts between them. The first `piece.length` get the entries.
template <typename Sum>
__device__ Sum sum_parts(const Piece &piece, const CmValue *plane) {
  constexpr int batch = 8;
  __shared__ Sum shares[block_threads];
  int thread = static_cast<int>(threadIdx.x), room = 1 << piece.log2_room;
  int entry = thread & (room - 1), sharers = block_threads >> piece.log2_room;
  const Sum *parts = reinterpret_cast<const Sum *>(plane) + piece.from + entry;
  bool works = thread < block_threads; // the block has a warp for each term of the totals
  Sum sum = 0;
  for (int64_t first = thread >> piece.log2_room;
       works && first < piece.parts && entry < piece.length; first += int64_t{batch} * sharers) {
    Sum loaded[batch];
#pragma unroll
    for (int64_t i = 0, part = first; i < batch; i++, part += sharers)
      loaded[i] = part < piece.parts ? parts[part * piece.pitch] : 0;
#pragma unroll
    for (Sum part : loaded)
      sum += part;
  }
  if (sharers == 1)
    return sum;
  __syncthreads();
  if (works)
    shares[thread] = sum;
  __syncthreads();
  if (thread < room)
    for (int other = thread + room; other < block_threads; other += room)
      sum += shares[other];
  return sum;
}

__device__ void finish_piece(const Finish &finish, const Piece piece) {
  const Pass &pass = finish.pass;
  CmType type = finish.frame.type;
  await_predecessor();
  CmValue sum = cm_type_is_float(type) ? widen(sum_parts<double>(piece, pass.planes[plane_sums]))
                                       : widen(sum_parts<int64_t>(piece, pass.planes[plane_sums]));
  if (has_highs(type)) {
    CmInt128 highs = sum_parts<int64_t>(piece, pass.planes[plane_highs]);
    sum.f = static_cast<double>(highs * (int64_t{1} << 32) + sum.i);
  }
  int64_t count = pass.profile_counts ? sum_parts<int64_t>(piece, pass.planes[plane_counts]) : 0;
  if (static_cast<int>(threadIdx.x) >= piece.length)
    return;
  finish.profile_sums[piece.to + threadIdx.x] = sum;
  if (pass.profile_counts)
    finish.profile_counts[piece.to + threadIdx.x] = count;
}

__global__ void __launch_bounds__(term_count *warp_lanes, 2)
    finish_totals(const __grid_constant__ Finish finish) {
  int32_t block = static_cast<int32_t>(blockIdx.x);
  if (block < finish.n_tiled)
    finish_region(finish, finish.order != nullptr ? finish.order[block] : block);
  else
    finish_piece(finish, finish.pieces[block - finish.n_tiled]);
}

} // namespace

void launch_finish(Lane &lane, const Finish &finish, int64_t n_pieces) {
  int warps = finish.pass.moments ? term_count : n_pieces != 0 ? block_warps : term_moments;
  launch(lane, Start::early, finish_totals, {finish.n_tiled + n_pieces, warps * warp_lanes},
         finish);
}

} // namespace cm
