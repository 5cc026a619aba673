// acme::butterfly and its CPU kernel. With ATen/ATen.h or torch/extension.h, this would take minutes to compile.

// Torch 1.9's headers use uint32_t without including this, and since g++ 13 nothing includes it for them.
#include <cstdint>

#include <ATen/core/Tensor.h>
#include <c10/core/DeviceGuard.h>
#include <torch/library.h>

#include <tuple>

#ifdef WITH_CUDA
const char* launch_butterfly(const float* a, const float* b, float scale, float* plus, float* minus, int64_t count);
#endif

namespace {

const char* on_cpu(const float* a, const float* b, float scale, float* plus, float* minus, int64_t count) {
  for (int64_t i = 0; i < count; ++i) {
    plus[i] = a[i] + scale * b[i];
    minus[i] = a[i] - scale * b[i];
  }
  return nullptr;
}

template <decltype(on_cpu)* kernel>
std::tuple<at::Tensor, at::Tensor> butterfly(const at::Tensor& a, const at::Tensor& b, int64_t scale) {
  TORCH_CHECK(a.sizes() == b.sizes() && a.device() == b.device(), "a and b must have one shape and one device");
  const c10::DeviceGuard guard(a.device());
  const at::Tensor dense_a = a.contiguous(), dense_b = b.contiguous();
  const at::Tensor plus = a.new_empty(a.sizes()), minus = a.new_empty(a.sizes());
  const char* error = kernel(dense_a.data_ptr<float>(), dense_b.data_ptr<float>(), scale, plus.data_ptr<float>(),
                             minus.data_ptr<float>(), a.numel());
  TORCH_CHECK(error == nullptr, "butterfly: ", error);
  return std::make_tuple(plus, minus);
}

}  // namespace

TORCH_LIBRARY(acme, library) {
  library.def("butterfly(Tensor a, Tensor b, int scale) -> (Tensor, Tensor)");
  library.impl("butterfly", torch::dispatch(c10::DispatchKey::CPU, &butterfly<on_cpu>));
#ifdef WITH_CUDA
  library.impl("butterfly", torch::dispatch(c10::DispatchKey::CUDA, &butterfly<launch_butterfly>));
#endif
}
