# Included from QEMU's hw/ppc; scripts/build/qemu puts the Rust library beside this file.
models = declare_dependency(dependencies: cc.find_library(
  'board_models', dirs: meson.current_source_dir(), static: true))
# These step into QEMU's own calls, so that its source needs no patch.
hooks = declare_dependency(link_args: [
  '-Wl,--wrap=translator_loop,--wrap=tlb_set_page,--wrap=cpu_check_watchpoint',
  '-Wl,--wrap=helper_rfmci,--wrap=icount_update',
  '-Wl,--wrap=helper_lookup_tb_ptr,--wrap=translator_use_goto_tb',
  '-Wl,--wrap=tcg_flush_jmp_cache'])
ppc_ss.add(files('barriers.c', 'blocks.c', 'esdhc.c', 'load_error.c',
                 'machine.c', 'models.c', 'network.c', 'outbox.c',
                 'profile.c', 'spin_table.c', 'tree.c', 'turns.c',
                 'watch.c'),
           fdt, hooks, models)
i386_ss.add(files('pc.c', 'models.c'), models)
