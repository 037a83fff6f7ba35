// The finishing kernel: a block for each region's stats, one for its moments, and one for each
// piece of a profile. It writes straight into pinned host memory, in whole runs, since each write
// is a packet on the link.
#include "gpu/totals/report.cuh"

namespace cm {
namespace {

struct Finish {
  Pass pass;
  Subset regions;
  const Piece *pieces;
};

// Adds a tile's slot of one term to a thread's own.
__device__ __forceinline__ void fold(int term, Merging merging, Slot *mine, const Slot *other) {
  if (term <= term_max) {
    Extreme a = mine->extreme, b = other->extreme;
    if (b.key < a.key || (b.key == a.key && b.place < a.place))
      mine->extreme = b;
  } else if (term == term_squares && !merging.is_exact()) {
    auto whole = [](const Slot *slots) {
      return CmSpread{slots[1].pivot.value, slots[0].spread.mean, slots[0].spread.squares};
    };
    CmSpread a = whole(mine), b = whole(other);
    double counts[] = {mine[1].pivot.count, other[1].pivot.count};
    cm_spread_merge(merging.type, merging.scale, &a, static_cast<int64_t>(counts[0]), &b,
                    static_cast<int64_t>(counts[1]));
    mine[0].spread = {a.mean, a.squares};
    mine[1].pivot = {a.pivot, counts[0] + counts[1]};
  } else if (merging.is_real(term)) {
    mine->real += other->real;
  } else if (term != term_pivot) {
    mine->whole += other->whole;
  }
}

// The terms from `first` up to `end` of the `count` tiles that a block takes in turn.
template <int first, int end>
__device__ __forceinline__ void merge_tiles(Merging merging, Slots tiles, int count, Slots to) {
  auto load = [&](int tile, Slot(&slots)[end - first]) {
#pragma unroll
    for (int term = first; term < end; term++)
      slots[term - first] = tile < count && (term != term_pivot || !merging.is_exact())
                                ? tiles.of(term)[tile]
                                : empty_slot(term);
  };
  Slot mine[end - first], other[end - first];
  int tile = static_cast<int>(threadIdx.x), threads = static_cast<int>(blockDim.x);
  load(tile, mine);
  for (tile += threads; tile < count; tile += threads) {
    load(tile, other);
#pragma unroll
    for (int term = first; term < end; term++)
      fold(term, merging, mine + (term - first), other + (term - first));
  }
  merge_terms<Merged::totals, first, end>(
      merging, [&](int term) { return mine[term - first]; }, to);
}

__device__ void finish_region(const Pass &pass, int32_t index, bool moments) {
  __shared__ WarpSlots shared;
  __shared__ Report report;
  const Span span = pass.spans[index];
  Merging merging{pass.frame.type, pass.scale(index)};
  Slots tiles{pass.partials.first + span.first_tile, pass.partials.pitch};
  int thread = static_cast<int>(threadIdx.x);
  int warps = (min(span.n_tiles, static_cast<int>(blockDim.x)) - 1) / warp_lanes + 1;
  clear_totals(report.totals, thread);
  await_predecessor();

  if (warp_index() < warps && moments)
    merge_tiles<term_moments, term_count>(merging, tiles, span.n_tiles, shared.own());
  else if (warp_index() < warps)
    merge_tiles<0, term_moments>(merging, tiles, span.n_tiles, shared.own());
  shared.merge(warps, merging, moments ? term_moments : 0, moments ? term_count : term_moments,
               {report.merged, 1}, [&](int term) {
                 report_term_of_warp(pass, merging.type, span.region, term, report);
               });
  __syncthreads();
  if (!pass.moments || moments == (thread >= moments_word))
    publish_totals(pass, index, report.totals, thread);
}

// The threads split an entry's parts between them. The first `piece.length` get the entries.
template <typename Sum>
__device__ Sum sum_parts(const Piece &piece, const CmValue *plane) {
  constexpr int batch = piece_batch;
  __shared__ Sum shares[block_threads];
  int thread = static_cast<int>(threadIdx.x), room = 1 << piece.log2_room;
  int entry = thread & (room - 1), sharers = block_threads >> piece.log2_room;
  const Sum *parts = reinterpret_cast<const Sum *>(plane) + piece.from + entry;
  Sum sum = 0;
  int64_t apart = int64_t{sharers} * piece.pitch;
  int left = entry < piece.length ? piece.parts - (thread >> piece.log2_room) : 0;
  for (parts += int64_t{thread >> piece.log2_room} * piece.pitch; left > 0;) {
    Sum loaded[batch];
#pragma unroll
    for (int i = 0; i < batch; i++, left -= sharers, parts += apart)
      loaded[i] = left > 0 ? *parts : 0;
#pragma unroll
    for (Sum part : loaded)
      sum += part;
  }
  if (sharers == 1)
    return sum;
  __syncthreads();
  shares[thread] = sum;
  __syncthreads();
  if (thread < room)
    for (int other = thread + room; other < block_threads; other += room)
      sum += shares[other];
  return sum;
}

__device__ void finish_piece(const Pass &pass, const Piece piece) {
  CmType type = pass.frame.type;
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
  pass.results[plane_sums][piece.to + threadIdx.x] = sum;
  if (pass.profile_counts)
    pass.results[plane_counts][piece.to + threadIdx.x].i = count;
}

__device__ __forceinline__ void finish_totals(const Finish &finish) {
  int shift = finish.pass.moments ? 1 : 0, block = static_cast<int>(blockIdx.x);
  if (int piece = block - (finish.regions.count << shift); piece >= 0)
    finish_piece(finish.pass, finish.pieces[piece]);
  else
    finish_region(finish.pass, finish.regions[block >> shift], (block & shift) != 0);
}

} // namespace

void launch_finish(Lane &lane, const Pass &pass, Subset regions, const Piece *pieces,
                   int64_t n_pieces) {
  // Many regions have few tiles each, and small blocks need not come in waves.
  constexpr int resident = 3;
  bool many = n_pieces == 0 && regions.count > resident * lane.gpu().multiprocessors;
  unsigned threads = many ? 2 * warp_lanes : block_threads;
  launch(lane, Start::early, shareable<finish_totals, block_threads, resident>(),
         {regions.count * (pass.moments ? 2 : 1) + n_pieces, threads},
         Finish{pass, regions, pieces});
}

} // namespace cm
