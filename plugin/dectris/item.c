#include "plugin/dectris/item.h"

#include <cbor.h>
#include <string.h>

#define ON_NUMBER(name, Type, KIND)                                                                \
  static void name(void *item, Type number) {                                                      \
    *(CborItem *)item = (CborItem){.kind = (KIND), .number = number, .real = (gdouble)number};     \
  }
ON_NUMBER(on_uint8, uint8_t, CBOR_ITEM_UNSIGNED)
ON_NUMBER(on_uint16, uint16_t, CBOR_ITEM_UNSIGNED)
ON_NUMBER(on_uint32, uint32_t, CBOR_ITEM_UNSIGNED)
ON_NUMBER(on_uint64, uint64_t, CBOR_ITEM_UNSIGNED)
ON_NUMBER(on_array, size_t, CBOR_ITEM_ARRAY)
ON_NUMBER(on_map, size_t, CBOR_ITEM_MAP)
ON_NUMBER(on_tag, uint64_t, CBOR_ITEM_TAG)

#define ON_MARK(name, KIND)                                                                        \
  static void name(void *item) {                                                                   \
    *(CborItem *)item = (CborItem){.kind = (KIND), .is_indefinite = (KIND) != CBOR_ITEM_BREAK};    \
  }
ON_MARK(on_open_array, CBOR_ITEM_ARRAY)
ON_MARK(on_open_map, CBOR_ITEM_MAP)
ON_MARK(on_pieces, CBOR_ITEM_PIECES)
ON_MARK(on_break, CBOR_ITEM_BREAK)

static void on_double(void *item, double real) {
  *(CborItem *)item = (CborItem){.kind = CBOR_ITEM_REAL, .real = real};
}

static void on_float(void *item, float real) {
  on_double(item, real);
}

static void on_bytes(void *item, cbor_data bytes, size_t size) {
  *(CborItem *)item = (CborItem){.kind = CBOR_ITEM_BYTES, .number = size, .bytes = bytes};
}

static void on_text(void *item, cbor_data bytes, size_t size) {
  *(CborItem *)item = (CborItem){.kind = CBOR_ITEM_TEXT, .number = size, .bytes = bytes};
}

static const struct cbor_callbacks callbacks = {
    .uint8 = on_uint8,
    .uint16 = on_uint16,
    .uint32 = on_uint32,
    .uint64 = on_uint64,
    .negint8 = cbor_null_negint8_callback,
    .negint16 = cbor_null_negint16_callback,
    .negint32 = cbor_null_negint32_callback,
    .negint64 = cbor_null_negint64_callback,
    .byte_string = on_bytes,
    .byte_string_start = on_pieces,
    .string = on_text,
    .string_start = on_pieces,
    .array_start = on_array,
    .indef_array_start = on_open_array,
    .map_start = on_map,
    .indef_map_start = on_open_map,
    .tag = on_tag,
    .float2 = on_float,
    .float4 = on_float,
    .float8 = on_double,
    .undefined = cbor_null_undefined_callback,
    .null = cbor_null_null_callback,
    .boolean = cbor_null_boolean_callback,
    .indef_break = on_break,
};

/* Absent where the bytes end too soon or are no item. */
static CborItem read_head(const guint8 *at, const guint8 *end) {
  CborItem item = {.kind = CBOR_ITEM_OTHER};
  if (at == end)
    return (CborItem){0};
  struct cbor_decoder_result result = cbor_stream_decode(at, (gsize)(end - at), &callbacks, &item);
  if (result.status != CBOR_DECODER_FINISHED)
    return (CborItem){0};
  item.next = at + result.read;
  item.end = end;
  return item;
}

#define UNTIL_BREAK G_MAXUINT64

/* How many items an item holds directly. No document has as many as the cap. */
static guint64 children_of(const CborItem *item) {
  guint64 length = MIN(item->number, G_MAXUINT32);
  if (item->is_indefinite)
    return UNTIL_BREAK;
  return item->kind == CBOR_ITEM_MAP     ? 2 * length
         : item->kind == CBOR_ITEM_ARRAY ? length
                                         : item->kind == CBOR_ITEM_TAG;
}

/* Finds where an item ends, with all that it holds. Says what is wrong; else NULL. */
static const gchar *skip(CborItem item, const guint8 **after) {
  guint64 left[GST_CUDA_MATRIX_CBOR_MAX_DEPTH + 1]; /* at each depth, the items still to come */
  gint depth = 0;
  left[0] = 1;
  for (gint count = 0; count < GST_CUDA_MATRIX_CBOR_MAX_ITEMS; count++) {
    if (item.kind == CBOR_ITEM_ABSENT ||
        (item.kind == CBOR_ITEM_BREAK && left[depth] != UNTIL_BREAK))
      return "it is cut short, or is not CBOR";
    if (item.kind == CBOR_ITEM_BREAK)
      left[depth] = 0;
    else if (left[depth] != UNTIL_BREAK)
      left[depth]--;
    if (children_of(&item) > 0) {
      if (depth == GST_CUDA_MATRIX_CBOR_MAX_DEPTH)
        return "it is nested more than 128 deep";
      left[++depth] = children_of(&item);
    }
    while (left[depth] == 0) {
      if (depth-- == 0) {
        *after = item.next;
        return NULL;
      }
    }
    item = read_head(item.next, item.end);
  }
  return "it has more than 1,048,576 items";
}

const gchar *gst_cuda_matrix_cbor_open(const guint8 *bytes, gsize size, CborItem *root) {
  const guint8 *after = NULL;
  *root = size > 0 ? read_head(bytes, bytes + size) : (CborItem){0};
  const gchar *why = skip(*root, &after);
  return why ? why : after == root->end ? NULL : "it is not one item of CBOR: more bytes follow";
}

static CborItem unless_break(CborItem item) {
  return item.kind == CBOR_ITEM_BREAK ? (CborItem){0} : item;
}

static CborItem first_child(CborItem item) {
  return children_of(&item) > 0 ? unless_break(read_head(item.next, item.end)) : (CborItem){0};
}

/* The caller counts the children of an item that has a length. */
static CborItem next_sibling(CborItem item) {
  const guint8 *after = NULL;
  return skip(item, &after) ? (CborItem){0} : unless_break(read_head(after, item.end));
}

CborItem gst_cuda_matrix_cbor_at(CborItem item, guint64 index) {
  if ((item.kind != CBOR_ITEM_ARRAY && item.kind != CBOR_ITEM_MAP) || index >= children_of(&item))
    return (CborItem){0};
  CborItem child = first_child(item);
  for (; index > 0 && child.kind != CBOR_ITEM_ABSENT; index--)
    child = next_sibling(child);
  return child;
}

CborItem gst_cuda_matrix_cbor_get(CborItem map, const gchar *key) {
  CborItem name = map.kind == CBOR_ITEM_MAP ? first_child(map) : (CborItem){0};
  for (guint64 i = 0; i < children_of(&map) && name.kind != CBOR_ITEM_ABSENT; i += 2) {
    CborItem value = next_sibling(name);
    if (gst_cuda_matrix_cbor_is_text(name, key))
      return value;
    name = next_sibling(value);
  }
  return (CborItem){0};
}

CborItem gst_cuda_matrix_cbor_untag(CborItem item, guint64 tag) {
  return item.kind == CBOR_ITEM_TAG && item.number == tag ? first_child(item) : (CborItem){0};
}

gboolean gst_cuda_matrix_cbor_is_text(CborItem item, const gchar *text) {
  return item.kind == CBOR_ITEM_TEXT && item.number == strlen(text) &&
         memcmp(item.bytes, text, item.number) == 0;
}
