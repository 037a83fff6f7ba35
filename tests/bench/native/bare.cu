// The least that a CUDA program does for a lone frame: it uploads from pinned memory, launches one
// kernel that leaves a sum on the host, and waits.
//
//   bare BYTES FRAMES PAUSE
//
// Sends each frame PAUSE microseconds after the last. Prints the median time in ns.
#include <algorithm>
#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <thread>
#include <vector>

namespace {

constexpr int THREADS = 256;

void check(cudaError_t error) {
  if (error == cudaSuccess)
    return;
  (void)fprintf(stderr, "%s\n", cudaGetErrorString(error));
  exit(1);
}

__global__ void sum_kernel(const uint4 *words, size_t count, unsigned *sums) {
  __shared__ unsigned sum;
  if (threadIdx.x == 0)
    sum = 0;
  __syncthreads();
  size_t i = size_t{blockIdx.x} * THREADS + threadIdx.x;
  uint4 word = i < count ? words[i] : uint4{};
  atomicAdd(&sum, word.x + word.y + word.z + word.w);
  __syncthreads();
  if (threadIdx.x == 0)
    sums[blockIdx.x] = sum;
}

} // namespace

int main(int argc, char **argv) {
  size_t count = argc == 4 ? strtoul(argv[1], nullptr, 10) / sizeof(uint4) : 0;
  unsigned frames = argc == 4 ? strtoul(argv[2], nullptr, 10) : 0;
  if (count == 0 || frames == 0) {
    (void)fputs("usage: bare BYTES FRAMES PAUSE\n", stderr);
    return 1;
  }
  unsigned blocks = (count + THREADS - 1) / THREADS, *sums = nullptr;
  uint4 *host = nullptr, *device = nullptr;
  cudaStream_t stream = nullptr;
  check(cudaMallocHost(&host, count * sizeof *host));
  check(cudaMallocHost(&sums, blocks * sizeof *sums));
  check(cudaMalloc(&device, count * sizeof *device));
  check(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
  std::fill_n(host, count, uint4{1, 2, 3, 4});

  std::vector<std::chrono::nanoseconds> times;
  for (unsigned frame = 0; frame < frames; frame++) {
    host[0].x = 1 + frame;
    auto start = std::chrono::steady_clock::now();
    check(cudaMemcpyAsync(device, host, count * sizeof *host, cudaMemcpyHostToDevice, stream));
    sum_kernel<<<blocks, THREADS, 0, stream>>>(device, count, sums);
    check(cudaStreamSynchronize(stream));
    times.emplace_back(std::chrono::steady_clock::now() - start);
    if (sums[0] != 10 * std::min<size_t>(count, THREADS) + frame) {
      (void)fputs("a sum came out wrong\n", stderr);
      return 1;
    }
    std::this_thread::sleep_for(std::chrono::microseconds(strtoul(argv[3], nullptr, 10)));
  }
  std::sort(times.begin(), times.end());
  printf("%lld\n", static_cast<long long>(times[frames / 2].count()));
  return 0;
}
