# Only `run` builds these, with clang. In other builds they are declared so that they are linted.
fuzz_arguments = ['-UG_DISABLE_ASSERT']
parsers = static_library('parsers',
  reader_sources, 'fuzz.c',
  files('../../cpu/workers.c', '../../plugin/common/error.c', '../../plugin/regions/spec.c'),
  c_args: fuzz_arguments, dependencies: [gstreamer, plain, threads], build_by_default: false)

fuzz_targets = {'cells': [], 'regions': [], 'tensor': []}
foreach format : ['npy', 'pdb', 'pgm', 'text', 'xyz']
  fuzz_targets += {format: ['-DFORMAT=gst_cuda_matrix_@0@_format'.format(format)]}
endforeach

fuzzers = []
foreach name, arguments : fuzz_targets
  fuzzers += executable('fuzz-' + name, arguments.length() > 0 ? 'frames.c' : name + '.c',
    c_args: fuzz_arguments + arguments, link_with: parsers, link_args: '-fsanitize=fuzzer',
    dependencies: [gstreamer, plain, threads], build_by_default: false)
endforeach
alias_target('fuzzers', fuzzers)
