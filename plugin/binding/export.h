/* The plugin's half of the Python package, which calls it through ctypes. pipelines/cudamatrix/
 * _native.py mirrors each function that is marked for export, and each struct that those pass. */
#pragma once

/* Goes up with any change to either, here and there. */
#define GST_CUDA_MATRIX_BINDING_VERSION 1

#define GST_CUDA_MATRIX_EXPORT __attribute__((visibility("default")))
