/* The items of a CBOR document, read where they lie. libcbor's own tree would copy each image, and
 * allocates whatever length an array claims. */
#pragma once

#include <glib.h>

G_BEGIN_DECLS

enum { GST_CUDA_MATRIX_CBOR_MAX_DEPTH = 128, GST_CUDA_MATRIX_CBOR_MAX_ITEMS = 1 << 20 };

typedef enum {
  CBOR_ITEM_ABSENT,
  CBOR_ITEM_UNSIGNED,
  CBOR_ITEM_REAL,
  CBOR_ITEM_BYTES,
  CBOR_ITEM_TEXT,
  CBOR_ITEM_ARRAY,
  CBOR_ITEM_MAP,
  CBOR_ITEM_TAG,
  CBOR_ITEM_PIECES, /* a string of indefinite length */
  CBOR_ITEM_BREAK,
  CBOR_ITEM_OTHER,
} CborKind;

/* Zeroed, it is absent. Whatever is looked up in an item of the wrong kind is absent too. */
typedef struct {
  CborKind kind;
  guint64 number; /* an integer, a tag, or a length in bytes, elements or pairs */
  gdouble real;   /* of an integer too */
  gboolean is_indefinite;
  const guint8 *bytes;      /* of a string */
  const guint8 *next, *end; /* what follows the item's head or string; the document's end */
} CborItem;

/* Checks that the bytes are one whole item within the limits. Says what is wrong; else NULL. */
const gchar *gst_cuda_matrix_cbor_open(const guint8 *bytes, gsize size, CborItem *root);

/* An array's element. In a map, keys and values count alike. */
CborItem gst_cuda_matrix_cbor_at(CborItem item, guint64 index);
CborItem gst_cuda_matrix_cbor_get(CborItem map, const gchar *key);
CborItem gst_cuda_matrix_cbor_untag(CborItem item, guint64 tag);

gboolean gst_cuda_matrix_cbor_is_text(CborItem item, const gchar *text);

G_END_DECLS
