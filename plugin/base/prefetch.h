/* A small frame's state is written by one thread and then by the other. Fetching it from the other
 * core, a cache line at a time as it is needed, would take longer than all the work on it. */
#pragma once

#include "plugin/base/engine.h"

G_BEGIN_DECLS

static inline void gst_cuda_matrix_prefetch(gconstpointer start, gsize size) {
  for (gsize at = 0; at < size; at += 64) {
#ifdef __x86_64__ /* the builtin fetches only to read, unless the whole build is for newer CPUs */
    __asm__("prefetchw (%0)" : : "r"((guintptr)start + at));
#else
    __builtin_prefetch((const guint8 *)start + at, 1);
#endif
  }
}

/* The flight and its first job, without a look at either. */
static inline void gst_cuda_matrix_prefetch_flight(const GstCudaMatrixFlight *flight,
                                                   gsize job_size) {
  gst_cuda_matrix_prefetch(flight, offsetof(GstCudaMatrixFlight, input_mapping.maps[1]) + 63);
  gst_cuda_matrix_prefetch(&flight->input_mapping.n_maps, 1);
  gst_cuda_matrix_prefetch(flight->room_for_jobs, job_size);
}

/* What a filled flight points to. Their sizes are partly private, so these are guesses. */
static inline void gst_cuda_matrix_prefetch_frame(const GstCudaMatrixFlight *flight) {
  gst_cuda_matrix_prefetch(flight->slot.input, 320);
  if (flight->output)
    gst_cuda_matrix_prefetch(flight->output, 320);
  if (flight->input_mapping.n_maps > 0)
    gst_cuda_matrix_prefetch(flight->input_mapping.maps[0].memory, 320);
  gst_cuda_matrix_prefetch(flight->track->lane, 256);
}

G_END_DECLS
