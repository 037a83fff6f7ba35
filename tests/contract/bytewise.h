/* On x86, GStreamer's GST_READ_UINT32_LE() and its kin load words from any address, on purpose.
 * With this included first they go byte by byte, and the sanitizer's check of alignment can stay
 * on. */
#pragma once

#if __has_include(<gst/gstconfig.h>)
#include <gst/gstconfig.h>
#undef GST_HAVE_UNALIGNED_ACCESS
#define GST_HAVE_UNALIGNED_ACCESS 0
#endif
