// The GPU kernel. It includes no torch header, so it compiles in seconds and suits every torch release.
#include <cuda_runtime.h>

#include <cstdint>

namespace {

__global__ void kernel(const float* a, const float* b, float scale, float* plus, float* minus, int64_t count) {
  const int64_t i = static_cast<int64_t>(blockIdx.x) * blockDim.x + threadIdx.x;
  if (i >= count) return;
  plus[i] = a[i] + scale * b[i];
  minus[i] = a[i] - scale * b[i];
}

}  // namespace

// Gives CUDA's message, or null on success. It runs on the default stream, as torch does unless told otherwise.
const char* launch_butterfly(const float* a, const float* b, float scale, float* plus, float* minus, int64_t count) {
  if (count == 0) return nullptr;
  constexpr int threads = 256;
  kernel<<<(count + threads - 1) / threads, threads>>>(a, b, scale, plus, minus, count);
  const cudaError_t error = cudaGetLastError();
  return error == cudaSuccess ? nullptr : cudaGetErrorString(error);
}
