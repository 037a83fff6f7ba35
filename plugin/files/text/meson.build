reader_sources += files(
  'cells.c',
  'columns.c',
  'lines.c',
  'row.c',
  'table.c',
)
