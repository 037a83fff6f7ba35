reader_sources += files(
  'cells.c',
  'columns.c',
  'labels.c',
  'lines.c',
  'row.c',
  'table.c',
)
