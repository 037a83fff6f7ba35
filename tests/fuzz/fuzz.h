/* What the fuzz targets share. */
#pragma once

#include <gst/gst.h>
#include <stdint.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

/* The path of a file in memory that holds the bytes, until the next call. */
const gchar *fuzz_file(const uint8_t *data, size_t size);

/* Holds a call to the rule that it fails exactly when it says why, and frees the error. */
void fuzz_check_error(gboolean failed, GError **error);
