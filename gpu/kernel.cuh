// Kernels as values. A plain `__global__` function gets a launch for each frame. shareable() makes
// a kernel of a `__device__` function, which the frames of one flush launch together where their
// grids are equal.
#pragma once

#include <type_traits>
#include <utility>

#include "gpu/lane.cuh"

namespace cm {

template <size_t index, typename T>
struct Argument {
  T value;
};

template <typename Indices, typename... Parameters>
struct NumberedArguments;

template <size_t... index, typename... Parameters>
struct NumberedArguments<std::index_sequence<index...>, Parameters...>
    : Argument<index, Parameters>... {
  static_assert(sizeof...(Parameters) <= most_parameters);
  static_assert(((alignof(Parameters) <= argument_alignment) && ...));

  template <auto body>
  __device__ __forceinline__ void pass_to() const {
    body(Argument<index, Parameters>::value...);
  }

  static void list(void *arguments, void **addresses) {
    auto &all = *static_cast<NumberedArguments *>(arguments);
    ((addresses[index] = &static_cast<Argument<index, Parameters> &>(all).value), ...);
  }
};

// A kernel's arguments as one struct.
template <typename... Parameters>
struct Arguments : NumberedArguments<std::index_sequence_for<Parameters...>, Parameters...> {};

// A parameter whose type follows from the kernel, and not from what is passed.
template <typename T>
using Given = std::common_type_t<T>;

template <typename... Parameters>
struct Kernel : Entries {
  Kernel() = default;
  explicit Kernel(const Entries &entries) : Entries(entries) {}
  // NOLINTNEXTLINE(google-explicit-constructor): either kind can then be chosen at run time
  Kernel(void (*function)(Parameters...))
      : Entries{reinterpret_cast<const void *>(function), Arguments<Parameters...>::list} {}
};

template <typename Body>
struct Signature;

template <typename... Parameters>
struct Signature<void (*)(Parameters...)> {
  using Values = Arguments<std::decay_t<Parameters>...>;
  using Type = Kernel<std::decay_t<Parameters>...>;
};

template <auto body>
struct Call {
  using Values = typename Signature<decltype(body)>::Values;
  using Type = typename Signature<decltype(body)>::Type;

  __device__ __forceinline__ static void with(const Values &values) {
    values.template pass_to<body>();
  }
};

// ptxas warns of launch bounds that a multiprocessor could not hold.
constexpr int blocks_that_fit(int threads, int blocks) {
#if __CUDA_ARCH__ == 750
  constexpr int most_threads = 1024;
#elif (__CUDA_ARCH__ > 800 && __CUDA_ARCH__ < 900) || __CUDA_ARCH__ >= 1100
  constexpr int most_threads = 1536;
#else
  constexpr int most_threads = 2048;
#endif
  return blocks * threads > most_threads ? most_threads / threads : blocks;
}

// A frame that is alone has its arguments in the constant bank, as in a plain kernel.
template <typename Body, typename Values, int threads, int blocks>
__global__ void __launch_bounds__(threads, blocks_that_fit(threads, blocks))
    run_alone(const __grid_constant__ Values values) {
  Body::with(values);
}

template <typename Body, typename Values, int threads, int blocks>
__global__ void __launch_bounds__(threads, blocks_that_fit(threads, blocks))
    run_side_by_side(const Values *__restrict__ values, int) {
  Body::with(values[blockIdx.z]);
}

template <typename Body, typename Values, int threads>
__global__ void __launch_bounds__(threads)
    run_in_order(const Values *__restrict__ values, int count) {
#pragma unroll 1
  for (int frame = 0; frame < count; frame++) {
    Body::with(values[frame]);
    __syncthreads();
  }
}

// `threads` and `blocks` are the launch bounds. The body must leave the grid's z alone.
template <auto body, int threads, int blocks = 0>
typename Call<body>::Type shareable() {
  using Values = typename Call<body>::Values;
  void (*alone)(Values) = run_alone<Call<body>, Values, threads, blocks>;
  void (*shared)(const Values *, int) = run_side_by_side<Call<body>, Values, threads, blocks>;
  return typename Call<body>::Type(
      {reinterpret_cast<const void *>(alone), nullptr, reinterpret_cast<const void *>(shared)});
}

// The same for a kernel that updates `state` in the order of the frames. They share a launch even
// where fences lie between them, since each block takes one frame after another. So a block must
// have the same part of the state in every frame, and need nothing else of an earlier one.
template <auto body, int threads>
typename Call<body>::Type shareable_in_order(const void *state) {
  using Values = typename Call<body>::Values;
  void (*alone)(Values) = run_alone<Call<body>, Values, threads, 0>;
  void (*shared)(const Values *, int) = run_in_order<Call<body>, Values, threads>;
  return typename Call<body>::Type({reinterpret_cast<const void *>(alone), nullptr,
                                    reinterpret_cast<const void *>(shared), state});
}

} // namespace cm
