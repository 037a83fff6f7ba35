# Only `run` builds these, with clang. In other builds they are declared so that they are linted.
fuzz_arguments = ['-UG_DISABLE_ASSERT']
# The plugin's outside libraries, and the CPU back end for its codec.
libraries = declare_dependency(dependencies: plugin_dependencies)
fuzz_dependencies = [cpu,
  libraries.partial_dependency(compile_args: true, includes: true, link_args: true)]
parsers = static_library('parsers',
  reader_sources, gstreamer_caps_sources, 'fuzz.c', have_dectris ? stream2_parser_sources : [],
  files(
    '../../plugin/common/error.c',
    '../../plugin/memory/bitmap.c',
    '../../plugin/memory/invalid.c',
    '../../plugin/regions/spec.c',
    '../../plugin/results/expression.c',
  ),
  c_args: fuzz_arguments + plugin_arguments, dependencies: fuzz_dependencies,
  build_by_default: false)

fuzz_targets = {'cells': [], 'condition': [], 'matlab': [], 'poni': [], 'regions': [], 'roi': [],
  'tensor': []}
if plugin_arguments.contains('-DHAVE_LZ4')
  fuzz_targets += {'decode': []}
  executable('decode-corpus', 'decode.c', c_args: '-DWITH_GPU', dependencies: [gstreamer, cpu, gpu])
endif

if have_dectris
  fuzz_targets += {'stream2': []}
endif

# Each format, with the most bytes of a frame that one byte of its file can stand for.
foreach format, ratio : {'cbf': 8, 'edf': 8256, 'mrc': 1, 'npy': 1, 'npz': 1032, 'pdb': 8, 'pgm': 1,
    'text': 8, 'tiff': 67108864, 'xyz': 8}
  fuzz_targets += {format: ['-DFORMAT=gst_cuda_matrix_@0@_format'.format(format),
    '-DGREATEST_RATIO=@0@'.format(ratio)]}
endforeach

fuzzers = []
foreach name, arguments : fuzz_targets
  fuzzers += executable('fuzz-' + name, arguments.length() > 0 ? 'frames.c' : name + '.c',
    c_args: fuzz_arguments + arguments, link_with: parsers, link_args: '-fsanitize=fuzzer',
    dependencies: fuzz_dependencies, build_by_default: false)
endforeach
alias_target('fuzzers', fuzzers)
