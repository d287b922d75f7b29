# Included from QEMU's hw/ppc; scripts/build/qemu puts the Rust library beside this file.
ppc_ss.add(declare_dependency(link_args: '-Wl,--wrap=helper_rfmci'))
models = declare_dependency(dependencies: cc.find_library(
  'board_models', dirs: meson.current_source_dir(), static: true))
ppc_ss.add(files('load_error.c', 'machine.c', 'models.c', 'outbox.c',
                 'profile.c', 'tree.c'), fdt, models)
i386_ss.add(files('pc.c', 'models.c'), models)
