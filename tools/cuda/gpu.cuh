/* Moving a batch to the GPU and back. */
#pragma once

#include <cstdio>

#include <cuda_runtime.h>

#include "answers.h"

/* Arrays in device memory. After the first failure nothing more is tried. */
class Gpu
{
  public:
    ~Gpu()
    {
        for (size_t i = 0; i < array_count; i++)
            cudaFree(arrays[i]);
    }

    /* Upload results too: mxref prefills them with failing values, to detect missing writes. */
    template <class Item> Item *upload(const Item *host, size_t byte_count)
    {
        void *device = nullptr;
        if (host && status == cudaSuccess &&
            (status = cudaMalloc(&device, byte_count)) == cudaSuccess) {
            arrays[array_count++] = device;
            status = cudaMemcpy(device, host, byte_count, cudaMemcpyHostToDevice);
        }
        return static_cast<Item *>(device);
    }

    template <class... Arguments>
    void launch(void (*kernel)(Arguments...), size_t block_count, unsigned thread_count,
                Arguments... arguments)
    {
        if (status != cudaSuccess)
            return;
        kernel<<<static_cast<unsigned>(block_count), thread_count>>>(arguments...);
        status = cudaGetLastError();
    }

    void download(void *host, const void *device, size_t byte_count)
    {
        if (status == cudaSuccess)
            status = cudaMemcpy(host, device, byte_count, cudaMemcpyDeviceToHost);
    }

    int finish() const
    {
        if (status == cudaSuccess)
            return MXREF_ANSWERED;
        fprintf(stderr, "CUDA: %s\n", cudaGetErrorString(status));
        if (status == cudaErrorInsufficientDriver || status == cudaErrorNoDevice)
            fputs("This plug-in needs an NVIDIA GPU and its driver; cuda-host.so does not.\n",
                  stderr);
        if (status == cudaErrorNoKernelImageForDevice)
            fputs("Configure mxref with this GPU among CUDA_ARCHITECTURES.\n", stderr);
        return MXREF_BROKEN;
    }

  private:
    cudaError_t status = cudaSuccess;
    void *arrays[4];
    size_t array_count = 0;
};
