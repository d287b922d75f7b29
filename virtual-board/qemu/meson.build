# Included from QEMU's hw/ppc; scripts/build/qemu puts the Rust library beside this file.
models = declare_dependency(dependencies: cc.find_library(
  'board_models', dirs: meson.current_source_dir(), static: true))
# These step into QEMU's own calls, so that its source needs no patch.
ppc_ss.add(files('barriers.c', 'watch.c'), declare_dependency(link_args:
  '-Wl,--wrap=translator_loop,--wrap=tlb_set_page,--wrap=cpu_check_watchpoint'))
ppc_ss.add(files('load_error.c', 'machine.c', 'models.c', 'outbox.c',
                 'profile.c', 'tree.c'), fdt, models)
ppc_ss.add(files('spin_table.c', 'turns.c'),
           declare_dependency(link_args: '-Wl,--wrap=icount_update'))
i386_ss.add(files('pc.c', 'models.c'), models)
